package reactions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

const year = 365 * 24 * time.Hour

// corrections are the ways in which a wrong clock is put right.
var corrections = map[string]func(w *World, by time.Duration){
	"while the tenant is awake": func(w *World, by time.Duration) { w.Clock.Step(by) },
	"while it sleeps": func(w *World, by time.Duration) {
		w.Restart()
		w.Clock.Step(by)
	},
	"while the server is down": func(w *World, by time.Duration) {
		w.Stop()
		w.Clock.Advance(by)
		w.Start()
	},
}

func TestAClockThatWasAYearAheadFreezesNothing(t *testing.T) {
	for name, correct := range corrections {
		t.Run(name, func(t *testing.T) {
			w, other := pair(t)
			schedule(w, client.When{Cron: "0 1 * * *"}, Add("cron", 1))
			w.Clock.Step(year + 7*time.Hour)
			w.Provider.Answer("x", 500, 200)
			w.Run("old", "hurry", Steps(Fetch("x"), send("old send", 1)))
			w.Run("old", "hurry", Steps(Add("behind", 1)))
			w.Run("old", "defer", Steps(Add("old delayed", 1)))
			signal(w, "begin", "1", cue{A: new(10 * time.Minute), B: new(20 * time.Minute)})
			schedule(w, client.When{Delay: 10 * time.Minute}, Add("timer", 1))
			schedule(w, client.When{At: rig.Epoch.Add(year + 8*time.Hour)}, Add("timer", 100))
			w.Settle()
			w.Totals(map[string]int64{"cron": 1})

			correct(w, -year-7*time.Hour)
			w.Advance(time.Minute)
			other.Totals(map[string]int64{"old send": 1})
			require.Equal(t, int64((year+7*time.Hour-time.Minute)/time.Second), w.Status().AheadSeconds)
			require.Contains(t, w.Log(), "the clock was set back")

			schedule(w, client.When{Delay: time.Second}, Add("timer", 10))
			w.Script("new", send("new send", 1))
			w.Run("old", "defer", Steps(Add("new delayed", 1)))
			signal(w, "poke", "2", cue{})
			signal(w, "begin", "g", cue{Flow: "g", A: new(time.Second), Later: steps(Add("new deadline", 1))})
			w.Advance(time.Second - time.Microsecond)
			w.Totals(map[string]int64{"timer": 0, "new deadline": 0, "behind": 1})
			w.Advance(time.Microsecond)
			w.Totals(map[string]int64{"timer": 10, "new deadline": 1})
			other.Totals(map[string]int64{"new send": 1})

			w.Restart()
			w.Advance(14 * time.Minute)
			signal(w, "poke", "3", cue{})
			w.Advance(44 * time.Minute)
			w.Totals(map[string]int64{"timer": 11, "old delayed": 0, "new delayed": 0})
			w.Advance(2 * time.Minute)
			// The cron timer has run for this first night already.
			w.Totals(map[string]int64{"old delayed": 1, "new delayed": 1, "cron": 1})
			w.Advance(24 * time.Hour)
			w.Totals(map[string]int64{"timer": 11, "cron": 2})
			expectFlow(w, "timed_out", "1 2 a 3 b timeout", "Started Handled Handled DeadlineReached Handled DeadlineReached TimedOut")
			events := w.Events()
			for i := 1; i < len(events); i++ {
				require.False(t, events[i].Time.Before(events[i-1].Time), "the time of event %d went back", i+1)
			}
		})
	}
}

func TestADeadlineIsNotFrozenIfTheClockIsSetBackWhileItsStepRuns(t *testing.T) {
	w := New(t)
	w.Clock.Step(year)
	hang := w.Provider.Hang("x")
	signal(w, "begin", "1", cue{A: new(10 * time.Minute), Steps: steps(Fetch("x"))})
	hang.Await(t, 1)
	w.Clock.Step(-year)
	w.Status() // a turn, in which the tenant follows the clock
	hang.Pass()
	w.Advance(9 * time.Minute)
	expectFlow(w, "running", "1", "Started Handled")
	w.Advance(fixture.FlowTimeout)
	expectFlow(w, "timed_out", "1 a timeout", "Started Handled DeadlineReached TimedOut")
}

func TestAClockThatWasAYearBehindMakesNothingEarly(t *testing.T) {
	for name, correct := range corrections {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			schedule(w, client.When{Delay: 2 * time.Hour}, Add("a", 10))
			schedule(w, client.When{Cron: "0 3 * * *"}, Add("a", 100))
			schedule(w, client.When{At: rig.Epoch.Add(time.Hour)}, Add("a", 1))
			w.Run("s", "defer", Steps(Add("delayed", 1)))
			signal(w, "begin", "1", cue{A: new(time.Hour)})
			w.Settle()
			correct(w, -year)
			schedule(w, client.When{Delay: time.Second}, Add("meanwhile", 1))
			w.Advance(time.Minute)
			w.Totals(map[string]int64{"meanwhile": 1})

			correct(w, year)
			w.Settle()
			signal(w, "poke", "2", cue{})
			w.Advance(58 * time.Minute)
			w.Totals(map[string]int64{"a": 0, "delayed": 0})
			expectFlow(w, "running", "1 2", "Started Handled Handled")
			w.Advance(3 * time.Hour)
			require.Equal(t, []time.Duration{time.Hour, 2 * time.Hour, 3 * time.Hour}, moments(w, "a"))
			require.Equal(t, []time.Duration{time.Hour}, moments(w, "delayed"))
			expectFlow(w, "running", "1 2 a", "Started Handled Handled DeadlineReached")
		})
	}
}

func TestACronTimeDoesNotRunAgainWhenTheClockIsSetBackOverIt(t *testing.T) {
	w := New(t)
	schedule(w, client.When{Cron: "0 3,4 * * *"}, Add("fixed", 1))
	schedule(w, client.When{Cron: "* * * * *"}, Add("minutely", 1))
	w.Clock.Step(3 * time.Hour)
	w.Settle()
	w.Clock.Step(time.Hour)
	w.Settle()
	w.Clock.Step(-70*time.Minute - time.Second)
	w.Advance(15 * time.Minute)
	w.Totals(map[string]int64{"fixed": 2, "minutely": 2 + 15})
}

func TestACommandIsToldItsEventsTimeUnlessThatIsOverADayAhead(t *testing.T) {
	w := New(t)
	told := func() string { return string(w.Run("a", "stamp_and_tell", "").Result) }
	told()
	w.Clock.Step(-time.Hour)
	require.Equal(t, JSON(rig.Epoch), told(), "an hour ahead")
	w.Clock.Step(year)
	told()
	w.Clock.Step(-year + 2*time.Hour)
	w.Restart()
	require.Equal(t, JSON(rig.Epoch.Add(time.Hour)), told(), "a year ahead")
}

func TestNoKeyExpiresEarlyThroughRestartsWithAWrongClock(t *testing.T) {
	w := New(t)
	replayed := func() bool { return w.Keyed("k").Run("a", "add_briefly", N(1)).Replayed }
	require.False(t, replayed())
	for i, by := range []time.Duration{year, -year, -year, year} {
		corrections["while the server is down"](w, by)
		w.Advance(2 * time.Minute)
		w.Keyed(string(rune('a'+i))).Add("b", 1)
		require.True(t, replayed(), "after restart %d", i+1)
	}
	w.Advance(2 * time.Minute)
	require.True(t, replayed(), "at the end of the window")
	// The two runs with a clock behind the last record could not know that their time came after it.
	w.Advance(4*time.Minute + time.Second)
	require.False(t, replayed(), "after it")
}

func TestAHalfDoneOperationIsNotFinishedPastItsCalleesWindowWhenTheClockWasSetBack(t *testing.T) {
	w, other := pair(t)
	w.Provider.Answer("x", 500, 200)
	script := steps(as("call", "other", Dispatch("a", "add_briefly", N(5))), Fetch("x"))
	_, err := w.Keyed("k").Operate("single_once", script...)
	require.Error(t, err)
	w.Clock.Step(-time.Hour)
	w.Advance(11 * time.Minute)
	_, err = w.Keyed("k").Operate("single_once", script...)
	Fails(t, err, app.HandlerFailed, "would apply it twice")
	other.Totals(map[string]int64{"a": 5})
}
