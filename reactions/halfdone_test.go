package reactions_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func halfDone(t *testing.T) (w, other *World, script []fixture.Step) {
	t.Helper()
	w, other = pair(t)
	script = steps(callOnce("a", 5), Fetch("slow"), Add("a", 5))
	hang := w.Provider.Hang("slow")
	done := background(w.Keyed("k"), "single_once", script...)
	hang.Await(t, 1)
	require.Equal(t, "0 0", fmt.Sprint(len(w.Letters()), w.Status().Letters), "letters while it runs")
	crash(w)
	_ = done()
	hang.Release()
	require.Contains(t, w.Letter().Error, "did not finish")
	return w, other, script
}

func TestAHalfDoneOperationIsALetterUntilARepeatFinishesIt(t *testing.T) {
	w, other, script := halfDone(t)
	_, err := w.Keyed("k").Operate("single_once", callOnce("a", 5), Add("a", 500))
	Fails(t, err, app.KeyReused, "unfinished")
	mustOperate(w.Keyed("k"), "single_once", script...)
	w.Totals(map[string]int64{"a": 5})
	other.Totals(map[string]int64{"a": 5})
	require.Empty(t, w.Letters())
}

func TestARetryFinishesAHalfDoneOperationUnderItsIdentity(t *testing.T) {
	w, other, script := halfDone(t)
	_, err := w.Client.RetryLetter(t.Context(), w.Tenant, w.Letter().ID, true)
	Fails(t, err, app.Invalid, "could apply twice")
	w.Provider.Answer("slow", 400, 200)
	w.Retry(w.Letter())
	_, err = w.Keyed("k").Operate("single_once", Add("a", 500))
	Fails(t, err, app.KeyReused, "unfinished")
	w.Retry(w.Letter())
	require.True(t, w.Keyed("k").Run("", "single_once", Steps(script...)).Replayed, "replayed to the client")
	w.Totals(map[string]int64{"a": 5})
	other.Totals(map[string]int64{"a": 5})
	require.Equal(t, client.Status{Position: 1}, w.Status())
}

func TestAHalfDoneOperationIsNotRepeatedOnceItsCalleeMayHaveForgotten(t *testing.T) {
	w, other, _ := halfDone(t)
	w.Advance(25 * time.Hour)
	w.Retry(w.Letter())
	require.Contains(t, w.Letter().Error, "may have forgotten")
	other.Totals(map[string]int64{"a": 5})
}

func TestAHalfDoneOperationDoesNotAgeByAClockThatWasWrongWhenItsServerStarted(t *testing.T) {
	w, other := pair(t)
	w.Stop()
	w.Clock.Advance(-year)
	w.Start()
	w.Clock.Step(year)
	w.Provider.Answer("x", 500, 200)
	script := steps(as("call", "other", Dispatch("a", "add_briefly", N(1))), Fetch("x"))
	_, err := w.Keyed("k").Operate("single_once", script...)
	Fails(t, err, app.HandlerFailed)
	w.Stop()
	w.Clock.Step(-year)
	w.Clock.Advance(year) // the next process's steady clock starts at the right time
	w.Start()
	mustOperate(w.Keyed("k"), "single_once", script...)
	other.Totals(map[string]int64{"a": 1})
}

func TestARejectionAfterACallWroteLeavesTheOperationHalfDone(t *testing.T) {
	w, other := pair(t)
	other.Add("a", 100)
	script := steps(callOnce("a", -5), Add("gate", -1), Add("a", 5))
	_, err := w.Keyed("k").Operate("single_once", script...)
	Fails(t, err, app.Rejected)
	failure := w.Letter().Error
	require.Contains(t, failure, "did not finish")
	require.Contains(t, failure, "Negative")
	_, err = w.Keyed("k").Operate("single_once", callOnce("a", -5), Add("a", 500))
	Fails(t, err, app.KeyReused)
	w.Add("gate", 1)
	w.Retry(w.Letter())
	w.Totals(map[string]int64{"a": 5})
	other.Totals(map[string]int64{"a": 95})
}

func TestARepeatDropsTheLetterOnlyIfNoEarlierCallCanHaveWritten(t *testing.T) {
	w, other := pair(t)
	other.Add("quota", 1)
	other.Add("a", 100)
	w.Provider.Answer("x", 500, 200)
	_, err := w.Keyed("k").Operate("single_once", as("call", "other", Add("quota", -1)), callOnce("a", -5), Fetch("x"))
	Fails(t, err, app.HandlerFailed)
	w.Retry(w.Letter())
	require.Contains(t, w.Letter().Error, "Negative")

	w = w.In("second")
	script := steps(Ignoring(callOnce("empty", -5)), Fetch("slow"), Do("reject"))
	hang := w.Provider.Hang("slow")
	done := background(w.Keyed("k"), "single_once", script...)
	hang.Await(t, 1)
	crash(w)
	_ = done()
	hang.Release()
	w.Retry(w.Letter())
	require.Empty(t, w.Letters())
}

func TestAfterADiscardTheSameKeyMakesNewCalls(t *testing.T) {
	w, other, script := halfDone(t)
	other.Add("a", -5) // the operator undoes the call
	_, err := w.Client.DiscardLetter(t.Context(), w.Tenant, w.Letter().ID)
	require.NoError(t, err)
	mustOperate(w.Keyed("k"), "single_once", script...)
	w.Totals(map[string]int64{"a": 5})
	other.Totals(map[string]int64{"a": 5})
}

func TestNoRedeliveryRepeatsACallThatItsTargetMayHaveForgotten(t *testing.T) {
	brief := as("call", "other", Dispatch("a", "add_briefly", N(1)))
	for name, begin := range map[string]func(*World){
		"a sent operation": func(w *World) { w.Script("s", as("send", "", Dispatch("", "single_once", Steps(brief, Fetch("x"))))) },
		"a nested one": func(w *World) {
			_, _ = w.Keyed("k").Operate("single_once", callOperation("", "single", brief), Fetch("x"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, other := pair(t)
			w.Provider.Answer("x", 500)
			begin(w)
			w.Advance(time.Hour)
			w.Provider.Answer("x", 200)
			for _, letter := range w.Letters() {
				w.Retry(letter)
			}
			other.Totals(map[string]int64{"a": 1})
			require.Contains(t, fmt.Sprint(w.Letters()), "may have forgotten")
		})
	}
}

func TestASentOperationThatIsHalfDoneIsNoRefusal(t *testing.T) {
	for first := range 2 {
		w, other := pair(t)
		operation := Dispatch("", "single_once", Steps(callOnce("a", 5), Add("gate", -1), Add("a", 5)))
		w.Script("s", orElse(as("send", "", operation), Add("fallback", 5)))
		w.Settle()
		letters := w.Letters()
		require.Len(t, letters, 2, "the letters of the operation and of its send")
		w.Add("gate", 2)
		w.Retry(letters[first])
		for _, letter := range w.Letters() {
			w.Retry(letter)
		}
		w.Totals(map[string]int64{"a": 5, "fallback": 0})
		other.Totals(map[string]int64{"a": 5})
		require.Empty(t, w.Letters())
	}
}
