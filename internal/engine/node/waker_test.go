package node_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/simulation/disk"
)

func onFaultyDisk(t *testing.T, options ...rig.Option) (w *World, storage *disk.Disk) {
	t.Helper()
	w = New(t, append(options, func(config *node.Config) {
		var err error
		storage, err = disk.Mount(config.Dir, 0)
		require.NoError(t, err)
		t.Cleanup(storage.Unmount)
	})...)
	return w, storage
}

// The index marks a tenant as awake before it is woken. The disk fails from each call of that waking on, in turn.
func TestATenantIsWokenOnceStorageIsBack(t *testing.T) {
	w, storage := onFaultyDisk(t)
	for calls := range 24 {
		id := fmt.Sprint("after-", calls)
		_, err := w.Client.Schedule(t.Context(), w.Request(id, "add", N(1)), client.When{Delay: time.Minute})
		require.NoError(t, err)
		w.Restart()
		w.Settle()

		storage.Arm(disk.Fault{Trouble: disk.Errors, On: disk.Writes | disk.Syncs | disk.Names, After: calls, Lasts: 1 << 20})
		w.Clock.Advance(time.Minute)
		// Work that has begun cannot settle on this disk.
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_ = w.Node.Quiesce(ctx)
		cancel()
		storage.Mend()
		_ = w.Node.Quiesce(t.Context()) // which may still meet a turn that failed before

		w.Advance(time.Hour)
		// Reading wakes the tenant too, but a timer that waited for that gets the present time.
		w.Clock.Advance(time.Second)
		w.Totals(map[string]int64{id: 1})
		events := w.Events()
		require.Less(t, events[len(events)-1].Time.UnixMicro(), w.Clock.Now(), id+": the timer ran unasked")
	}
}

func TestATenantThatFailedToFallAsleepIsWokenAfterACrash(t *testing.T) {
	w, storage := onFaultyDisk(t, Limits(func(l *app.Limits) { l.IdleTime = 200 * time.Millisecond }))
	w.Script("first")
	w.Settle()
	require.NoError(t, w.Node.Engine.Wake(w.Tenant))
	// The commit that takes the tenant off the index fails, but is in the log.
	storage.Arm(disk.Fault{Trouble: disk.Errors, On: disk.Syncs, Lasts: 1})
	require.Eventually(t, func() bool { return storage.Counts().Errors == 1 }, Patience, Tick, "the sync has failed")

	_, err := w.Client.Schedule(t.Context(), w.Request("later", "add", N(1)), client.When{Delay: time.Minute})
	require.NoError(t, err)
	storage.Halt()
	w.Stop()
	require.NoError(t, storage.Resume())
	w.Start()

	w.Advance(time.Hour)
	require.Equal(t, []string{w.Tenant}, w.Node.Shards.Awake(), "the awake tenants")
}
