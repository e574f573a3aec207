package reactions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/sdk"
)

func withProvider(t *testing.T, service reactions.Service, handler http.HandlerFunc) rig.Option {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	service.URL = server.URL + service.URL
	return func(config *node.Config) { config.Services["provider"] = service }
}

func request(path string, headers ...sdk.Header) fixture.Step {
	return fixture.Step{Do: "request", Text: path, Headers: headers}
}

func TestTheHostAddsSecretHeadersThatNoGuestSees(t *testing.T) {
	const secret = "Bearer sk_0123456789"
	var got atomic.Value
	service := reactions.Service{URL: "/api/", Headers: map[string]string{"Authorization": secret}, Secrets: []string{secret}}
	w := New(t, withProvider(t, service, func(w http.ResponseWriter, r *http.Request) {
		got.Store(fmt.Sprint(r.RequestURI, r.Header["Authorization"], r.Header["X-Own"]))
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		fmt.Fprint(w, "bad key sk_0123456789")
	}))
	answers, err := w.Operate("single", request("/a%2Fb?q=1", sdk.Header{Name: "authorization", Value: "mine"}, sdk.Header{Name: "X-Own", Value: "v"}))
	require.NoError(t, err)
	require.Equal(t, "/api/a%2Fb?q=1["+secret+"] [v]", got.Load().(string), "the request")
	require.Contains(t, answers[0], "bad key [redacted]")
	require.Contains(t, answers[0], "{X-Echo [redacted]}")
}

func TestNoPathRedirectOrHeaderLeadsElsewhere(t *testing.T) {
	var strays, reached atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer elsewhere.Close()
	host := strings.TrimPrefix(elsewhere.URL, "http://")
	w := New(t, withProvider(t, reactions.Service{}, func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	}))
	for _, step := range []fixture.Step{
		request(elsewhere.URL), request("//" + host), request("@" + host), request(""), request("/../x"), request("/%2e%2e/x"),
		request(`/\` + host), request("/a HTTP/1.1\r\nHost: " + host), request("/", sdk.Header{Name: "host", Value: host}),
		request("/", sdk.Header{Name: "X-A", Value: "1\r\nHost: " + host}), {Do: "request", Text: "/", ID: "CONNECT"},
		{Do: "request", Text: "/", Name: "unnamed"},
	} {
		_, err := w.Operate("single", step)
		Fails(t, err, app.HandlerFailed, "service")
	}
	answers, err := w.Operate("single", request("/redirect"))
	require.NoError(t, err)
	require.Contains(t, answers[0], "307")
	require.Equal(t, []int64{1, 0}, []int64{reached.Load(), strays.Load()}, "requests to the service and elsewhere")
}

func TestAServiceHasATimeLimitAndItsReplyASizeLimit(t *testing.T) {
	service := reactions.Service{Timeout: 500 * time.Millisecond}
	w := New(t, Limits(func(l *app.Limits) { l.StateBytes = 1000 }), withProvider(t, service, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
		}
		fmt.Fprint(w, strings.Repeat("x", 1001))
	}))
	_, err := w.Operate("single", request("/slow"))
	Fails(t, err, app.Timeout, "no answer in time")
	_, err = w.Operate("single", request("/large"))
	Fails(t, err, app.HandlerFailed, "limit of 1000 bytes")
}

func TestWaitingForAServicesCapCountsNoAttempt(t *testing.T) {
	slow.Test(t)
	w := New(t, Limits(func(l *app.Limits) { l.AttemptTime = 4 * time.Second }), func(config *node.Config) {
		service := config.Services["provider"]
		service.MaxCalls = 2
		config.Services["provider"] = service
	})
	hang := w.Provider.Hang("slow")
	scripts(w, 5, func(int) []fixture.Step { return []fixture.Step{Fetch("slow")} })
	hang.Await(t, 2)
	time.Sleep(1200 * time.Millisecond) // the others run out of patience
	require.Len(t, w.Provider.Order(), 2, "calls in progress")
	hang.Release()
	w.Advance(time.Minute)
	require.Equal(t, []int{1, 1, 1, 1, 1}, numbers(w.Provider.Visits("slow")), "attempts")
}
