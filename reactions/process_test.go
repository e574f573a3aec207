package reactions_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

type cue = fixture.Cue

func steps(all ...fixture.Step) []fixture.Step { return all }

// signal sends the instance "f", unless the cue names another, an event from a cell of its own.
func signal(w *World, command, label string, c cue) {
	w.TB.Helper()
	if c.Label = label; c.Flow == "" {
		c.Flow = "f"
	}
	w.Run("cell of "+label, command, JSON(c))
}

func instances(w *World) map[string]client.Instance {
	w.TB.Helper()
	all := map[string]client.Instance{}
	for instance, err := range w.Client.Processes(w.TB.Context(), w.Tenant, "flow", "") {
		require.NoError(w.TB, err)
		all[instance.ID] = instance
	}
	return all
}

func logOf(w *World, instance client.Instance) []string {
	state, err := codec.Unmarshal[fixture.Flow](instance.State)
	require.NoError(w.TB, err)
	return state.Log
}

// expectFlow checks the instance "f": its status, what it has handled, and its stream.
func expectFlow(w *World, status, log, lifecycle string) {
	w.TB.Helper()
	instance := instances(w)["f"]
	var types []string
	for _, event := range w.Events() {
		if event.Aggregate == "flow" && event.AggregateID == "f" {
			types = append(types, strings.TrimPrefix(event.Type, "Process"))
		}
	}
	require.Equal(w.TB, fmt.Sprintf("%s | %s | %s", status, log, lifecycle), fmt.Sprintf("%s | %s | %s", instance.Status, strings.Join(logOf(w, instance), " "), strings.Join(types, " ")), "the instance")
}

func TestAnInstanceTakesItsEventsInOrderWhileOthersRun(t *testing.T) {
	w := New(t)
	hang := w.Provider.Hang("slow")
	signal(w, "begin", "1", cue{Steps: steps(Fetch("slow"))})
	signal(w, "poke", "2", cue{Steps: steps(Fetch("second"))})
	signal(w, "end", "3", cue{})
	other := w.Provider.Hang("other")
	signal(w, "begin", "x", cue{Flow: "g", Steps: steps(Fetch("other"))})
	hang.Await(t, 1)
	other.Await(t, 1)
	require.Empty(t, w.Provider.Visits("second"), "steps that overtook")
	hang.Release()
	other.Release()
	w.Settle()
	expectFlow(w, "completed", "1 2 3", "Started Handled Handled Handled Completed")
}

func TestAStartBeginsANewRunAndOtherStrayEventsAreOnlyCounted(t *testing.T) {
	w := New(t)
	signal(w, "poke", "early", cue{})
	w.Run("c", "begin", `{"flow":""}`)
	signal(w, "begin", "1", cue{A: new(time.Hour)})
	signal(w, "begin", "again", cue{})
	signal(w, "end", "2", cue{})
	signal(w, "end", "late", cue{})
	w.Settle()
	expectFlow(w, "completed", "1 again 2", "Started Handled Handled Handled Completed")
	require.Equal(t, int64(3), w.Status().Ignored, "ignored")

	signal(w, "begin", "3", cue{})
	w.Advance(2 * time.Hour)
	expectFlow(w, "running", "3", "Started Handled Handled Handled Completed Started Handled")
	require.Equal(t, int64(2), instances(w)["f"].Run, "the run")
}

func TestDeadlinesFollowTheStateAndFireOncePerMomentInNameOrder(t *testing.T) {
	w := New(t)
	signal(w, "begin", "1", cue{A: new(time.Hour), B: new(time.Hour), Later: steps(Add("fired", 1))})
	w.Advance(90 * time.Minute)
	signal(w, "poke", "same", cue{})
	signal(w, "poke", "set", cue{A: new(time.Hour), B: new(time.Hour)})
	signal(w, "poke", "moved", cue{A: new(2 * time.Hour), B: new(time.Duration(0))})
	w.Advance(5 * time.Hour)
	expectFlow(w, "running", "1 a b same set moved a", "Started Handled DeadlineReached DeadlineReached Handled Handled Handled DeadlineReached")
	require.Equal(t, []time.Duration{time.Hour, time.Hour, 210 * time.Minute}, moments(w, "fired"), "when they fired")
}

func TestADeadlineCountsFromItsTriggerAndKeepsItsPlaceAfterAnOutage(t *testing.T) {
	w := New(t)
	w.Provider.Hang("never")
	signal(w, "begin", "1", cue{A: new(time.Hour), Steps: steps(Fetch("never")), Later: steps(Fetch("deadline"))})
	// The first step hangs, so all this is stored before the deadline is even known.
	w.Clock.Step(59 * time.Minute)
	signal(w, "poke", "before", cue{})
	w.Clock.Step(2 * time.Minute)
	signal(w, "poke", "after", cue{})
	w.Stop()
	w.Provider.Hang("never").Release()
	w.Clock.Advance(3 * time.Hour)
	w.Start()
	w.Settle()
	expectFlow(w, "running", "1 before a after", "Started Handled Handled DeadlineReached Handled")
	require.Equal(t, rig.Epoch.Add(time.Hour), w.Provider.Visits("deadline")[0].Time.UTC(), "the deadline's time")
}

func dispatchPoke(label string, then ...fixture.Step) fixture.Step {
	return Dispatch("cell of "+label, "poke", JSON(cue{Flow: "f", Label: label, Steps: then, A: new(time.Minute)}))
}

func TestTheTimeoutEndsAnInstanceButItsOwnEventsReachItForOneHop(t *testing.T) {
	w := New(t)
	signal(w, "begin", "1", cue{Later: steps(dispatchPoke("follow-up", dispatchPoke("second hop")))})
	w.Advance(fixture.FlowTimeout)
	signal(w, "poke", "stranger", cue{})
	w.Advance(time.Hour)
	expectFlow(w, "timed_out", "1 timeout follow-up", "Started Handled TimedOut Handled")
	require.Equal(t, int64(2), w.Status().Ignored, "ignored")
}

func TestAFollowUpThatIsGivenUpLeavesOnlyALetter(t *testing.T) {
	w := New(t)
	w.Provider.Answer("x", 400, 200)
	signal(w, "begin", "1", cue{Later: steps(dispatchPoke("bad", Fetch("x")), dispatchPoke("good"))})
	w.Advance(fixture.FlowTimeout)
	expectFlow(w, "timed_out", "1 timeout good", "Started Handled TimedOut Handled")
	w.Retry(w.Letter())
	expectFlow(w, "timed_out", "1 timeout good bad", "Started Handled TimedOut Handled Handled")
}

func failFlow(t *testing.T) *World {
	t.Helper()
	w := New(t)
	w.Provider.Answer("x", 500)
	signal(w, "begin", "1", cue{A: new(time.Hour)})
	signal(w, "poke", "bad", cue{Steps: steps(Add("staged", 1), Fetch("x"))})
	signal(w, "poke", "2", cue{})
	w.Advance(2 * time.Hour)
	signal(w, "poke", "3", cue{})
	w.Restart()
	w.Settle()
	expectFlow(w, "failed", "1", "Started Handled Failed")
	w.Totals(map[string]int64{"staged": 0})
	return w
}

func TestAFailedInstanceParksItsWorkUntilARetryResumesIt(t *testing.T) {
	w := failFlow(t)
	first := w.Letter()
	require.Equal(t, fmt.Sprint("process", "f", 2, instances(w)["f"].Letter), fmt.Sprint(first.Kind, first.Instance, first.Attempts, first.ID), "the letter")
	w.Retry(first)
	w.Advance(time.Minute)
	expectFlow(w, "failed", "1", "Started Handled Failed Failed")

	w.Provider.Answer("x", 200)
	w.Retry(w.Letter())
	expectFlow(w, "running", "1 bad 2 a 3", "Started Handled Failed Failed Handled Handled DeadlineReached Handled Resumed")
	w.Totals(map[string]int64{"staged": 1})
	require.Len(t, keys(w.Provider.Visits("x")), 1, "keys")
}

func TestADiscardEndsAFailedInstance(t *testing.T) {
	w := failFlow(t)
	_, err := w.Client.DiscardLetter(t.Context(), w.Tenant, w.Letter().ID)
	require.NoError(t, err)
	w.Advance(2 * fixture.FlowTimeout)
	expectFlow(w, "discarded", "1", "Started Handled Failed")
	require.Equal(t, []int64{0, 2}, []int64{w.Status().Pending, w.Status().Ignored}, "pending, and ignored")
	signal(w, "begin", "new", cue{})
	w.Settle()
	expectFlow(w, "running", "new", "Started Handled Failed Started Handled")
}

func TestAFailedStartOrDeadlineIsRetriedToo(t *testing.T) {
	w := New(t)
	w.Provider.Answer("x", 400, 200, 400, 200)
	signal(w, "begin", "1", cue{A: new(time.Hour), Steps: steps(Fetch("x")), Later: steps(Fetch("x"))})
	w.Settle()
	expectFlow(w, "failed", "", "Failed")
	w.Retry(w.Letter())
	w.Advance(time.Hour)
	w.Retry(w.Letter())
	expectFlow(w, "running", "1 a", "Failed Started Handled Resumed Failed DeadlineReached Resumed")
}

func TestADeadlineThatStaysInTheStateFiresOnceHoweverOftenOthersDo(t *testing.T) {
	w := New(t)
	w.Run("p", "begin", JSON(fixture.Cue{Flow: "f", A: new(time.Second), Later: []fixture.Step{Add("fired", 1)}}))
	for range 110 {
		w.Run("p", "poke", JSON(fixture.Cue{Flow: "f", B: new(2 * time.Second)}))
		w.Advance(2 * time.Second)
	}
	w.Totals(map[string]int64{"fired": 111})
}
