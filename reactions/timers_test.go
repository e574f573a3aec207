package reactions_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

func schedule(w *World, when client.When, step fixture.Step) client.Scheduled {
	w.TB.Helper()
	scheduled, err := w.Caller.Schedule(w.TB.Context(), w.Request(step.ID, step.Name, string(step.Payload)), when)
	require.NoError(w.TB, err)
	return scheduled
}

func timers(w *World) []client.Timer {
	w.TB.Helper()
	all, err := client.Collect(w.Client.Timers(w.TB.Context(), w.Tenant))
	require.NoError(w.TB, err)
	return all
}

// moments gives the events of a stream as times since the start.
func moments(w *World, id string) (all []time.Duration) {
	for _, event := range w.Events() {
		if event.AggregateID == id {
			all = append(all, event.Time.Sub(rig.Epoch))
		}
	}
	return all
}

func TestACommandIsScheduledByDelayTimeOrCron(t *testing.T) {
	w := New(t)
	delayed := schedule(w, client.When{Delay: time.Minute}, Add("delay", 1))
	schedule(w, client.When{At: rig.Epoch.Add(90 * time.Minute)}, Add("at", 1))
	schedule(w, client.When{At: rig.Epoch.Add(-time.Hour)}, Add("past", 1))
	schedule(w, client.When{Cron: "30 * * * *"}, Add("cron", 1))
	schedule(w, client.When{Cron: "CRON_TZ=Europe/Berlin 0 3 * * *"}, Add("zone", 1))
	daily := Add("handler cron", 1)
	daily.Do, daily.Text = "cron", "0 1 * * *"
	w.Script("s", after(time.Hour, Add("handler", 1)), daily)
	first := timers(w)[0]
	require.Equal(t, fmt.Sprint(delayed.Timer, delayed.Due, "add", N(1)), fmt.Sprint(first.ID, first.Due, first.Command, string(first.Payload)), "the listed timer")

	w.Advance(2 * time.Hour)
	for id, want := range map[string][]time.Duration{
		"delay": {time.Minute}, "at": {90 * time.Minute}, "past": {0}, "cron": {30 * time.Minute, 90 * time.Minute},
		"zone": {2 * time.Hour}, "handler": {time.Hour}, "handler cron": {time.Hour},
	} {
		require.Equal(t, want, moments(w, id), id)
	}
	require.Equal(t, int64(3), w.Status().Timers, "timers left")
}

func TestABadTimerIsRefusedAndChangesNothing(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	for query, cause := range map[string]string{
		"delay=soon": "delay", "delay=-1s": "negative", "delay=": "delay", "delay=2000000h": "200 years", "at=tomorrow": "RFC 3339",
		"cron=" + url.QueryEscape("* * *"): "cron", "cron=" + url.QueryEscape("0 0 30 2 *"): "never", "cron=TZ%3DUTC": "cron", "cron=": "cron",
		"delay=1s&cron=%40daily": "only one", "dealy=1s": "unknown parameter",
	} {
		response := w.HTTP("POST", "aggregates/cell/a/add?"+query, N(1))
		require.Equal(t, 400, response.Status, query)
		require.Contains(t, response.Body, cause)
	}
	for payload, cause := range map[string]string{N(13): "unlucky", `{"m":1}`: "unknown field"} {
		body := w.HTTP("POST", "aggregates/cell/a/add?delay=1s", payload).Body
		require.Contains(t, body, `"invalid"`)
		require.Contains(t, body, cause)
		_, err := w.Operate("single", Ignoring(after(time.Second, Dispatch("a", "add", payload))))
		Fails(t, err, app.Invalid, cause)
	}
	require.Equal(t, 404, w.HTTP("POST", "aggregates/cell/a/add_inside?delay=1s", N(1)).Status, "an internal command")
	require.Equal(t, client.Status{Position: 1}, w.Status())
}

func TestSchedulingWithAKeyMakesOneTimer(t *testing.T) {
	w := New(t).Keyed("k")
	first := schedule(w, client.When{Delay: time.Hour}, Add("a", 1))
	w.Advance(time.Minute)
	require.Equal(t, first, schedule(w, client.When{Delay: time.Hour}, Add("a", 1)), "the repeated reply")
	_, err := w.Try("a", "add", N(1))
	Fails(t, err, app.KeyReused)
	require.Len(t, timers(w), 1, "timers")
}

func TestATimerCanBeCancelledOrReplaced(t *testing.T) {
	w := New(t)
	scheduled := schedule(w, client.When{Cron: "* * * * *"}, Add("a", 1))
	w.Advance(2 * time.Minute)
	_, err := w.Client.CancelTimer(t.Context(), w.Tenant, scheduled.Timer)
	require.NoError(t, err)
	_, err = w.Client.CancelTimer(t.Context(), w.Tenant, scheduled.Timer)
	Fails(t, err, app.NotFound)

	named := func(name string, n int64) fixture.Step {
		step := after(time.Hour, Add("b", n))
		step.Text = name
		return step
	}
	w.Script("s", named("kept", 1), named("dropped", 10), named("at once", 100), fixture.Step{Do: "cancel", Text: "at once"})
	w.Script("s", named("kept", 1000), fixture.Step{Do: "cancel", Text: "dropped"})
	w.Advance(2 * time.Hour)
	w.Totals(map[string]int64{"a": 2, "b": 1000})
}

func TestATimerThatIsCancelledWhileItRunsStoresNothing(t *testing.T) {
	deciding := NewHang()
	w := NewWith(t, Watched(t, func(r *app.Request) {
		if r.Kind == app.Decide {
			deciding.Wait(nil)
		}
	}))
	scheduled := schedule(w, client.When{}, Add("a", 1))
	deciding.Await(t, 1)
	_, err := w.Client.CancelTimer(t.Context(), w.Tenant, scheduled.Timer)
	require.NoError(t, err)
	deciding.Release()
	w.Settle()
	w.Totals(map[string]int64{"a": 0})
}

func TestATimerAppliesOnceAndNeverEarly(t *testing.T) {
	w := New(t)
	schedule(w, client.When{Delay: time.Hour}, Add("a", 1))
	w.Clock.Step(-time.Hour)
	w.Advance(2*time.Hour - time.Microsecond)
	w.Deploy(Fixture(t))
	crash(w)
	w.Settle()
	w.Totals(map[string]int64{"a": 0})
	w.Clock.Step(time.Microsecond)
	w.Settle()
	w.Clock.Step(-time.Hour)
	crash(w)
	w.Advance(5 * time.Hour)
	require.Equal(t, []time.Duration{time.Hour}, moments(w, "a"), "when it ran")
}

func TestCronTimesMissedWhileDownRunOnce(t *testing.T) {
	w := New(t)
	schedule(w, client.When{Cron: "0 * * * *"}, Add("a", 1))
	w.Stop()
	w.Clock.Advance(330 * time.Minute)
	w.Start()
	w.Advance(time.Hour)
	require.Equal(t, []time.Duration{330 * time.Minute, 6 * time.Hour}, moments(w, "a"), "when it ran")
}

func TestARejectionEndsATimersRunWithoutALetter(t *testing.T) {
	w := New(t)
	schedule(w, client.When{Delay: time.Second}, Add("a", -5))
	schedule(w, client.When{Cron: "0 * * * *"}, Add("a", -1))
	w.Advance(time.Hour)
	require.Equal(t, client.Status{Timers: 1, TimersRejected: 2}, w.Status())
	w.Add("a", 10)
	w.Advance(time.Hour)
	w.Totals(map[string]int64{"a": 9})
}

func TestACronTimerOutlivesARunThatWasGivenUp(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.Retry.Attempts = 2 }))
	schedule(w, client.When{Cron: "0 * * * *"}, Dispatch("a", "misbehave", `{"how":"panic"}`))
	w.Advance(150 * time.Minute)
	require.Equal(t, client.Status{Timers: 1, Letters: 2, TimersGivenUp: 2}, w.Status())
}

func TestATimerStartsAgainAtDepthZero(t *testing.T) {
	w := New(t)
	w.Script("s", after(time.Second, Add("a", 1)))
	w.Settle()
	timer := timers(w)[0]
	w.Advance(time.Second)
	events := w.Events()
	require.Equal(t, fmt.Sprint(0, events[0].ID, timer.ID), fmt.Sprint(events[1].Depth, events[1].CorrelationID, events[1].CausationID), "the cause")
}

func TestADelayedPolicyRunsAtItsEventsTimePlusTheDelay(t *testing.T) {
	w := New(t)
	w.Run("s", "defer", Steps(Add("a", 1)))
	w.Advance(10 * time.Minute)
	w.Run("s", "defer", Steps(Add("a", 1)))
	require.Zero(t, w.Status().Pending, "pending before its time")
	w.Restart()
	w.Advance(2 * time.Hour)
	require.Equal(t, []time.Duration{time.Hour, 70 * time.Minute}, moments(w, "a"), "when it ran")
}

func TestWaitingForATimerTakesNoTurns(t *testing.T) {
	w := New(t)
	schedule(w, client.When{Delay: 1000 * time.Hour}, Add("a", 1))
	w.Settle()
	w.BeforeCommit(func([]*store.Batch) error { return fmt.Errorf("an idle shard wrote") })
	require.Equal(t, 1000*time.Hour, w.Clock.UntilNext(2000*time.Hour), "the next alarm")
	w.Advance(999 * time.Hour)
	require.Empty(t, w.Log(), "the log")
}
