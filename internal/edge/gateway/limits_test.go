package gateway_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/edge/gateway"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

const whoami = "/v1/tenants/acme/aggregates/cell/a/public_whoami"

// limited is a world with a tenant, whose gateway has these rates.
func limited(t *testing.T, rates gateway.Rates, proxies ...string) *World {
	t.Helper()
	w := NewWith(t, fixture.Module)
	w.API.Rates, w.API.TrustedProxies, w.Config.Hooks["careless"] = rates, proxies, []byte("shh")
	w.Restart()
	w.Add("a", 1)
	return w
}

// postFrom returns the status of a request whose connection comes from address.
func postFrom(w *World, address, path string, headers ...string) int {
	request, answer := httptest.NewRequestWithContext(w.TB.Context(), "POST", path, nil), httptest.NewRecorder()
	request.RemoteAddr = address + ":4000"
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	w.ServeHTTP(answer, request)
	return answer.Code
}

// tally counts the statuses of so many tries.
func tally(tries int, try func(i int) int) map[int]int {
	statuses := map[int]int{}
	for i := range tries {
		statuses[try(i)]++
	}
	return statuses
}

func TestNoCallerWithoutATokenGetsAnothersReply(t *testing.T) {
	w := limited(t, gateway.Rates{})
	stranger, socket := w.Anonymous(), Dial(t, listen(t, w).URL, w.Tenant, "")
	for _, key := range []string{"1", "1736100000000", strings.Repeat("abc", 12), "00000000-0000-0000-0000-000000012345", "order-000000000000042"} {
		_, err := stranger.Keyed(key).Try("a", "public_whoami", "")
		Fails(t, err, app.Invalid, "must be random")
		socket.Send(`{"ref":1,"type":"operation","name":"public_script","key":"` + key + `"}`)
		socket.Expect("must be random")
		w.AsUser("ann", "").Keyed(key).Run("b", "public_whoami", "")
	}
	w.Totals(map[string]int64{"a": 1, "b": 5})

	const key = "6f1c2a9e-3b7d-4e58-9a04-d2c7f3b18e65"
	first := Steps(Dispatch("a", "add", N(7)))
	stranger.Keyed(key).Run("", "public_script", first)
	require.True(t, stranger.Keyed(key).Run("", "public_script", first).Replayed)
	other := stranger.HTTP("POST", "operations/public_script", Steps(Dispatch("a", "add", N(8))), "Idempotency-Key", key)
	require.Equal(t, 422, other.Status)
	require.NotContains(t, other.Body, "first_reply")
	socket.Send(`{"ref":1,"type":"operation","name":"public_script","key":"` + key + `","payload":` + Steps(Dispatch("a", "add", N(8))) + `}`)
	require.NotContains(t, socket.Expect("key_reused"), "first_reply")
}

func TestEachLineOfABatchCountsAgainstTheRate(t *testing.T) {
	w := limited(t, gateway.Rates{Backend: 5})
	answer := w.As("shop").HTTP("POST", "batch", strings.Repeat(line(1)+"\n", 2000)).Body
	passed := strings.Count(answer, `"status":200`)
	require.InDelta(t, 12, passed, 2, "twice the rate may come at once")
	require.Equal(t, 2000-passed, strings.Count(answer, "rate_limited"))
	require.Less(t, strings.LastIndex(answer, `"status":200`), strings.Index(answer, "rate_limited"), "no line overtakes a refused one")
	w.Totals(map[string]int64{"a": int64(1 + passed)})
}

func TestAnImportWaitsForItsRate(t *testing.T) {
	w := limited(t, gateway.Rates{Backend: 100})
	shop, began := w.As("shop"), time.Now()
	answer := shop.HTTP("POST", "batch?import=x", strings.Repeat(line(1)+"\n", 230)).Body
	require.Equal(t, 230, strings.Count(answer, `"status":200`))
	require.GreaterOrEqual(t, time.Since(began), 290*time.Millisecond, "the time for 30 lines past the first 200")
}

func TestBadTokensAndSignaturesAreLimitedAndLoggedAndGoodOnesPass(t *testing.T) {
	for path, headers := range map[string][]string{whoami: {"Authorization", "Bearer not-to-be-logged"}, "/v1/hooks/careless": {"Signature", "00"}} {
		w := limited(t, gateway.Rates{Failures: 1})
		require.Equal(t, 200, postFrom(w, "192.0.2.9", whoami, "Authorization", "Bearer "+w.Client.Token))
		for _, address := range []string{"192.0.2.1", "192.0.2.9"} {
			statuses := tally(100, func(int) int { return postFrom(w, address, path, headers...) })
			require.GreaterOrEqual(t, statuses[401], 2)
			require.GreaterOrEqual(t, statuses[429], 90)
			require.Equal(t, 1, strings.Count(w.Log(), "address="+address), "lines in the log")
		}
		require.NotContains(t, w.Log(), "not-to-be-logged")
		require.Equal(t, 200, postFrom(w, "192.0.2.1", whoami, "Authorization", "Bearer "+w.As("shop").Caller.Token), "a minted token")
		require.Equal(t, 200, postFrom(w, "192.0.2.1", "/v1/hooks/careless", "Tenant", "acme", "Signature", hexMAC("shh", "")), "a good signature")

		// A guess must not be told apart by its answer. A failure first uses up any allowance that time has given back.
		guesses := tally(5, func(int) int {
			postFrom(w, "192.0.2.1", path, headers...)
			return postFrom(w, "192.0.2.1", whoami, "Authorization", "Bearer "+w.Client.Token)
		})
		require.Positive(t, guesses[429], "a short admin token from a stranger")
		require.Equal(t, 200, postFrom(w, "192.0.2.9", whoami, "Authorization", "Bearer "+w.Client.Token), "from where it was used before")
	}
}

func TestOnlyATrustedProxyCanNameTheClient(t *testing.T) {
	for what, c := range map[string]struct {
		from, forwardedFor string
		apart              bool
	}{
		"a proxy":                {"10.1.2.3", "192.0.2.%d", true},
		"two proxies":            {"[::1]", "192.0.2.%d:555, 10.0.0.7", true},
		"a stranger":             {"198.51.100.1", "192.0.2.%d", false},
		"a stranger's own claim": {"10.1.2.3", "192.0.2.%d, 198.51.100.1", false},
		"one IPv6 network":       {"10.1.2.3", "2001:db8::%d", false},
		"nonsense":               {"10.1.2.3", "192.0.2.%d, unknown", false},
	} {
		w := limited(t, gateway.Rates{Public: 1}, "10.0.0.0/8", "::1")
		statuses := tally(20, func(i int) int { return postFrom(w, c.from, whoami, "X-Forwarded-For", fmt.Sprintf(c.forwardedFor, i)) })
		require.Equal(t, c.apart, statuses[429] == 0, "%s: %v", what, statuses)
	}
	_, err := gateway.New(gateway.Config{TrustedProxies: []string{"nginx"}})
	require.ErrorContains(t, err, "must be an IP address or a network")
}

func TestSlowSendersHoldABoundedShareAndBlockNoBackend(t *testing.T) {
	w := limited(t, gateway.Rates{})
	var requests sync.WaitGroup
	var bodies []io.Closer
	almost := make([]byte, mib-1)
	// admitted sends all but the last byte of a body, and reports whether the server took them.
	admitted := func(caller *World) int {
		body, sender := io.Pipe()
		request := httptest.NewRequestWithContext(t.Context(), "POST", whoami, body)
		request.ContentLength, request.Header["Authorization"] = mib, []string{"Bearer " + caller.Caller.Token}
		requests.Go(func() {
			w.ServeHTTP(httptest.NewRecorder(), request)
			_ = body.Close()
		})
		bodies = append(bodies, sender)
		n, _ := sender.Write(almost)
		return n / len(almost)
	}
	var shares []int
	for _, subject := range []string{"", "ann", "bob", "cy", "dee"} {
		caller := w.AsUser(cmp.Or(subject, "nobody"), "")
		if subject == "" {
			caller = w.Anonymous()
		}
		shares = append(shares, tally(40, func(int) int { return admitted(caller) })[1])
	}
	require.Equal(t, []int{32, 32, 32, 32, 0}, shares)
	require.Equal(t, 1, admitted(w.As("shop")), "a backend")
	for _, body := range bodies {
		require.NoError(t, body.Close())
	}
	requests.Wait()
	require.Equal(t, 200, w.Anonymous().HTTP("POST", whoami, "{}"+strings.Repeat(" ", mib/2)).Status, "once they are gone")
}

func TestAnEventSourceIsToldToReturnAfterAPassingFault(t *testing.T) {
	w := limited(t, gateway.Rates{User: 1})
	ann := w.AsUser("ann", "")
	tally(5, func(int) int { return ann.HTTP("GET", "socket", "").Status })
	limit := ann.HTTP("GET", "feeds/notes", "", "Accept", "text/event-stream")
	require.Equal(t, 200, limit.Status)
	require.Regexp(t, `^retry: \d+\nevent: problem\ndata: .*"rate_limited".*\n\n$`, limit.Body)
	require.Equal(t, 404, w.HTTP("GET", "feeds/unheard", "", "Accept", "text/event-stream").Status, "a fault that lasts")

	unready := httptest.NewServer(gateway.Unready(app.Errorf(app.Unavailable, "not joined"), []string{"https://app.example"}))
	defer unready.Close()
	request := httptest.NewRequestWithContext(t.Context(), "GET", "/v1/tenants/acme/feeds/notes", nil)
	request.Header["Accept"], request.Header["Origin"] = []string{"text/event-stream"}, []string{"https://app.example"}
	answer := httptest.NewRecorder()
	unready.Config.Handler.ServeHTTP(answer, request)
	require.Equal(t, "200 https://app.example", fmt.Sprint(answer.Code, " ", answer.Header().Get("Access-Control-Allow-Origin")))

	follower := client.New(unready.URL, "")
	follower.Patience = 50 * time.Millisecond
	_, err := client.Collect(follower.Follow(t.Context(), "acme", client.EventFilter{}))
	Fails(t, err, app.Unavailable, "not joined")
}
