package reactions_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

// as turns a dispatch into another kind of step, for tenant.
func as(do, tenant string, step fixture.Step) fixture.Step {
	step.Do, step.Tenant = do, sdk.Tenant(tenant)
	return step
}

func after(delay time.Duration, step fixture.Step) fixture.Step {
	step.Do, step.Delay = "schedule", delay
	return step
}

func streams(events []client.Event) (ids []string) {
	for _, event := range events {
		ids = append(ids, event.AggregateID)
	}
	return ids
}

func numbers(visits []fixture.Visit) (all []int) {
	for _, visit := range visits {
		all = append(all, visit.Number)
	}
	return all
}

func keys(visits []fixture.Visit) (distinct []string) {
	for _, visit := range visits {
		distinct = append(distinct, visit.Key)
	}
	return slices.Compact(distinct)
}

func TestAClaimIsStoredBeforeItsHandlerRunsAndNoSecondRunStarts(t *testing.T) {
	slow.Test(t)
	w := New(t)
	var claimed atomic.Bool
	w.BeforeCommit(func(batches []*store.Batch) error {
		for _, batch := range batches {
			if slices.ContainsFunc(batch.Tasks, func(task *store.Task) bool { return task.State == store.Claimed }) {
				time.Sleep(30 * time.Millisecond)
				claimed.Store(len(w.Provider.Order()) == 0)
			}
		}
		return nil
	})
	hang := w.Provider.Hang("slow")
	w.Script("s", Fetch("slow"))
	hang.Await(t, 1)
	require.True(t, claimed.Load(), "the claim came first")

	// Neither time within the lease nor reopening the file starts another run.
	w.Clock.Advance(59 * time.Second)
	w.BeforeCommit(func([]*store.Batch) error { return errors.New("I/O error") })
	_, _ = w.Try("a", "add", N(1))
	w.BeforeCommit(nil)
	w.Add("a", 1)
	hang.Release()
	w.Settle()
	require.Len(t, w.Provider.Visits("slow"), 1, "runs")
}

func TestAnAttemptStoresAllItsWritesInOrderOrNone(t *testing.T) {
	writes := []fixture.Step{Add("b", 1), Add("a", 1), Add("b", 1), after(time.Hour, Add("c", 1)), as("send", "", Add("d", 1))}
	for _, ending := range []string{"fail", "panic", "exit", "spin", "sleep", "terminal"} {
		w := New(t, Limits(func(l *app.Limits) { l.AttemptTime = 300 * time.Millisecond }))
		w.Script("s", append(writes, Do(ending))...)
		w.Settle()
		status := w.Status()
		require.Equal(t, []int64{1, 0, 1}, []int64{status.Position, status.Timers, status.Failing + status.Letters}, ending+": position, timers and failures")
	}
	w := New(t)
	w.Script("s", writes...)
	w.Settle()
	require.Equal(t, []string{"s", "b", "a", "b", "d"}, streams(w.Events()), "the streams of the events")
	require.Equal(t, client.Status{Position: 5, Timers: 1}, w.Status())
}

func TestAHangingProviderHoldsUpNoCommand(t *testing.T) {
	w := New(t)
	hang := w.Provider.Hang("slow")
	w.Script("a", Add("a", 100), Fetch("slow"))
	hang.Await(t, 1)
	for i := range 20 {
		require.Equal(t, fmt.Sprint(i+1), string(w.Add("a", 1).Result), "the total, without what is staged")
	}
	hang.Release()
	w.Settle()
	w.Totals(map[string]int64{"a": 120})
}

func TestADispatchAnswersAtOnceAndLaterOnesSeeIt(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	w.Script("s", Add("a", 2), Add("a", 3), Ignoring(Add("a", -7)), Add("a", -6), Fetch("report"))
	w.Settle()
	require.Equal(t, []string{"2 [Added]3", "3 [Added]6", "error: rejected: Negative", "4 [Added]0"}, w.Provider.Visits("report")[0].Answers, "the answers")
}

func TestAFailedDispatchFailsTheAttemptEvenIfIgnored(t *testing.T) {
	for cause, step := range map[string]fixture.Step{
		"the fixture panicked": Dispatch("a", "misbehave", `{"how":"panic"}`),
		"unlucky":              Add("a", 13),
		"unknown field":        Dispatch("a", "add", `{"m":1}`),
		"no command":           Dispatch("a", "nope", ""),
	} {
		w := New(t)
		w.Script("s", Add("b", 1), Ignoring(step), Ignoring(Fetch("after")))
		w.Settle()
		require.Contains(t, fmt.Sprint(w.Retries(), w.Letters()), cause)
		require.Equal(t, []int{1, 0}, []int{len(w.Events()), len(w.Provider.Order())}, "events and outside calls")
	}
}

func TestAnOutsideCallWaitsForWhatTheAttemptHasRead(t *testing.T) {
	// No write to the cell ever commits, but attempts often read one first.
	w := New(t)
	w.Add("a", 1)
	var poison atomic.Int64
	w.BeforeCommit(func(batches []*store.Batch) error {
		time.Sleep(2 * time.Millisecond)
		for _, batch := range batches {
			if len(batch.Events) > 0 && batch.Events[0].AggregateID == "a" {
				poison.Add(1)
				return errors.New("I/O error")
			}
		}
		return nil
	})
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 50 {
				_, _ = w.Operate("single", Do("nap"), Add("a", 0), Fetch("report"))
			}
		})
		clients.Go(func() {
			for range 50 {
				_, _ = w.Operate("single", Add("a", 99))
			}
		})
	}
	clients.Wait()
	require.NotZero(t, poison.Load(), "no commit failed")
	for _, visit := range w.Provider.Visits("report") {
		require.Equal(t, "1 []1", visit.Answers[1], "what the provider was told")
	}
}

func TestAMovedStreamRerunsTheHandlerAndCountsNoAttempt(t *testing.T) {
	for name, load := range map[string]fixture.Step{"written": Add("a", 10), "only read": Add("a", 0), "rejected": Ignoring(Add("a", -5))} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			hang := w.Provider.Hang("slow")
			w.Script("s", load, Fetch("slow"), Add("done", 1))
			// Each run takes most of a lease, which must therefore be renewed.
			for range 2 {
				hang.Await(t, 1)
				w.Add("a", 1)
				w.Clock.Advance(50 * time.Second)
				hang.Pass()
			}
			hang.Release()
			w.Settle()
			visits := w.Provider.Visits("slow")
			require.Equal(t, "[1 1 1] 1", fmt.Sprint(numbers(visits), len(keys(visits))), "attempts and keys")
			w.Totals(map[string]int64{"done": 1})
		})
	}
}

func TestConflictsThatKeepComingBackOffAndShowAsStuck(t *testing.T) {
	w := New(t)
	hang := w.Provider.Hang("slow")
	w.Script("s", Add("a", 100), Fetch("slow"))
	for range 4 {
		hang.Await(t, 1)
		w.Add("a", 1)
		hang.Pass()
	}
	w.Settle()
	retry := w.Retries()[0]
	require.Equal(t, "1 true 0", fmt.Sprint(w.Status().Stuck, retry.Stuck, retry.Attempts), "stuck")
	hang.Release()
	w.Advance(time.Second)
	w.Totals(map[string]int64{"a": 104})
	require.Zero(t, w.Status().Stuck, "stuck afterwards")
}

func TestALapsedClaimIsTakenOverAndItsHolderStoresNothing(t *testing.T) {
	w := New(t)
	hang := w.Provider.Hang("slow")
	w.Script("s", Fetch("slow"), Add("a", 1))
	hang.Await(t, 1)
	w.Clock.Step(100 * time.Hour)
	require.Zero(t, w.Status().Failing, "failures after a step of the wall clock")

	w.Clock.Advance(time.Minute)
	require.Contains(t, w.Retries()[0].Error, "lease")
	w.Clock.Advance(time.Second)
	hang.Await(t, 1)
	hang.Pass()
	hang.Pass()
	w.Settle()
	w.Stop() // which waits for the first run too
	w.Start()
	w.Totals(map[string]int64{"a": 1})
	require.Equal(t, []int{1, 2}, numbers(w.Provider.Visits("slow")), "attempts")
}

// stream keeps a cell busy until the returned function is called, which counts its commands.
func stream(w *World, id string) (stop func() int64) {
	var count atomic.Int64
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for !stopped.Load() {
				w.Clock.Step(time.Microsecond)
				w.Add(id, 1)
				count.Add(1)
			}
		})
	}
	return func() int64 {
		stopped.Store(true)
		clients.Wait()
		return count.Load()
	}
}

func scripts(w *World, count int, steps func(i int) []fixture.Step) {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"aggregate":"cell","id":"s%d","command":"script","payload":%s}`+"\n", i, Steps(steps(i)...))
	}
	w.HTTP("POST", "batch", lines.String())
}

func TestAttemptsOnOneBusyStreamAllSettle(t *testing.T) {
	const transfers = 1000
	var runs atomic.Int64
	w := NewWith(t, Watched(t, func(r *app.Request) {
		if r.Kind == app.React {
			runs.Add(1)
		}
	}))
	stop := stream(w, "hot")
	scripts(w, transfers, func(int) []fixture.Step { return []fixture.Step{Add("hot", 1)} })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		w.Clock.Step(time.Millisecond)
		assert.Zero(c, w.Status().Pending)
	}, Patience, Tick, "all have settled")
	w.Totals(map[string]int64{"hot": transfers + stop()})
	require.Empty(t, w.Letters())
	require.Less(t, runs.Load(), int64(2*transfers))
}

func TestAttemptsThatTakeStreamsInOppositeOrdersAllSettle(t *testing.T) {
	w := New(t)
	scripts(w, 200, func(i int) []fixture.Step { return []fixture.Step{Add(fmt.Sprint(i%3), 1), Add(fmt.Sprint(i/3%3), 1)} })
	w.Advance(time.Hour)
	require.Equal(t, int64(400), w.Cell("0").Total+w.Cell("1").Total+w.Cell("2").Total, "the sum")
}

func TestADispatchedCommandReadsItsEventsTimeUnderTraffic(t *testing.T) {
	w := New(t)
	stop := stream(w, "noise")
	told := map[string]string{}
	for i := range 20 {
		answers, err := w.Operate("retrying", Dispatch("quiet", "stamp", ""), Do("nap"), Dispatch(fmt.Sprint(i), "stamp_and_tell", ""))
		require.NoError(t, err)
		told[fmt.Sprint(i)] = answers[2]
		_, err = w.Operate("single", Dispatch("quiet", "stamp", ""), Fetch("between"))
		require.NoError(t, err)
	}
	stop()
	var last time.Time
	for _, event := range w.Events() {
		if event.Type == "Stamped" {
			require.Equal(t, JSON(fixture.Stamped{At: event.Time}), string(event.Payload), "the time that the command read")
		}
		if answer, ok := told[event.AggregateID]; ok {
			require.Contains(t, answer, JSON(event.Time))
		}
		require.False(t, event.Time.Before(last), "time went back at position %d", event.Position)
		last = event.Time
	}
}

func TestTheKeyIsTheSameAcrossRetriesRestartsAndDeploys(t *testing.T) {
	w := New(t)
	w.Provider.Answer("flaky", 500, 500, 500, 200)
	w.Script("s", Fetch("flaky"))
	w.Advance(time.Second)
	w.Restart()
	w.Advance(2 * time.Second)
	w.Deploy(Fixture(t))
	w.Settle()
	visits := w.Provider.Visits("flaky")
	require.Equal(t, "[1 2 3 4] 1", fmt.Sprint(numbers(visits), len(keys(visits))), "attempts and keys")
	require.Equal(t, visits[0].DerivedKey, visits[3].DerivedKey, "the derived key")

	w.Script("s", Fetch("flaky"))
	w.In("other").Script("s", Fetch("flaky"))
	w.Settle()
	all := append(keys(w.Provider.Visits("flaky")), visits[0].DerivedKey)
	slices.Sort(all)
	require.Len(t, slices.Compact(all), 4, "distinct keys")
}

func TestAReactionContinuesItsChainUpToTheDepthLimit(t *testing.T) {
	w := New(t)
	w.Script("s", fixture.Step{Do: "again", ID: "s"})
	w.Settle()
	events := w.Events()
	require.Len(t, events, 33, "events")
	for i, event := range events[1:] {
		require.Equal(t, fmt.Sprint(events[0].ID, events[i].ID, i+1, app.Caller{Role: app.Internal, Subject: "script"}), fmt.Sprint(event.CorrelationID, event.CausationID, event.Depth, event.Caller), "the cause")
	}
	letter := w.Letter()
	require.Contains(t, letter.Error, "limit of 32")
	require.Equal(t, int64(1), letter.Attempts, "attempts")
}
