package shard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

var drowsy = Limits(func(l *app.Limits) { l.IdleTime = 10 * time.Millisecond })

func awaitSleep(w *World) {
	w.TB.Helper()
	require.Eventually(w.TB, func() bool { return len(w.Node.Shards.Awake()) == 0 }, Patience, Tick, "all shards sleep")
}

// openFiles counts by logs, which exist just while a tenant's file is open.
func openFiles(w *World) int {
	logs, _ := filepath.Glob(filepath.Join(w.Config.Dir, "tenants", "*-wal"))
	return len(logs)
}

func TestIdleShardsHoldNothing(t *testing.T) {
	w := New(t, drowsy)
	goroutines := runtime.NumGoroutine()
	for i := range 20 {
		w.In(fmt.Sprint("t", i)).Add("a", 1)
	}
	awaitSleep(w)
	require.Zero(t, openFiles(w), "open files")
	// The condition runs in a goroutine of its own.
	require.Eventually(t, func() bool { return runtime.NumGoroutine()-1 <= goroutines }, Patience, Tick, "the goroutines are gone")
	w.In("t7").Totals(map[string]int64{"a": 1})
}

func TestOpenFilesAreCappedEvenWhileAttemptsWait(t *testing.T) {
	const tenants = 12
	w := New(t, Limits(func(l *app.Limits) { l.OpenShards = 2 }))
	hang := w.Provider.Hang("slow")
	var clients sync.WaitGroup
	for i := range tenants {
		clients.Go(func() { w.In(fmt.Sprint("t", i)).Script("s", Add("a", 1), Fetch("slow"), Add("a", 1)) })
	}
	clients.Wait()
	hang.Await(t, tenants)
	require.Eventually(t, func() bool { return openFiles(w) <= 2 }, Patience, Tick, "two files are open")
	hang.Release()
	w.Settle()
	for i := range tenants {
		w.In(fmt.Sprint("t", i)).Totals(map[string]int64{"a": 2})
	}
	require.Len(t, w.Provider.Visits("slow"), tenants, "runs")
}

func TestPendingWorkWakesAShardWithoutTraffic(t *testing.T) {
	for name, interrupt := range map[string]func(*World){
		"asleep":    awaitSleep,
		"restarted": func(w *World) { w.Restart() },
		"without its index": func(w *World) {
			w.Stop()
			require.NoError(t, os.Remove(filepath.Join(w.Config.Dir, "node.db")))
			w.Config.Journal.AcceptLoss = true
			w.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t, drowsy)
			hang := w.Provider.Hang("later")
			w.Run("s", "defer", Steps(Fetch("later")))
			interrupt(w)
			awaitSleep(w)
			w.Clock.Advance(time.Hour)
			hang.Await(t, 1)
		})
	}
}

func TestReadingOrFailingCreatesNoTenant(t *testing.T) {
	w := New(t)
	for _, path := range []string{"/v1/tenants/acme", "aggregates/cell/a", "events", "letters", "timers", "processes"} {
		require.Equal(t, 404, w.HTTP("GET", path, "").Status, "GET "+path)
	}
	for payload, status := range map[string]int{N(-1): 409, N(13): 400, N(0): 200, "{": 400} {
		require.Equal(t, status, w.HTTP("POST", "aggregates/cell/a/add", payload).Status, "adding "+payload)
	}
	require.Equal(t, 400, w.HTTP("POST", "aggregates/cell/a/add?delay=1h", N(13)).Status, "a bad timer")
	require.Contains(t, w.HTTP("POST", "batch", strings.Repeat("nonsense\n", 3)).Body, `"line":3`)
	tenants, err := client.Collect(w.Client.Tenants(t.Context()))
	require.NoError(t, err)
	require.Empty(t, tenants, "tenants")
	awaitSleep(w)
}
