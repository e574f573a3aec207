package gateway_test

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

func TestEachHandlerAdmitsOnlyItsRoles(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	callers := []*World{w.Anonymous(), w.AsUser("ann", ""), w.As("shop"), w}
	for path, admitted := range map[string]int{
		"aggregates/cell/a/public_whoami": 4, "operations/public_script": 4, "aggregates/cell/a/user_misbehave": 3, "operations/user_script": 3,
		"aggregates/cell/a/whoami": 2, "operations/retrying": 2, "aggregates/cell/a/add_inside": 0, "operations/inside": 0, "operations/unheard": 0,
	} {
		for i, caller := range callers {
			got := caller.HTTP("POST", path, "")
			what := fmt.Sprintf("caller %d at %s: %s", i, path, got.Body)
			switch {
			case i >= len(callers)-admitted:
				assert.NotContains(t, []int{401, 404}, got.Status, what)
				continue
			case i == 0:
				assert.Equal(t, 401, got.Status, what)
			default:
				assert.Equal(t, 404, got.Status, what)
			}
			if i < 2 {
				assert.NotRegexp(t, `there are.*(cell/add|retrying|inside)`, got.Body, "caller %d learns too much", i)
			}
		}
	}
	require.Equal(t, 403, callers[1].HTTP("POST", "aggregates/cell/a/user_add?delay=1s", N(1)).Status, "a user's timer")
	for _, path := range []string{"aggregates/cell/a/public_whoami", "operations/public_script"} {
		require.Equal(t, 404, w.In("new").Anonymous().HTTP("POST", path, "").Status, "a tenant that is not there")
	}
	require.False(t, w.In("new").Exists(), "it was created")
}

func TestUsersLearnNothingFromAFailureAndEventsKeepNoClaims(t *testing.T) {
	w := New(t)
	ann := w.AsUser("ann", `{"plan":"secret-plan"}`)
	result := string(ann.Run("a", "public_whoami", "").Result)
	require.Contains(t, result, `"role":"user"`)
	require.Contains(t, result, `"subject":"ann"`)
	require.Contains(t, result, "secret-plan")
	require.Equal(t, app.Caller{Role: app.User, Subject: "ann"}, w.Events()[0].Caller, "the event's caller")
	_, crashed := ann.Try("a", "user_misbehave", `{"how":"panic"}`)
	_, misdirected := ann.Operate("user_script", Dispatch("a", "unheard", ""))
	require.Equal(t, []string{"the request failed: handler failed", "the request failed: not found"}, []string{crashed.Error(), misdirected.Error()}, "the errors")
	require.Contains(t, w.Log(), "the fixture panicked")
}

func TestAProvidersTokensAreCheckedWhole(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	_, stranger, _ := ed25519.GenerateKey(rand.Reader)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","kid":"k","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer keys.Close()
	w := New(t)
	require.NoError(t, err)
	w.API.Identity = gateway.Identity{JWKS: keys.URL, Issuer: "https://id.example", Audience: "shop", TenantClaim: "org"}
	w.Restart()
	try := func(method jwt.SigningMethod, key any, changes jwt.MapClaims) Response {
		claims := jwt.MapClaims{
			"iss": "https://id.example", "aud": "shop", "sub": "ann", "org": "acme", "role": "admin", "big": int64(9007199254740993), "exp": rig.Epoch.Unix() + 60,
		}
		maps.Copy(claims, changes)
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = "k"
		signed, err := token.SignedString(key)
		require.NoError(t, err)
		return w.HTTP("POST", "aggregates/cell/a/public_whoami", "", "Authorization", "Bearer "+signed)
	}
	body := try(jwt.SigningMethodEdDSA, private, nil).Body
	require.Contains(t, body, `"role":"user"`)
	require.Contains(t, body, `"subject":"ann"`)
	require.Contains(t, body, "9007199254740993")
	require.Equal(t, 200, try(jwt.SigningMethodEdDSA, private, jwt.MapClaims{"org": []string{"x", "acme"}}).Status, "a list of tenants")
	for reason, changes := range map[string]jwt.MapClaims{
		"issuer": {"iss": "https://other.example"}, "audience": {"aud": "other"}, "expired": {"exp": rig.Epoch.Unix()}, "exp claim is required": {"exp": nil},
		"does not name tenant": {"org": "*"}, "needs a subject": {"sub": ""}, `in the claim \"org\"`: {"org": 7},
	} {
		require.Contains(t, try(jwt.SigningMethodEdDSA, private, changes).Body, reason)
	}
	require.Equal(t, 401, try(jwt.SigningMethodEdDSA, stranger, nil).Status, "another key")
	require.Equal(t, 401, try(jwt.SigningMethodHS256, []byte(public), nil).Status, "the public key as a secret")
	require.Len(t, w.Events(), 2)
}

func TestUsersAreLimitedOneByOneAndTogether(t *testing.T) {
	w := New(t)
	w.API.Rates = gateway.Rates{User: 1, Public: 1, Tenant: 3}
	w.Restart()
	refusal := func(caller *World) (last Response) {
		for range 100 {
			if last = caller.HTTP("POST", "aggregates/cell/a/public_whoami", ""); last.Status != 200 {
				break
			}
		}
		return last
	}
	require.Equal(t, 200, refusal(w.As("shop")).Status, "a backend")
	for _, caller := range []*World{w.AsUser("ann", ""), w.Anonymous()} {
		got := refusal(caller)
		require.Equal(t, "429 1", fmt.Sprint(got.Status, " ", got.Header.Get("Retry-After")), "the refusal")
		require.Contains(t, got.Body, "rate_limited")
		require.Contains(t, got.Body, "the caller is past")
	}
	require.Equal(t, 200, w.AsUser("bob", "").HTTP("POST", "aggregates/cell/a/public_whoami", "").Status, "another user")
	n := 0
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		n++
		assert.Contains(c, w.AsUser(fmt.Sprint(n), "").HTTP("POST", "aggregates/cell/a/public_whoami", "").Body, "the tenant is past")
	}, Patience, Tick, "the tenant is limited")
}

func TestOnlyAllowedOriginsAreServed(t *testing.T) {
	w := New(t)
	for _, w.API.Dev = range []bool{false, true} {
		w.API.Origins = []string{"https://app.example"}
		w.Restart()
		asked := w.Anonymous().HTTP("OPTIONS", "operations/user_script", "", "Origin", "https://app.example",
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,idempotency-key")
		require.Equal(t, "https://app.example", asked.Header.Get("Access-Control-Allow-Origin"), "the preflight")
		require.Equal(t, 200, w.HTTP("POST", "aggregates/cell/a/add", N(1), "Origin", "https://app.example").Status, "an allowed origin")
		for _, origin := range []string{"https://app.example.evil", "http://app.example", "null"} {
			body := w.HTTP("POST", "aggregates/cell/a/add", N(1), "Origin", origin).Body
			require.Contains(t, body, "forbidden")
			require.Contains(t, body, "--allow-origin")
			require.Equal(t, 403, w.HTTP("GET", "socket", "", "Origin", origin, "Upgrade", "websocket").Status, "a socket")
		}
	}
	w.Totals(map[string]int64{"a": 2})
}

func TestAWebhookAppliesNothingWithoutAGoodSignature(t *testing.T) {
	w := New(t, func(config *node.Config) { config.Hooks["careless"] = []byte("shh") })
	w.Add("a", 10)
	const body = "\uFEFFraw \xff bytes"
	mac := hmac.New(sha256.New, []byte("shh"))
	mac.Write([]byte(body))
	deliver := func(tenant, body string, signature []byte) int {
		return w.Anonymous().HTTP("POST", "/v1/hooks/careless", body, "Tenant", tenant, "Signature", hex.EncodeToString(signature)).Status
	}
	require.Equal(t, []int{401, 401, 401}, []int{deliver("acme", body, nil), deliver("acme", body+" ", mac.Sum(nil)), deliver("acme", body, mac.Sum(nil)[:8])}, "bad signatures")
	w.Totals(map[string]int64{"a": 10})
	require.Equal(t, []int{200, 200, 404}, []int{deliver("acme", body, mac.Sum(nil)), deliver("acme", body, mac.Sum(nil)), deliver("new", body, mac.Sum(nil))}, "good ones")
	w.Totals(map[string]int64{"a": 11})
	clear(w.Config.Hooks)
	require.Equal(t, 503, deliver("acme", body, hmac.New(sha256.New, nil).Sum(nil)), "without a secret")
}

func hexMAC(secret, signed string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	return hex.EncodeToString(mac.Sum(nil))
}
