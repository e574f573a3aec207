package console_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/browsertest"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/server"
)

const markup = `<img src=x onerror="document.title='hacked'">`

func TestAnOperatorFindsAFailedOrderAndMendsIt(t *testing.T) {
	slow.Test(t)
	browser := browsertest.New(t)
	var mended atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			http.Error(w, "the card "+markup+" is odd", http.StatusBadRequest)
		}
	}))
	defer provider.Close()
	config := server.DefaultConfig()
	config.DataDir, config.CacheDir, config.AdminToken, config.Log = t.TempDir(), rig.CacheDir(t), "secret", slog.New(slog.DiscardHandler)
	config.Services["payments"], config.Limits.CommandTime = server.Service{URL: provider.URL}, time.Minute
	for _, example := range []string{"storefront", "bank", "ledger", "todos"} {
		config.WASM = append(config.WASM, rig.File(t, Path("examples/"+example)))
	}
	s, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	defer s.Close(t.Context())
	web := httptest.NewServer(s.Handler())
	defer web.Close()
	run := func(tenant, aggregate, id, name, payload string) {
		t.Helper()
		target := app.Target{Tenant: tenant, Aggregate: aggregate, ID: id, Name: name}
		_, err := client.New(web.URL, "secret").Run(t.Context(), client.Request{Target: target, Payload: []byte(payload)})
		require.NoError(t, err)
	}
	run("shop", "order", markup, "place", `{"total":9007199254740993}`)
	run("globex", "wallet", markup, "deposit", `{"amount":1}`)
	run("acme", "wallet", "ann", "deposit", `{"amount":100}`)
	run("acme", "wallet", "ann", "transfer", `{"amount":30,"tenant":"globex","to":`+JSON(markup)+`}`)

	tab := browser.Open(web.URL)
	see := func(texts ...string) {
		t.Helper()
		for _, text := range texts {
			tab.AwaitText("main", text)
		}
		require.False(t, tab.Is(`document.querySelector("main img") || document.title != "actord"`), "text became markup")
	}
	tab.Type("[type=password]", "wrong\n")
	see("not one of this server's")
	tab.Run(`document.querySelector("[type=password]").value = ""`)
	tab.Type("[type=password]", "secret\n")
	see("Commands per second")
	tab.Click(`a[href="#/tenants/shop/letters"]`)
	see("the provider answered 400: the card " + markup)
	tab.Screenshot("letters")
	tab.Click(`td a[href*="/letters/"]`)
	see("policy charge", markup, "9007199254740993")
	mended.Store(true)
	tab.Click("button.primary")
	see("retried")
	require.Eventually(t, func() bool {
		state, _ := client.New(web.URL, "secret").State(t.Context(), "shop", "order", markup)
		return strings.Contains(string(state.State), "paid")
	}, Patience, Tick, "the order is paid")
	tab.Click(`main a[href*="/aggregates/order/"]`)
	tab.AwaitText("#state", `"status": "paid"`)
	tab.Click("tbody tr:last-child button")
	tab.AwaitText("#state", `"status": "placed"`)

	visit := func(path, screenshot string, texts ...string) {
		t.Helper()
		tab.Run("location.hash = %q", "#/"+path)
		see(texts...)
		tab.Screenshot(screenshot)
	}
	visit("tenants/globex/events/2", "chain", "What caused it", "Sent", "wallet/ann", markup)
	tab.AwaitText(".tree ul .chosen", "Deposited")
	visit("tenants/acme/aggregates/wallet/ann", "aggregate", `"balance": 70`)
	tab.Type("[name=amount]", "9007199254740993\n")
	tab.AwaitText("#state", "9007199254741063")
	visit("tenants/acme/run", "run", "A query")
	visit("tenants/acme/events", "events", "Sent", "img src")
	visit("tenants/shop/processes", "processes", "checkout/"+markup)
	for _, page := range [][2]string{{"timers", "No timers"}, {"retries", "Nothing is waiting"}, {"models", "balances"}} {
		visit("tenants/shop/"+page[0], page[0], page[1])
	}
	for _, id := range []string{"/", "a/b?c#d", "%2F %", "../é"} {
		run("acme", "wallet", id, "deposit", `{"amount":1}`)
		visit("tenants/acme/aggregates", "aggregates", "Version", "ann")
		tab.Run(`[...document.querySelectorAll("td a")].find((a) => a.textContent == %q).click()`, id)
		tab.AwaitText("#state", `"balance": 1`)
		tab.Type("[name=amount]", "2\n")
		tab.AwaitText("#state", `"balance": 3`)
	}
	run("acme", "", "", "add", `{"list":"a","title":`+JSON(markup)+`}`)
	visit("tenants/acme/tables", "tables", "todos", "3 of 3")
	tab.Run(`document.querySelector("textarea").value = "SELECT title, 9007199254740993, x'0a', NULL FROM items"`)
	tab.Click("button.primary")
	see(markup, "9007199254740993", "x'0a'")
	visit("modules", "modules", "Deposited", "storefront", "search")
	visit("nodes", "nodes", "runs alone")
	visit("tenants", "tenants", "globex")
	tab.Type("[type=search]", "ho")
	tab.Await(`document.querySelectorAll("tbody tr").length == 1`)
}
