// Package apptest tests handlers under `go test`, on the real engine.
//
// An [App] is a server with its own files and a clock that stands still until
// the test moves it. Handlers run natively, so tests take milliseconds and a
// debugger works. Natively, a command that writes to its state also fails.
//
// When a test ends, every aggregate's events are folded again from the start. The
// test fails if that gives another state, as it does when an Apply reads the
// clock, random numbers or a variable that changes.
//
// With ACTORD_TEST_WASM=1 in the environment, the same tests build the package
// under test and run it as WASM.
package apptest

import (
	"cmp"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/sdk"
)

// WASMVariable is the environment variable that makes tests run the WASM build.
const WASMVariable = "ACTORD_TEST_WASM"

// App is a running app, seen from one tenant. That is "test" unless Tenant says otherwise.
type App struct {
	rig    *rig.Rig
	client *client.Client
	tenant string
	key    string
	caller app.Caller
}

// Option changes how New sets up an App.
type Option func(*setup)

type setup struct {
	dirs    []string
	options []rig.Option
}

// Service stands handler in for the outside service of that name.
func Service(name string, handler http.Handler) Option {
	return func(s *setup) { s.options = append(s.options, rig.Service(name, handler)) }
}

// HookSecret gives a webhook its secret.
func HookSecret(name, secret string) Option {
	return func(s *setup) {
		s.options = append(s.options, func(config *node.Config) { config.Hooks[name] = []byte(secret) })
	}
}

// Alongside also deploys the handlers in another folder, as WASM.
func Alongside(dir string) Option {
	return func(s *setup) { s.dirs = append(s.dirs, dir) }
}

// Limits changes the server's limits from their defaults.
func Limits(change func(*app.Limits)) Option {
	return func(s *setup) {
		s.options = append(s.options, func(config *node.Config) { change(&config.Limits) })
	}
}

// New starts an App with module, which must be that of the package under test.
func New(tb testing.TB, module *sdk.Module, options ...Option) *App {
	tb.Helper()
	var s setup
	for _, option := range options {
		option(&s)
	}
	modules := []app.Module{module}
	if wasm := os.Getenv(WASMVariable); wasm != "" && wasm != "0" {
		modules[0] = rig.WASM(tb, ".")
	}
	for _, dir := range s.dirs {
		modules = append(modules, rig.WASM(tb, dir))
	}
	r := rig.New(tb, modules, s.options...)
	tb.Cleanup(func() { checkFolds(r) })
	return &App{rig: r, client: r.Client, tenant: "test", caller: app.Caller{Role: app.Admin}}
}

// Tenant returns the same app, seen from another tenant.
func (a *App) Tenant(name string) *App {
	other := *a
	other.tenant = name
	return &other
}

// WithKey returns the app with an idempotency key on all its requests.
func (a *App) WithKey(key string) *App {
	other := *a
	other.key = key
	return &other
}

// As returns the app as a backend sees it whose token has that subject and
// names the app's tenant and any others given. Otherwise the caller is the admin.
func (a *App) As(subject string, otherTenants ...string) *App {
	a.rig.TB.Helper()
	return a.with(client.TokenRequest{Subject: subject, Tenants: append(otherTenants, a.tenant)})
}

// AsUser returns the app as an end user sees it. claims is a JSON object, or empty.
func (a *App) AsUser(subject, claims string) *App {
	a.rig.TB.Helper()
	request := client.TokenRequest{Subject: subject, Tenants: []string{a.tenant}, Role: app.User}
	if claims != "" {
		request.Claims = []byte(claims)
	}
	return a.with(request)
}

// Anonymous returns the app as it is without a token.
func (a *App) Anonymous() *App {
	other, c := *a, *a.client
	c.Token, other.client, other.caller = "", &c, app.Caller{Role: app.Public}
	return &other
}

func (a *App) with(request client.TokenRequest) *App {
	a.rig.TB.Helper()
	request.TTL = "876000h" // longer than any test
	token, err := a.rig.Client.Mint(a.rig.TB.Context(), request)
	a.rig.Check(err)
	other := a.Anonymous()
	other.client.Token = token.Token
	other.caller = app.Caller{Role: cmp.Or(request.Role, app.Backend), Subject: request.Subject, Claims: string(request.Claims)}
	return other
}

// Handler is the app's HTTP API, for an httptest.Server or a webhook's delivery.
func (a *App) Handler() http.Handler { return a.rig }

// Client calls the app's HTTP API, for what this package has no shorthand for.
func (a *App) Client() *client.Client { return a.client }

// Now returns the app's time.
func (a *App) Now() time.Time { return client.Time(a.rig.Clock.Now()) }

// RunUntilIdle returns when no reaction, timer or send is running or due, in
// any tenant. A retry waits for the clock, so it needs Advance.
func (a *App) RunUntilIdle() {
	a.rig.TB.Helper()
	a.rig.Settle()
}

// Advance lets time pass. Each timer, deadline and retry on the way runs at its
// own moment, with all that follows from it.
func (a *App) Advance(span time.Duration) {
	a.rig.TB.Helper()
	a.rig.Advance(span)
}

// Restart stops the server, lets downtime pass and starts it on the same files.
func (a *App) Restart(downtime time.Duration) {
	a.rig.TB.Helper()
	a.rig.Stop()
	a.rig.Clock.Advance(downtime)
	a.rig.Start()
}
