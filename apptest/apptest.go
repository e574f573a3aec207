// Package apptest tests handlers under `go test`, on the real engine.
//
// An [App] is a server with its own files and a clock that stands still until
// the test moves it. Handlers run natively, so tests take milliseconds and a
// debugger works. Natively, a command that writes to its state also fails.
//
// A test can crash the server ([App.Crash]), let a service hang while time moves
// ([App.Hang]), deploy changed code ([App.Deploy]) and read the log ([App.Log]).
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
	"slices"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/sdk"
)

// WASMVariable is the environment variable that makes tests run the WASM build.
const WASMVariable = "ACTORD_TEST_WASM"

// App is a running app, seen from one tenant. That is "test" unless Tenant says otherwise.
type App struct {
	*shared
	client *client.Client
	tenant string
	key    string
	caller app.Caller
}

// shared is what all views of an App have in common.
type shared struct {
	rig      *rig.Rig
	life     *life
	attempts *attempts
	services map[string]*service
	log      *logbook
	deployer *deployer
}

// New starts an App with module, which must be that of the package under test.
func New(tb testing.TB, module *sdk.Module, options ...Option) *App {
	tb.Helper()
	s := setup{start: rig.Epoch, first: module, services: map[string]http.Handler{}}
	for _, option := range options {
		option(&s)
	}
	// The engine counts microseconds since 1970, and takes 0 for no time.
	if s.start.UnixMicro() <= 0 {
		tb.Fatalf("StartAt: the clock must start after 1970-01-01T00:00:00Z, and %s is not", s.start.UTC().Format(time.RFC3339Nano))
	}
	routeHandlerLogs()
	manual := clock.NewManual(s.start)
	all := &shared{life: &life{}, attempts: newAttempts(manual), services: map[string]*service{}}
	all.log = &logbook{life: all.life}
	for name, handler := range s.services {
		all.services[name] = &service{next: rig.Transport{Handler: handler}, life: all.life, attempts: all.attempts}
	}
	all.rig = rig.New(tb, nil, append(s.options, func(config *node.Config) {
		config.Clock, config.WithTimeout, config.Log = manual, all.attempts.withTimeout, all.log.logger(config.Log.Handler())
		for name, service := range all.services {
			config.Services[name] = reactions.Service{URL: "http://" + name + ".test", Transport: service}
		}
	})...)
	all.rig.Clock = manual
	all.deployer = &deployer{rig: all.rig, own: module, asWASM: !slices.Contains([]string{"", "0"}, os.Getenv(WASMVariable))}
	a := &App{shared: all, client: all.rig.Client, tenant: "test", caller: app.Caller{Role: app.Admin}}
	a.client.HTTP = &http.Client{Transport: rig.Transport{Handler: a.Handler()}}

	modules := []app.Module{s.first}
	for _, dir := range s.dirs {
		modules = append(modules, Build(tb, dir))
	}
	a.Deploy(modules...)
	tb.Cleanup(func() { checkFolds(all.rig, all.deployer.forced) })
	return a
}

// Tenant returns the same app, seen from another tenant.
func (a *App) Tenant(name string) *App {
	other := *a
	other.tenant = name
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
func (a *App) Handler() http.Handler { return a.life.guard(a.rig) }

// Client calls the app's HTTP API, for what this package has no shorthand for.
func (a *App) Client() *client.Client { return a.client }
