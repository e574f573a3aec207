// Package rig runs a real node inside a test: files in a temporary folder, a
// manual clock, and a client that calls the HTTP API without a socket.
package rig

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
)

// AdminToken is the token of every rig's client.
const AdminToken = "admin"

// Epoch is where every rig's clock starts: a Monday, at midnight.
var Epoch = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

// Rig is a node that a test can stop and start.
type Rig struct {
	TB     testing.TB
	Config node.Config
	Clock  *clock.Manual
	Client *client.Client
	Node   *node.Node
	// API describes the gateway of the next Start.
	API gateway.Config

	gateway atomic.Pointer[gateway.Gateway]
	log     Buffer
}

// Option changes a rig's node before it opens.
type Option func(*node.Config)

// Service stands handler in for an outside service.
func Service(name string, handler http.Handler) Option {
	return func(config *node.Config) {
		config.Services[name] = reactions.Service{URL: "http://" + name + ".test", Transport: Transport{handler}}
	}
}

// New starts a node with modules deployed. It stops when the test ends, and
// shows its log if the test failed.
func New(tb testing.TB, modules []app.Module, options ...Option) *Rig {
	tb.Helper()
	r := &Rig{TB: tb, Clock: clock.NewManual(Epoch)}
	r.Config = node.Config{
		Dir: tb.TempDir(), Limits: app.DefaultLimits(), Services: map[string]reactions.Service{},
		Hooks: map[string][]byte{}, Clock: r.Clock, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	for _, option := range options {
		option(&r.Config)
	}
	r.Client = &client.Client{URL: "http://localhost", Token: AdminToken, HTTP: &http.Client{Transport: Transport{r}}}
	tb.Cleanup(func() {
		r.Stop()
		if log := r.Log(); tb.Failed() && log != "" {
			tb.Logf("the server's log:\n%.20000s", log)
		}
	})
	r.Start()
	r.Deploy(modules...)
	return r
}

// ServeHTTP is the running node's API.
func (r *Rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.gateway.Load().ServeHTTP(w, request)
}

// Check ends the test if there is an error. It is for apptest, which must not
// link an assertion library into its users' tests. Our own tests use testify.
func (r *Rig) Check(err error) {
	r.TB.Helper()
	if err != nil {
		r.TB.Fatal(err)
	}
}

// Start opens the node, with what was last deployed.
func (r *Rig) Start() {
	r.TB.Helper()
	n, err := node.Open(context.Background(), r.Config)
	r.Check(err)
	r.Node = n
	r.API.Node, r.API.Admin = n, node.NewAdmin(n.Secret, AdminToken)
	api, err := gateway.New(r.API)
	r.Check(err)
	r.gateway.Store(api)
	n.Start()
}

// Stop interrupts running attempts and closes the node.
func (r *Rig) Stop() {
	if r.Node != nil {
		r.gateway.Load().Drain()
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		r.Node.Close(ctx)
		r.Node = nil
	}
}

// Restart is Stop and Start.
func (r *Rig) Restart() {
	r.TB.Helper()
	r.Stop()
	r.Start()
}

// Deploy deploys modules as new code, whatever they remove.
func (r *Rig) Deploy(modules ...app.Module) {
	r.TB.Helper()
	codes, err := r.Node.Deployer.Prepare(context.Background(), modules, nil)
	r.Check(err)
	_, err = r.Node.Deployer.Deploy(context.Background(), client.DeployOptions{Force: true}, codes...)
	r.Check(err)
	r.Config.Native = slices.DeleteFunc(slices.Clone(r.Node.Catalog().Modules), func(m *catalog.Module) bool {
		return !strings.HasPrefix(m.Hash, node.NativePrefix)
	})
}

// Settle returns when nothing is running or due. Work that waits for the clock stays.
func (r *Rig) Settle() {
	r.TB.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*r.Config.Limits.AttemptTime+time.Minute)
	defer cancel()
	if err := r.Node.Quiesce(ctx); err != nil {
		r.TB.Fatalf("the app did not become idle: %v", err)
	}
}

// Advance lets time pass, stopping at each moment when something is due until that has settled.
func (r *Rig) Advance(span time.Duration) {
	r.TB.Helper()
	for r.Settle(); span > 0; r.Settle() {
		step := r.Clock.UntilNext(span)
		r.Clock.Advance(step)
		span -= step
	}
}

// Log returns all that the node has logged.
func (r *Rig) Log() string { return r.log.String() }

// Buffer is text that goroutines write while a test reads it.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
