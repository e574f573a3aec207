// Package enginetest runs the fixture, as WASM, for the engine's tests.
package enginetest

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/shard"
)

// Path finds a folder of the checkout, wherever the test runs.
func Path(dir string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", dir)
}

// Fixture returns the fixture's WASM build.
func Fixture(tb testing.TB) app.Module {
	tb.Helper()
	return rig.WASM(tb, Path("internal/testkit/fixture/guest"))
}

// Watched is Fixture, but shows see each request first.
func Watched(tb testing.TB, see func(*app.Request)) app.Module {
	tb.Helper()
	return Watch(Fixture(tb), see)
}

// Watch is module, but shows see each request first.
func Watch(module app.Module, see func(*app.Request)) app.Module { return watched{module, see} }

type watched struct {
	app.Module
	see func(*app.Request)
}

func (w watched) Invoke(ctx context.Context, limit time.Duration, r *app.Request, host app.Host) (*app.Response, error) {
	w.see(r)
	return w.Module.Invoke(ctx, limit, r, host)
}

// World is a node with the fixture, seen from one tenant.
type World struct {
	*rig.Rig
	Tenant   string
	Provider *Provider
	// Caller makes the world's commands and operations.
	Caller *client.Client
	key    string
	hook   *commitHook
}

// New starts a world whose tenant is "acme".
func New(tb testing.TB, options ...rig.Option) *World {
	tb.Helper()
	return NewWith(tb, Fixture(tb), options...)
}

// NewWith is New with another module.
func NewWith(tb testing.TB, module app.Module, options ...rig.Option) *World {
	tb.Helper()
	w := &World{Tenant: "acme", Provider: &Provider{}, hook: &commitHook{}}
	w.Rig = rig.New(tb, []app.Module{module}, append([]rig.Option{
		rig.Service("provider", w.Provider),
		func(config *node.Config) {
			// A busy machine must not fail a handler that is merely waiting for a core.
			config.CacheDir, config.Limits.CommandTime = rig.CacheDir(tb), 20*time.Second
			config.Journal.Wrap = func(inner shard.Journal) shard.Journal { return hooked{inner, w.hook} }
		},
	}, options...)...)
	w.Caller = w.Client
	return w
}

// Limits changes a world's limits.
func Limits(change func(*app.Limits)) rig.Option {
	return func(config *node.Config) { change(&config.Limits) }
}

// In returns the world seen from another tenant.
func (w *World) In(tenant string) *World {
	other := *w
	other.Tenant = tenant
	return &other
}

// Keyed returns the world with key on its requests.
func (w *World) Keyed(key string) *World {
	other := *w
	other.key = key
	return &other
}

// As returns the world with a backend token for its tenant and the others.
func (w *World) As(subject string, others ...string) *World {
	w.TB.Helper()
	return w.with(client.TokenRequest{Subject: subject, Tenants: append(others, w.Tenant), TTL: "9999h"})
}

// AsUser returns the world with a user's token. claims is a JSON object, or empty.
func (w *World) AsUser(subject, claims string) *World {
	w.TB.Helper()
	return w.with(client.TokenRequest{Subject: subject, Tenants: []string{w.Tenant}, TTL: "9999h", Role: app.User, Claims: []byte(cmp.Or(claims, "{}"))})
}

// Anonymous returns the world without a token.
func (w *World) Anonymous() *World {
	other, caller := *w, *w.Client
	caller.Token, other.Caller = "", &caller
	return &other
}

func (w *World) with(request client.TokenRequest) *World {
	w.TB.Helper()
	token, err := w.Client.Mint(w.TB.Context(), request)
	require.NoError(w.TB, err)
	other := w.Anonymous()
	other.Caller.Token = token.Token
	return other
}

// JSON encodes value as a guest would.
func JSON[T any](value T) string {
	data, err := codec.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Request addresses a cell or, if id is empty, an operation.
func (w *World) Request(id, name, payload string) client.Request {
	r := client.Request{Tenant: w.Tenant, ID: id, Name: name, Payload: []byte(payload), Key: w.key}
	if id != "" {
		r.Aggregate = "cell"
	}
	return r
}

// Try runs a command, or an operation if id is empty.
func (w *World) Try(id, name, payload string) (client.Reply, error) {
	return w.Caller.Run(w.TB.Context(), w.Request(id, name, payload))
}

// Run is Try for a request that must succeed.
func (w *World) Run(id, name, payload string) client.Reply {
	w.TB.Helper()
	reply, err := w.Try(id, name, payload)
	require.NoError(w.TB, err)
	return reply
}

// Add adds n to a cell.
func (w *World) Add(id string, n int64) client.Reply {
	w.TB.Helper()
	return w.Run(id, "add", N(n))
}

// AddMany adds 1 to a cell count times, in one batch.
func (w *World) AddMany(id string, count int) {
	w.TB.Helper()
	w.HTTP("POST", "batch", strings.Repeat(`{"aggregate":"cell","id":`+JSON(id)+`,"command":"add","payload":{"n":1}}`+"\n", count))
}

// Script has the policy "script" follow steps for an event on a cell.
func (w *World) Script(id string, steps ...fixture.Step) {
	w.TB.Helper()
	w.Run(id, "script", Steps(steps...))
}

// Operate has an operation follow steps, and returns what they gave.
func (w *World) Operate(name string, steps ...fixture.Step) ([]string, error) {
	reply, err := w.Try("", name, Steps(steps...))
	if err != nil {
		return nil, err
	}
	return codec.Unmarshal[[]string](reply.Result)
}

// Cell reads a cell, which is zero if it has no events.
func (w *World) Cell(id string) fixture.Cell {
	w.TB.Helper()
	state, err := w.Client.State(w.TB.Context(), w.Tenant, "cell", id)
	if app.CodeOf(err) != app.NotFound {
		require.NoError(w.TB, err)
	}
	cell, err := codec.Unmarshal[fixture.Cell](state.State)
	require.NoError(w.TB, err)
	return cell
}

// Totals checks the totals of cells.
func (w *World) Totals(want map[string]int64) {
	w.TB.Helper()
	got := map[string]int64{}
	for id := range want {
		got[id] = w.Cell(id).Total
	}
	require.Equal(w.TB, want, got, "the totals in "+w.Tenant)
}

// Events returns all of the tenant's events.
func (w *World) Events() []client.Event {
	w.TB.Helper()
	events, err := client.Collect(w.Client.Events(w.TB.Context(), w.Tenant, client.EventFilter{}))
	require.NoError(w.TB, err)
	return events
}

// Letters returns the tenant's open letters.
func (w *World) Letters() []client.Letter {
	w.TB.Helper()
	letters, err := client.Collect(w.Client.Letters(w.TB.Context(), w.Tenant, "", client.LetterFilter{}))
	require.NoError(w.TB, err)
	return letters
}

// Letter returns the tenant's only open letter, whole.
func (w *World) Letter() client.Letter {
	w.TB.Helper()
	letters := w.Letters()
	require.Len(w.TB, letters, 1)
	letter, err := w.Client.Letter(w.TB.Context(), w.Tenant, letters[0].ID)
	require.NoError(w.TB, err)
	return letter
}

// Retry retries a letter and settles.
func (w *World) Retry(letter client.Letter) {
	w.TB.Helper()
	_, err := w.Client.RetryLetter(w.TB.Context(), w.Tenant, letter.ID, false)
	require.NoError(w.TB, err)
	w.Settle()
}

// Retries returns the tenant's failing work.
func (w *World) Retries() []client.Retry {
	w.TB.Helper()
	retries, err := client.Collect(w.Client.Retries(w.TB.Context(), w.Tenant))
	require.NoError(w.TB, err)
	return retries
}

// Status sums up the tenant.
func (w *World) Status() client.Status {
	w.TB.Helper()
	status, err := w.Client.Status(w.TB.Context(), w.Tenant)
	require.NoError(w.TB, err)
	return status
}

// File is the path of the tenant's file.
func (w *World) File() string { return filepath.Join(w.Config.Dir, "tenants", w.Tenant+".db") }

// Alter runs SQL on the tenant's file, which must be closed.
func (w *World) Alter(script string) {
	db, err := sql.Open("sqlite", w.File())
	require.NoError(w.TB, err)
	_, err = db.ExecContext(context.Background(), script)
	require.NoError(w.TB, errors.Join(err, db.Close()))
}

// Backup backs the tenant up, and returns what restores it.
func (w *World) Backup() (restore func()) {
	w.TB.Helper()
	var saved bytes.Buffer
	require.NoError(w.TB, w.Client.Backup(w.TB.Context(), w.Tenant, &saved))
	return func() {
		w.TB.Helper()
		_, err := w.Client.RestoreWith(w.TB.Context(), w.Tenant, bytes.NewReader(saved.Bytes()), client.RestoreOptions{Replace: true, Alone: true})
		require.NoError(w.TB, err)
	}
}

// Response is an HTTP response with its body read.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// HTTP makes a raw request with the Caller's token. A path that does not start
// with "/" is below the tenant's. headers holds names and values in turn.
func (w *World) HTTP(method, path, body string, headers ...string) Response {
	w.TB.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/v1/tenants/" + w.Tenant + "/" + path
	}
	request, err := http.NewRequestWithContext(w.TB.Context(), method, w.Client.URL+path, strings.NewReader(body))
	require.NoError(w.TB, err)
	request.Header.Set("Authorization", "Bearer "+w.Caller.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := w.Client.HTTP.Do(request)
	require.NoError(w.TB, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(w.TB, err)
	return Response{response.StatusCode, response.Header, string(text)}
}

// BeforeCommit has hook see each turn's batches, in any tenant. An error from it
// fails the commit. Nil removes the hook.
func (w *World) BeforeCommit(hook func(batches []*store.Batch) error) { w.hook.Store(&hook) }

type commitHook = atomic.Pointer[func([]*store.Batch) error]

type hooked struct {
	shard.Journal
	hook *commitHook
}

func (j hooked) Append(tenant string, db *store.Store, commit store.Commit) (store.Place, error) {
	if hook := j.hook.Load(); hook != nil && *hook != nil {
		batches, err := commit.Batches()
		if err == nil {
			err = (*hook)(batches)
		}
		if err != nil {
			return store.Place{}, err
		}
	}
	return j.Journal.Append(tenant, db, commit)
}

// Fails checks an error's code, and parts of its message.
func Fails(tb testing.TB, err error, code app.Code, parts ...string) {
	tb.Helper()
	require.Error(tb, err, "want the code %s", code)
	require.Equal(tb, code, app.CodeOf(err), "the code of: %v", err)
	for _, part := range parts {
		require.ErrorContains(tb, err, part)
	}
}

// The arguments of require.Eventually, for what gives no signal, such as a
// shard's sleep. A condition that calls a World or another helper that can fail
// needs EventuallyWithT, which notices that its goroutine has ended.
const (
	Patience = time.Minute
	Tick     = 2 * time.Millisecond
)

// Exists reports whether the tenant does.
func (w *World) Exists() bool {
	w.TB.Helper()
	exists, err := w.Node.Shards.Exists(w.Tenant)
	require.NoError(w.TB, err)
	return exists
}
