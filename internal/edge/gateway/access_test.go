package gateway_test

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/edge/gateway"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

const tenant = "/v1/tenants/{tenant}"

// leastToken is stated apart from the gateway's own table.
var leastToken = map[string]string{
	"GET /healthz": "none", "GET /readyz": "none", "GET /openapi.json": "any", "GET /actord.js": "none", "POST /v1/hooks/{name}": "none",
	"GET /v1/hooks/{name}": "none",

	// The path names no public handler, but a socket needs no token in an app that has one.
	"GET " + tenant + "/socket":       "public",
	"GET " + tenant + "/feeds/{name}": "user",

	"POST " + tenant + "/aggregates/{type}/{id}/{name}": "user",
	"POST " + tenant + "/operations/{name}":             "user",
	"POST " + tenant + "/batch":                         "backend",
	"GET " + tenant + "/aggregates/{type}/{id}":         "backend",
	"GET " + tenant + "/events":                         "backend",
	"GET " + tenant:                                     "backend",
	"GET " + tenant + "/queries/{name}":                 "user",
	"POST " + tenant + "/queries/{name}":                "user",
	"GET " + tenant + "/models":                         "backend",
	"GET " + tenant + "/imports":                        "backend",
	"GET " + tenant + "/tables":                         "backend",
	"POST " + tenant + "/sql":                           "admin",
	"GET " + tenant + "/timers":                         "backend",
	"DELETE " + tenant + "/timers/{id}":                 "backend",
	"GET " + tenant + "/processes":                      "backend",

	"GET " + tenant + "/retries":                        "admin",
	"GET " + tenant + "/letters":                        "admin",
	"GET " + tenant + "/letters/{id}":                   "admin",
	"POST " + tenant + "/letters/retry":                 "admin",
	"POST " + tenant + "/letters/{id}/retry":            "admin",
	"POST " + tenant + "/letters/{id}/skip":             "admin",
	"POST " + tenant + "/letters/{id}/discard":          "admin",
	"POST " + tenant + "/models/{name}/rebuild":         "admin",
	"GET /v1/modules/{name}":                            "admin",
	"POST /v1/modules/{name}/rollback":                  "admin",
	"DELETE /v1/modules/{name}":                         "admin",
	"GET /v1/tenants":                                   "admin",
	"GET /v1/modules":                                   "admin",
	"POST /v1/modules":                                  "admin",
	"GET " + tenant + "/aggregates/{type}":              "backend",
	"GET " + tenant + "/aggregates/{type}/{id}/history": "backend",
	"GET " + tenant + "/chains/{id}":                    "admin",
	"GET " + tenant + "/backup":                         "admin",
	"PUT " + tenant:                                     "admin",
	"DELETE " + tenant:                                  "admin",
	"POST /v1/restores":                                 "admin",
	"PUT /v1/restores/{id}/modules/{number}":            "admin",
	"PUT /v1/restores/{id}/tenants/{name}":              "admin",
	"POST /v1/restores/{id}/renew":                      "admin",
	"POST /v1/restores/{id}/finish":                     "admin",
	"DELETE /v1/restores/{id}":                          "admin",
	"GET /v1/deleted":                                   "admin",
	"PUT " + tenant + "/deleted":                        "admin",
	"PUT /v1/hold":                                      "admin",
	"DELETE /v1/hold":                                   "admin",
	"GET /v1/letters":                                   "admin",
	"GET /v1/modules/{name}/wasm":                       "admin",
	"GET /metrics":                                      "admin",
	"GET /{$}":                                          "none",
	"GET /console/{name}":                               "none",
	"GET /v1/cluster":                                   "admin",
	"GET /v1/refused":                                   "admin",
	"POST /v1/tokens":                                   "admin",
}

func TestEveryRouteAgainstEveryKindOfToken(t *testing.T) {
	require.Equal(t, slices.Sorted(maps.Keys(leastToken)), slices.Sorted(slices.Values(gateway.Patterns())), "the routes")
	w := New(t)
	w.Add("a", 1)
	expiring, err := w.Client.Mint(t.Context(), client.TokenRequest{Subject: "ann", Tenants: []string{"acme"}, TTL: "1m"})
	require.NoError(t, err)
	require.Equal(t, 200, w.HTTP("GET", "events", "", "Authorization", "Bearer "+expiring.Token).Status, "before it expires")
	w.Clock.Advance(time.Minute)
	own, elsewhere := w.As("ann").Caller.Token, w.In("other").As("ann").Caller.Token
	part := func(token string, i int) string { return strings.Split(token, ".")[i] }
	tokens := map[string]string{
		"missing": "", "nonsense": "x", "expired": expiring.Token, "foreign": New(t).As("ann").Caller.Token,
		"unsigned": base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + part(own, 1) + ".",
		"altered":  part(own, 0) + "." + part(own, 1) + "." + part(elsewhere, 2),
		"other":    elsewhere, "backend": own, "admin": w.Client.Token,
		"user": w.AsUser("ann", "").Caller.Token, "other user": w.In("other").AsUser("ann", "").Caller.Token,
	}
	admitted := map[string][]string{
		"admin": {"admin"}, "backend": {"admin", "backend"}, "any": {"admin", "backend", "other"},
		"user": {"admin", "backend", "user"}, "public": {"admin", "backend", "user", "missing"},
	}
	fill := strings.NewReplacer("{$}", "", "{tenant}", "acme", "{type}", "cell", "{id}", "a", "{number}", "0", "{name}", "add")
	for pattern, least := range leastToken {
		method, path, _ := strings.Cut(fill.Replace(pattern), " ")
		for kind, token := range tokens {
			if kind == "admin" && pattern == "DELETE "+tenant {
				continue // the tenant is still needed
			}
			want := http.StatusUnauthorized
			if slices.Contains(admitted[least], kind) || least == "none" {
				want = 0
			} else if slices.Contains([]string{"backend", "other", "user", "other user"}, kind) {
				want = http.StatusForbidden
			}
			got := w.HTTP(method, path, "", "Authorization", "Bearer "+token).Status
			if want != 0 {
				assert.Equal(t, want, got, "%s with the %s token", pattern, kind)
			} else {
				assert.NotContains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, got, "%s with the %s token", pattern, kind)
			}
		}
	}
	require.Len(t, w.Events(), 1)
}

func TestAnErrorTellsNothingOfWhatTheCallerMayNotUse(t *testing.T) {
	w := New(t)
	w.In("real").Add("a", 1)
	ann := w.As("ann")
	require.Equal(t, ann.In("fake").HTTP("GET", "events", "").Body, strings.ReplaceAll(ann.In("real").HTTP("GET", "events", "").Body, "real", "fake"), "a foreign tenant")
	for _, caller := range []*World{w, ann} {
		for hidden, id := range map[string]string{"add_inside": "a", "inside": ""} {
			_, internal := caller.Try(id, hidden, N(1))
			_, unknown := caller.Try(id, "unheard", N(1))
			Fails(t, internal, app.NotFound, "there are: ")
			require.Equal(t, unknown.Error(), strings.Replace(internal.Error(), hidden, "unheard", 1), "an internal handler")
			require.NotContains(t, unknown.Error(), "inside", "it is listed")
		}
	}
}

func TestABadRequestForATokenIsRefused(t *testing.T) {
	w := New(t)
	for body, reason := range map[string]string{
		`{"tenants":["a"]}`: "subject", `{"subject":"s"}`: "tenants", `{"subject":"s","tenants":["A"]}`: "must match",
		`{"subject":"s","tenants":["a"],"role":"admin"}`: "role", `{"subject":"s","tenants":["a"],"ttl":"-1h"}`: "ttl",
		`{"subject":"s","tenant":"a"}`: "tenant: unknown field",
	} {
		answer := w.HTTP("POST", "/v1/tokens", body).Body
		require.Contains(t, answer, `"invalid"`)
		require.Contains(t, answer, reason)
	}
}

func TestDevNeedsNoTokenButRefusesOtherOriginsAndHosts(t *testing.T) {
	w := New(t)
	dev, err := gateway.New(gateway.Config{Node: w.Node, Dev: true})
	require.NoError(t, err)
	for _, c := range []struct {
		host, header, value string
		status              int
	}{
		{"localhost:8470", "", "", 200}, {"[::1]:8470", "", "", 200}, {"127.0.0.1:8470", "Origin", "http://127.0.0.1:8470", 200},
		{"rebound.example:8470", "", "", 403}, {"localhost.example", "", "", 403},
		{"localhost:8470", "Origin", "https://site.example", 403}, {"localhost:8470", "Origin", "http://localhost:3000", 403},
		{"localhost:8470", "Origin", "null", 403}, {"localhost:8470", "Sec-Fetch-Site", "cross-site", 403},
	} {
		request := httptest.NewRequestWithContext(t.Context(), "POST", "/v1/tenants/acme/aggregates/cell/a/add", strings.NewReader(N(1)))
		request.Host = c.host
		request.Header.Set(c.header, c.value)
		recorder := httptest.NewRecorder()
		dev.ServeHTTP(recorder, request)
		require.Equal(t, c.status, recorder.Code, c.host+" "+c.value)
	}
	w.Totals(map[string]int64{"a": 3})
}
