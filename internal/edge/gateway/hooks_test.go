package gateway_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// signedAt is when the deliveries here are signed, but for Slack's own example.
const signedAt = 1614265330

// hooked is a world with a tenant, whose webhook has secret and whose clock starts at a Unix time.
func hooked(t *testing.T, hook, secret string, at int64) *World {
	t.Helper()
	manual := clock.NewManual(time.Unix(at, 0))
	w := New(t, func(config *node.Config) { config.Hooks[hook], config.Clock = []byte(secret), manual })
	w.Clock = manual
	w.Add("first", 1)
	return w
}

func deliver(w *World, hook, body string, headers ...string) string {
	answer := w.Anonymous().HTTP("POST", "/v1/hooks/"+hook, body, headers...)
	return fmt.Sprint(answer.Status, " ", answer.Body)
}

func base64MAC(secret, signed string) string {
	mac, _ := hex.DecodeString(hexMAC(secret, signed))
	return base64.StdEncoding.EncodeToString(mac)
}

var signer = ed25519.NewKeyFromSeed([]byte(strings.Repeat("seed", 8)))

func TestEachProvidersDeliveriesApplyOnceAndForgedOnesNever(t *testing.T) {
	const (
		// The first example is that of the Standard Webhooks libraries. GitHub's and Slack's are from their manuals.
		standardSecret, standardID, standardBody = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", `{"test": 2432232314}`
		standardSignature                        = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
		slackForm                                = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V" +
			"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=" +
			"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN" +
			"&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
		slackMAC    = "a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
		stripeEvent = `{"id":"evt_1","object":"event","data":{"object":{"id":"ch_1"}}}`
		slackEvent  = `{"type":"event_callback","event_id":"Ev1","event":{"type":"message"}}`
	)
	standard := func(prefix, signature string) []string {
		return []string{prefix + "-id", standardID, prefix + "-timestamp", fmt.Sprint(signedAt), prefix + "-signature", signature}
	}
	asymmetric := "v1a," + base64.StdEncoding.EncodeToString(ed25519.Sign(signer, fmt.Append(nil, standardID, ".", signedAt, ".", standardBody)))
	for name, c := range map[string]struct {
		hook, secret, body, id string
		// at is zero for a provider that signs no time.
		at      int64
		headers []string
	}{
		"standard":            {"standard", standardSecret, standardBody, standardID, signedAt, standard("webhook", standardSignature)},
		"svix, in a rotation": {"standard", standardSecret, standardBody, standardID, signedAt, standard("svix", "v2,AA== v1,AAAA "+asymmetric+" "+standardSignature)},
		"ed25519": {"standard", "whpk_" + base64.StdEncoding.EncodeToString(signer[ed25519.SeedSize:]), standardBody, standardID, signedAt,
			standard("webhook", standardSignature+" "+asymmetric)},
		"stripe": {"stripe", standardSecret, stripeEvent, "evt_1", signedAt,
			[]string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=00,v1=%s,v0=00", signedAt, hexMAC(standardSecret, fmt.Sprint(signedAt, ".", stripeEvent)))}},
		"github": {"github", "It's a Secret to Everybody", "Hello, World!", "d1", 0,
			[]string{"X-GitHub-Delivery", "d1", "X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}},
		"shopify": {"shopify", "shh", `{"id":1}`, "w1", 0, []string{"X-Shopify-Webhook-Id", "w1", "X-Shopify-Hmac-SHA256", base64MAC("shh", `{"id":1}`)}},
		"a slack command": {"slack", "8f742231b10e8888abcd99yyyzzz85a5", slackForm, slackMAC, 1531420618,
			[]string{"X-Slack-Request-Timestamp", "1531420618", "X-Slack-Signature", "v0=" + slackMAC}},
		"a slack event": {"slack", "shh", slackEvent, "Ev1", signedAt,
			[]string{"X-Slack-Request-Timestamp", fmt.Sprint(signedAt), "X-Slack-Signature", "v0=" + hexMAC("shh", fmt.Sprint("v0:", signedAt, ":", slackEvent))}},
	} {
		t.Run(name, func(t *testing.T) {
			w, last := hooked(t, c.hook, c.secret, c.at+1), len(c.headers)-1
			require.Regexp(t, "^401", deliver(w, c.hook, c.body+" ", c.headers...), "another body")
			for _, signature := range []string{"", "v1", "t=,v1=", "=,=, ,", strings.Repeat("v1,AAAA ", 100)} {
				require.Regexp(t, "^401", deliver(w, c.hook, c.body, append(slices.Clone(c.headers[:last]), signature)...), "the signature %q", signature)
			}
			w.Totals(map[string]int64{c.id: 0})
			for range 2 {
				require.Regexp(t, "^200", deliver(w, c.hook, c.body, c.headers...))
			}
			if w.Clock.Advance(5 * time.Minute); c.at != 0 {
				require.Regexp(t, "^400.*5 minutes off", deliver(w, c.hook, c.body, c.headers...))
			}
			w.Totals(map[string]int64{c.id: 1})
		})
	}
}

func TestAPublicKeyIsNeverASharedSecret(t *testing.T) {
	public := signer[ed25519.SeedSize:]
	for _, secret := range []string{"whpk_" + base64.StdEncoding.EncodeToString(public), "ed25519:" + hex.EncodeToString(public)} {
		w := hooked(t, "standard", secret, signedAt)
		for _, key := range []string{secret, string(public), ""} {
			mac := base64MAC(key, fmt.Sprint("m.", signedAt, ".{}"))
			require.Regexp(t, "^401", deliver(w, "standard", "{}", "webhook-id", "m", "webhook-timestamp", fmt.Sprint(signedAt), "webhook-signature", "v1,"+mac))
		}
	}
	for _, secret := range []string{"whpk_AAAA", "ed25519:zz", "whsec_", ""} {
		require.Error(t, node.CheckHookSecret([]byte(secret)), secret)
	}
}

func TestADeliveryThatIsRetriedForWeeksAppliesOnce(t *testing.T) {
	w := hooked(t, "github", "shh", signedAt)
	for _, pause := range []time.Duration{0, 25 * time.Hour, 3 * 24 * time.Hour, 25 * 24 * time.Hour} {
		w.Advance(pause)
		w.Keyed(pause.String()).Add("other", 1) // which sweeps the keys that have expired
		w.Restart()
		require.Equal(t, fmt.Sprintf("200 {\"applied\":%v}\n", pause == 0), deliver(w, "github", "{}", "X-GitHub-Delivery", "d", "X-Hub-Signature-256", "sha256="+hexMAC("shh", "{}")))
	}
}

func TestAChallengeIsEchoedAndAppliesNothing(t *testing.T) {
	w := hooked(t, "challenged", "ed25519:"+hex.EncodeToString(signer[ed25519.SeedSize:]), signedAt)
	echo := w.Anonymous().HTTP("GET", "/v1/hooks/challenged?hub.mode=subscribe&hub.challenge=%3Cb%3E+1", "")
	require.Equal(t, []string{"<b> 1", "text/plain; charset=utf-8", "nosniff"}, []string{echo.Body, echo.Header.Get("Content-Type"), echo.Header.Get("X-Content-Type-Options")})
	require.Equal(t, 401, w.Anonymous().HTTP("GET", "/v1/hooks/challenged?hub.challenge=1&id=a", "").Status, "a change without a signature")
	require.Equal(t, `200 {"type":1}`, deliver(w, "challenged", "ping", "Signature", hex.EncodeToString(ed25519.Sign(signer, []byte("ping")))))
	require.Regexp(t, "^401", deliver(w, "challenged", "ping", "Signature", "00"), "an answer after a bad signature")

	const challenge = `{"token":"t","challenge":"3eZbrw1a","type":"url_verification"}`
	w.Config.Hooks["slack"] = []byte("shh")
	for secret, want := range map[string]string{"shh": "^200 3eZbrw1a$", "guess": "^401"} {
		mac := hexMAC(secret, fmt.Sprint("v0:", signedAt, ":", challenge))
		require.Regexp(t, want, deliver(w, "slack", challenge, "X-Slack-Request-Timestamp", fmt.Sprint(signedAt), "X-Slack-Signature", "v0="+mac))
	}
	require.Len(t, w.Events(), 1)
}

func TestASignedBodyIsReadAsEncodingJSONReadsIt(t *testing.T) {
	w := hooked(t, "slack", "shh", signedAt)
	for _, body := range []string{
		`{"unread":"\ud83d","challenge":"c","type":"url_verification"}`,
		"{\"unread\":\"\xff\",\"challenge\":\"c\",\"type\":\"url_verification\"}",
		`{"challenge":"first","Challenge":"c","TYPE":"url_verification"}`,
	} {
		mac := hexMAC("shh", fmt.Sprint("v0:", signedAt, ":", body))
		require.Equal(t, "200 c", deliver(w, "slack", body, "X-Slack-Request-Timestamp", fmt.Sprint(signedAt), "X-Slack-Signature", "v0="+mac), body)
	}
}
