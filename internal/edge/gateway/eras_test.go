package gateway_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func deleteTenant(w *World) { require.NoError(w.TB, w.Client.Delete(w.TB.Context(), w.Tenant)) }

func backUp(w *World) (restore func()) {
	var backup bytes.Buffer
	require.NoError(w.TB, w.Client.Backup(w.TB.Context(), w.Tenant, &backup))
	return func() {
		_, err := w.Client.Restore(w.TB.Context(), w.Tenant, bytes.NewReader(backup.Bytes()), true)
		require.NoError(w.TB, err)
	}
}

func TestATokenEndsWithItsTenantOnEveryRoute(t *testing.T) {
	w := New(t)
	old := map[string]*World{"backend": w.As("ann"), "user": w.AsUser("ann", "")}
	w.Add("a", 1)
	deleteTenant(w)
	_, err := old["backend"].Try("a", "add", N(1))
	Fails(t, err, app.Unauthorized, "acme was deleted")
	require.False(t, w.Exists(), "the tenant exists")
	fresh := w.As("ann")
	fresh.Add("a", 5)
	w.Restart()

	fill := strings.NewReplacer("{tenant}", "acme", "{type}", "cell", "{id}", "a", "{name}", "user_add")
	for pattern, least := range leastToken {
		method, path, _ := strings.Cut(fill.Replace(pattern), " ")
		for kind, caller := range old {
			if strings.Contains(pattern, tenant) && least != "admin" && (kind == "backend" || least != "backend") {
				assert.Equal(t, http.StatusUnauthorized, caller.HTTP(method, path, N(1)).Status, "%s with the %s token", pattern, kind)
			}
		}
	}
	require.Equal(t, http.StatusOK, fresh.HTTP("GET", "events", "").Status, "the new token after a restart")
	w.Totals(map[string]int64{"a": 5})
}

func TestATokenKeepsItsOtherTenantsButCannotReachTheNewOneThroughThem(t *testing.T) {
	w := New(t)
	other := w.In("other")
	both := w.As("ann", "other")
	everywhere := other.Anonymous()
	all, err := w.Client.Mint(t.Context(), client.TokenRequest{Subject: "ops", Tenants: []string{"*"}})
	require.NoError(t, err)
	everywhere.Caller.Token = all.Token
	other.Add("a", 1)
	deleteTenant(other)
	everywhere.Add("a", 5)

	both.Add("a", 1)
	_, err = both.Operate("single", fixture.Step{Do: "call", Tenant: "other", ID: "a", Name: "add", Payload: `{"n":1}`})
	require.ErrorContains(t, err, "does not name tenant other")
	other.Totals(map[string]int64{"a": 5})
}

func TestATokenOutlivesARestoreUnlessThatBringsBackAnEarlierTenantOfTheName(t *testing.T) {
	w := New(t)
	w.Add("secret", 1)
	earlier := backUp(w)
	deleteTenant(w)
	later := w.As("ann")
	later.Add("a", 1)
	backUp(w)()
	later.Add("a", 1)
	earlier()
	require.Equal(t, http.StatusUnauthorized, later.HTTP("GET", "events", "").Status)
	require.Equal(t, http.StatusOK, w.As("bob").HTTP("GET", "events", "").Status)
}

func TestAProvidersTokenEndsWithItsTenant(t *testing.T) {
	p := newIdentityProvider(t, new("k"), false)
	status := func(issued *jwt.NumericDate) int {
		claims := jwt.MapClaims{"iss": "https://id.example", "aud": "shop", "sub": "ann", "tenant": "acme", "exp": rig.Epoch.Unix() + 60}
		if issued != nil {
			claims["iat"] = issued
		}
		token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
		token.Header["kid"] = "k"
		signed, err := token.SignedString(p.private)
		require.NoError(t, err)
		return p.HTTP("POST", "aggregates/cell/a/user_add", N(1), "Authorization", "Bearer "+signed).Status
	}
	before, after := jwt.NewNumericDate(rig.Epoch), jwt.NewNumericDate(rig.Epoch.Add(time.Second))
	require.Equal(t, []int{200, 200}, []int{status(before), status(nil)})
	p.Clock.Advance(999 * time.Millisecond)
	deleteTenant(p.World)
	p.Clock.Advance(time.Millisecond)
	require.Equal(t, []int{401, 401, 200}, []int{status(before), status(nil), status(after)})
}

func TestABatchOrASocketFromBeforeARestoreOrDeleteWritesNothingAfterIt(t *testing.T) {
	world := New(t)
	for name, prepare := range map[string]func(*World) func(){
		"restored": backUp,
		"deleted": func(w *World) func() {
			return func() {
				deleteTenant(w)
				w.Add("a", 1)
			}
		},
	} {
		w := world.In(name)
		w.Add("a", 1)
		end, socket := prepare(w), dial(t, w)
		socket.Send(`{"ref":1,"type":"ping"}`)
		socket.Expect(`"ref":1`)
		streaming := client.New(listen(t, w).URL, w.Client.Token)
		lines, more := io.Pipe()
		outcomes := make(chan int, 2)
		go func() {
			defer close(outcomes)
			assert.NoError(t, streaming.Batch(t.Context(), name, lines, client.Import{}, func(o *client.LineOutcome) { outcomes <- o.Status }))
		}()
		_, _ = io.WriteString(more, line(10)+"\n")
		require.Equal(t, 200, <-outcomes)

		end()
		socket.Send(`{"ref":2,"type":"command","aggregate":"cell","id":"a","name":"add","payload":{"n":100}}`)
		socket.Expect(`"type":"error"`)
		_, _ = io.WriteString(more, line(1000))
		require.NoError(t, more.Close())
		require.Equal(t, map[string]int{"restored": 409, "deleted": 404}[name], <-outcomes)
		<-outcomes
		w.Totals(map[string]int64{"a": 1})
	}
}

func TestASocketCanCallATenantThatWasRestoredAfterItOpened(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	socket := dial(t, w)
	socket.Send(`{"ref":1,"type":"ping"}`)
	socket.Expect(`"ref":1`)
	backUp(other)()
	call := fixture.Step{Do: "call", Tenant: "other", ID: "a", Name: "add", Payload: `{"n":1}`}
	socket.Send(`{"ref":2,"type":"operation","name":"single","payload":` + Steps(call) + `}`)
	socket.Expect(`"type":"reply"`)
	other.Totals(map[string]int64{"a": 2})
}

func TestAPositionCountsOnlyWithItsEra(t *testing.T) {
	world := New(t)
	for _, name := range []string{"restored", "deleted"} {
		w := world.In(name)
		w.Add("a", 1)
		restore := backUp(w)
		w.Add("a", 1)
		require.Equal(t, http.StatusOK, w.HTTP("GET", "events?after=2", "").Status)
		if name == "restored" {
			restore()
		} else {
			deleteTenant(w)
		}
		w.AddMany("a", 3)

		require.Equal(t, http.StatusGone, w.HTTP("GET", "events?after=2", "").Status, name)
		require.Equal(t, http.StatusGone, w.HTTP("GET", "feeds/public_notes?after=2", "").Status, name)
		socket := dial(t, w)
		socket.Send(`{"ref":1,"type":"subscribe","after":2}`)
		socket.Expect(`"code":"gone"`)

		era := w.Status().Era
		socket.Send(`{"ref":2,"type":"subscribe","after":2,"era":` + JSON(era) + `}`)
		socket.Expect(`"type":"reply"`)
		events, err := client.Collect(w.Client.Events(t.Context(), name, client.EventFilter{After: 2, Era: era}))
		require.NoError(t, err)
		require.Equal(t, w.Events()[2:], events)
		require.Equal(t, http.StatusOK, w.HTTP("GET", "events?after=2&era=*", "").Status, name)
	}
}

func TestAFeedStartsFromAQuerysPositionAfterARestore(t *testing.T) {
	slow.Test(t)
	w := NewWith(t, rig.WASM(t, Path("examples/bank")))
	w.Deploy(rig.WASM(t, Path("examples/ledger")))
	require.Equal(t, http.StatusOK, w.HTTP("POST", "aggregates/wallet/a/deposit", `{"amount":1}`).Status)
	backUp(w)()
	require.Equal(t, "2\n", runScript(w, `
		const { position } = await actord.query("total");
		await actord.command("wallet", "a", "deposit", { amount: 1 });
		console.log(await new Promise((heard, onError) => actord.subscribe("", (_, at) => heard(String(at)), { after: position, onError })));`))
}
