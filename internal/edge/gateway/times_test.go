package gateway_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestATimeLimitEndsWorkNeitherEarlyNorLongAfter(t *testing.T) {
	slow.Test(t)
	const limit = 300 * time.Millisecond
	tally := rig.WASM(t, Path("internal/engine/readmodel/testdata/tally"))
	for name, c := range map[string]struct {
		set func(*app.Limits)
		run func(*World) Response
	}{
		"command": {func(l *app.Limits) { l.CommandTime = limit }, func(w *World) Response {
			return w.HTTP("POST", "aggregates/cell/a/misbehave", `{"how":"spin"}`)
		}},
		"attempt": {func(l *app.Limits) { l.AttemptTime = limit }, func(w *World) Response {
			return w.HTTP("POST", "operations/single", Steps(Do("spin")))
		}},
		"query": {func(l *app.Limits) { l.QueryTime = limit }, func(w *World) Response {
			w.Deploy(tally)
			w.Add("a", 1)
			return w.HTTP("GET", "queries/runaway", "")
		}},
	} {
		w, began := New(t, Limits(c.set)), time.Now()
		response := c.run(w)
		took := time.Since(began)
		assert.GreaterOrEqual(t, took, limit, name)
		assert.LessOrEqual(t, took, 20*time.Second, name)
		require.Contains(t, response.Body, "300ms")
	}
}

func TestATenantStaysAwakeForItsIdleTime(t *testing.T) {
	const idle = 300 * time.Millisecond
	w := NewWith(t, fixture.Module, Limits(func(l *app.Limits) { l.IdleTime = idle }))
	w.Add("a", 1)
	time.Sleep(idle / 2)
	lastUsed := time.Now()
	w.Add("a", 1)
	require.Eventually(t, func() bool { return len(w.Node.Shards.Awake()) == 0 }, Patience, Tick, "it sleeps")
	assert.GreaterOrEqual(t, time.Since(lastUsed), idle)
}

func TestAClaimHoldsToTheLastMomentOfItsLease(t *testing.T) {
	w := NewWith(t, fixture.Module)
	hang := w.Provider.Hang("slow")
	w.Script("s", Fetch("slow"), Add("a", 1))
	hang.Await(t, 1)
	w.Clock.Advance(2*w.Config.Limits.AttemptTime - time.Millisecond)
	hang.Release()
	w.Settle()
	w.Totals(map[string]int64{"a": 1})
	require.Len(t, w.Provider.Visits("slow"), 1, "runs")
}
