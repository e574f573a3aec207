package shard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/shard"
)

func call(w *World, id, name, payload string, key *string) *shard.Call {
	target := app.Target{Tenant: w.Tenant, Aggregate: "cell", ID: id, Name: name}
	return node.ClientCall(w.Node.Catalog(), app.Message{Target: target, Payload: []byte(payload)}, app.Cause{Caller: app.Caller{Role: app.Admin}}, key)
}

func execute(w *World, calls ...*shard.Call) []shard.Result {
	return w.Node.Shards.Execute(shard.FirstEra, w.Tenant, shard.Writer, shard.Sequence{Calls: calls})
}

// mixedCalls has rejections, bad payloads, repeated keys, expected versions and growing states.
func mixedCalls(w *World, seed uint64) (calls []*shard.Call) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range 300 {
		var key *string
		if random.IntN(3) == 0 {
			key = new(fmt.Sprint(random.IntN(8)))
		}
		id := fmt.Sprint(random.IntN(1 + int(seed)))
		next := call(w, id, "add", N(random.Int64N(25)-10), key)
		switch random.IntN(12) {
		case 0:
			next = call(w, id, "fill", `{"events":2,"bytes":20}`, key)
		case 1:
			next.Expected = &shard.Expectation{Version: random.Int64N(4), Era: shard.Any}
		}
		calls = append(calls, next)
	}
	return calls
}

func TestALongSequenceEndsAsItsCommandsWouldOneByOne(t *testing.T) {
	w := New(t)
	for _, seed := range []uint64{0, 1, 5, 20, 100} {
		together, apart := w.In(fmt.Sprint("together", seed)), w.In(fmt.Sprint("apart", seed))
		got := execute(together, mixedCalls(together, seed)...)
		for i, each := range mixedCalls(apart, seed) {
			require.Equal(t, describe(execute(apart, each)[0]), describe(got[i]), fmt.Sprint("call ", i, " of seed ", seed))
		}
		require.Equal(t, apart.Cell("0"), together.Cell("0"), "the state")
	}
}

func describe(r shard.Result) string {
	return fmt.Sprintf("%s %v %v", r.Reply.JSON(), r.Replayed, r.Err)
}

// interrupted runs 200 calls, and has intrude come while the first is decided.
func interrupted(t *testing.T, each func(*World) *shard.Call, intrude func(*World)) (*World, []shard.Result) {
	t.Helper()
	var w *World
	var intruder sync.WaitGroup
	var decided atomic.Int64
	w = NewWith(t, Watched(t, func(r *app.Request) {
		if r.Target.ID == "a" && decided.Add(1) == 1 {
			intruder.Go(func() { intrude(w) })
			time.Sleep(50 * time.Millisecond) // which ends the turn
		}
	}))
	w.Add("other", 1)
	var calls []*shard.Call
	for range 200 {
		calls = append(calls, each(w))
	}
	defer intruder.Wait()
	return w, execute(w, calls...)
}

func TestACommandDecidedEarlyIsDecidedAgainIfItsStreamMoved(t *testing.T) {
	w, results := interrupted(t,
		func(w *World) *shard.Call { return call(w, "a", "add", N(1), nil) },
		func(w *World) { execute(w, call(w, "a", "add", N(1000), nil)) })
	require.Equal(t, int64(201), results[199].Reply.Version)
	require.Equal(t, "1200", string(results[199].Reply.Value))
	w.Totals(map[string]int64{"a": 1200})
}

func TestACommandDecidedEarlyGetsTheTimeOfItsTurn(t *testing.T) {
	for name, payload := range map[string]string{"stamp": "", "add": N(1)} {
		var seen int64
		w, _ := interrupted(t,
			func(w *World) *shard.Call { return call(w, "a", name, payload, nil) },
			func(w *World) {
				w.Clock.Advance(time.Hour)
				seen = w.Status().Position
			})
		events := w.Events()
		require.Len(t, events, 201, "the events")
		for _, event := range events[seen:] {
			require.Equal(t, time.Hour, event.Time.Sub(rig.Epoch), "the time")
			if name == "stamp" {
				require.Equal(t, JSON(fixture.Stamped{At: event.Time}), string(event.Payload), "the stamp")
			}
		}
	}
}

func TestARepeatedSequenceLooksUpEachKeyAboutOnce(t *testing.T) {
	const count = 1000
	var lookups atomic.Int64
	w := New(t, func(config *node.Config) { config.Clock = counting{config.Clock, &lookups} })
	for range 2 {
		var calls []*shard.Call
		for i := range count {
			calls = append(calls, call(w, "a", "add", N(1), new(fmt.Sprint(i))))
		}
		lookups.Store(0)
		execute(w, calls...)
	}
	n := lookups.Load()
	require.GreaterOrEqual(t, n, int64(count))
	require.LessOrEqual(t, n, int64(count*3/2))
	w.Totals(map[string]int64{"a": count})
}

// counting counts the readings of the steady clock, of which a key's lookup takes one.
type counting struct {
	clock.Clock
	readings *atomic.Int64
}

func (c counting) Steady() int64 {
	c.readings.Add(1)
	return c.Clock.Steady()
}

func TestOthersGoFirstAfterASlowGuessThatFailedWhichIsNotLogged(t *testing.T) {
	var w *World
	var order []string
	var mu sync.Mutex
	var neighbour sync.WaitGroup
	w = NewWith(t, Watched(t, func(r *app.Request) {
		mu.Lock()
		order = append(order, r.Target.ID)
		first := slices.Index(order, "bad") == len(order)-1
		mu.Unlock()
		if first {
			neighbour.Go(func() { w.Add("neighbour", 1) })
			time.Sleep(200 * time.Millisecond)
		}
	}))
	w.Add("other", 1)
	calls := []*shard.Call{call(w, "bad", "misbehave", `{"how":"panic"}`, nil)}
	for range 40 {
		calls = append(calls, call(w, "a", "add", N(1), nil))
	}
	execute(w, calls...)
	neighbour.Wait()
	require.Contains(t, strings.Join(order, " "), "other bad neighbour bad")
	require.Equal(t, 1, strings.Count(w.Log(), "handler failed"), "the failures in the log")
}

func TestASequencePostponesWhatFollowsItsLimitOnReplies(t *testing.T) {
	w := New(t)
	for _, n := range []int64{0, 1} { // without the tenant, and with it
		var calls []*shard.Call
		for range 50 {
			calls = append(calls, call(w, "a", "add", N(n), nil))
		}
		results := w.Node.Shards.Execute(shard.FirstEra, w.Tenant, shard.Writer, shard.Sequence{Calls: calls, MaxReplyBytes: 60})
		require.Len(t, results, 2)
		require.False(t, results[1].Reply.Empty())
		w.Totals(map[string]int64{"a": 2 * n})
	}
}

func TestALongSequenceIsDecidedWhileItsActorSyncs(t *testing.T) {
	var decided atomic.Int64
	w := NewWith(t, Watched(t, func(r *app.Request) {
		if r.Target.ID == "a" {
			decided.Add(1)
			time.Sleep(5 * time.Millisecond) // so that each turn stores one
		}
	}))
	w.Add("other", 1)
	var calls []*shard.Call
	for range 40 {
		calls = append(calls, call(w, "a", "add", N(1), nil))
	}
	var ahead atomic.Bool
	w.BeforeCommit(func([]*store.Batch) error {
		if before := decided.Load(); !ahead.Load() {
			time.Sleep(20 * time.Millisecond)
			ahead.Store(decided.Load() > before)
		}
		return nil
	})
	execute(w, calls...)
	require.True(t, ahead.Load(), "decided during a commit")
	require.Equal(t, int64(40), decided.Load(), "decisions")
}
