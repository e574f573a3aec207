package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/server"
)

// live is a server in this process, on a real socket and the real clock.
type live struct {
	*client.Client
	t       *testing.T
	config  server.Config
	address string
	log     rig.Buffer
}

func serveLive(t *testing.T, change func(*server.Config)) *live {
	t.Helper()
	l := &live{t: t, config: server.DefaultConfig()}
	c := &l.config
	c.DataDir, c.CacheDir, c.Address, c.AdminToken = t.TempDir(), rig.CacheDir(t), "127.0.0.1:0", rig.AdminToken
	c.Log = slog.New(slog.NewTextHandler(&l.log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	// A busy machine must not fail a handler that is merely waiting for a core.
	c.Limits.CommandTime, c.Limits.QueryTime = 20*time.Second, 20*time.Second
	change(c)
	s, err := server.Open(t.Context(), *c)
	require.NoError(t, err)
	listener, err := c.Listen(t.Context())
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	ended := make(chan error)
	go func() { ended <- s.Serve(ctx, listener) }()
	t.Cleanup(func() {
		l.HTTP.CloseIdleConnections()
		stop()
		assert.NoError(t, <-ended, "how the server ended")
		if t.Failed() {
			t.Logf("the server's log:\n%.5000s", l.log.String())
		}
	})
	l.address = listener.Addr().String()
	l.Client = client.New("http://"+l.address, rig.AdminToken)
	l.Patience = 0 // a repetition would hide a failure
	return l
}

// run runs a command on the tenant's cell "a".
func (l *live) run(tenant, command, payload string) (client.Reply, error) {
	target := app.Target{Tenant: tenant, Aggregate: "cell", ID: "a", Name: command}
	return l.Run(l.t.Context(), client.Request{Target: target, Payload: []byte(payload)})
}

// wals lists the tenants' logs, which exist just while a tenant's file is open.
func (l *live) wals() []string {
	paths, _ := filepath.Glob(filepath.Join(l.config.DataDir, "tenants", "*-wal"))
	return paths
}

const mib = 1 << 20

// usage is what this process holds.
type usage struct {
	goroutines, descriptors int
	// residentBytes also covers SQLite, guests and their code. It is 0 except on Linux.
	heapBytes, residentBytes int64
}

func measure() usage {
	runtime.GC() // twice with the next line, which empties pools
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	descriptors, _ := os.ReadDir("/dev/fd")
	pages, _ := os.ReadFile("/proc/self/statm")
	var mapped, resident int64
	_, _ = fmt.Sscan(string(pages), &mapped, &resident)
	return usage{runtime.NumGoroutine(), len(descriptors), int64(stats.HeapAlloc), resident * int64(os.Getpagesize())}
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %.1f MiB of heap, %.1f MiB resident",
		u.goroutines, u.descriptors, float64(u.heapBytes)/mib, float64(u.residentBytes)/mib)
}

// awaitReturn waits until the process holds no more than before, give or take so much memory.
func (l *live) awaitReturn(before usage, heapSlack, residentSlack int64) usage {
	l.t.Helper()
	// require.Eventually would add its own goroutine to those that are counted.
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		l.HTTP.CloseIdleConnections()
		now := measure()
		if now.goroutines <= before.goroutines && now.descriptors <= before.descriptors &&
			now.heapBytes <= before.heapBytes+heapSlack && now.residentBytes <= before.residentBytes+residentSlack {
			return now
		}
		if time.Now().After(deadline) {
			stacks := make([]byte, 16<<10)
			require.FailNow(l.t, "the process holds more than before", "it held %v, and now holds %v\n%s", before, now, stacks[:runtime.Stack(stacks, true)])
		}
	}
}

func (l *live) holdsAtMost(before usage, moreHeapBytes int64) {
	l.t.Helper()
	now := measure()
	require.LessOrEqual(l.t, now.heapBytes, before.heapBytes+moreHeapBytes, "the process held %v, and now holds %v", before, now)
}
