package reactions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/sdk"
)

func skip(w *World) {
	w.TB.Helper()
	letter, err := w.Client.SkipLetter(w.TB.Context(), w.Tenant, w.Letter().ID)
	require.NoError(w.TB, err)
	require.Equal(w.TB, "skipped", letter.Status)
	w.Settle()
}

func TestAnInstanceResumesOnlyWhenEventsThatCameDuringItsRetryAreHandled(t *testing.T) {
	w := failFlow(t)
	letter := w.Letter()
	require.Equal(t, int64(2), letter.Parked, "the events behind the letter")
	w.Provider.Answer("x", 200)
	retrying := w.Provider.Hang("x")
	_, err := w.Client.RetryLetter(t.Context(), w.Tenant, letter.ID, false)
	require.NoError(t, err)
	retrying.Await(t, 1)
	signal(w, "poke", "4", cue{})
	retrying.Release()
	w.Settle()
	expectFlow(w, "running", "1 bad 2 a 3 4", "Started Handled Failed Handled Handled DeadlineReached Handled Handled Resumed")
}

func TestSkippingAStepLetsItsInstanceGoOn(t *testing.T) {
	w := failFlow(t)
	id := w.Letter().ID
	skip(w)
	expectFlow(w, "running", "1 2 a 3", "Started Handled Failed Handled DeadlineReached Handled Resumed")
	w.Totals(map[string]int64{"staged": 0})
	_, err := w.Client.SkipLetter(t.Context(), w.Tenant, id)
	Fails(t, err, app.Conflict, "already skipped")

	w.Script("s", Do("terminal"))
	w.Settle()
	_, err = w.Client.SkipLetter(t.Context(), w.Tenant, w.Letter().ID)
	Fails(t, err, app.Invalid, "discard it")
}

func TestASkippedDeadlineOrTimeoutCountsAsReached(t *testing.T) {
	w := New(t)
	signal(w, "begin", "1", cue{A: new(time.Minute), Later: steps(Do("terminal"))})
	w.Advance(time.Minute)
	skip(w)
	signal(w, "poke", "2", cue{})
	w.Advance(fixture.FlowTimeout)
	skip(w)
	expectFlow(w, "timed_out", "1 2", "Started Handled Failed DeadlineReached Resumed Handled Failed TimedOut")
}

type (
	Began struct{ Flow string }
	Poked struct{ Flow string }
)

var cells = sdk.Foreign("cell")

// bare is a module with a process that times out after a minute, and has no handlers but those in parts.
func bare(parts ...sdk.Part[sdk.None]) *sdk.Module {
	m := sdk.NewModule("bare")
	sdk.Process(m, "bare", append(parts, sdk.Starts[sdk.None, Began](cells, nil).By("flow"), sdk.Timeout[sdk.None](time.Minute, nil))...)
	return m
}

func TestAStepWhoseHandlerADeployRemovedCanBeSkipped(t *testing.T) {
	w := New(t)
	w.Deploy(bare(sdk.Handles(cells, func(*sdk.Step[sdk.None], sdk.Event[Poked]) error { return sdk.Reject("No") }).By("flow")))
	signal(w, "begin", "1", cue{})
	signal(w, "poke", "2", cue{})
	w.Advance(time.Hour)
	w.Deploy(bare())
	w.Retry(w.Letter())
	require.Contains(t, w.Letter().Error, "no longer follows")
	skip(w)
	require.Contains(t, w.HTTP("GET", "processes?process=bare", "").Body, `"status":"timed_out"`)
}

func TestATimeoutWithoutAHandlerEndsItsInstance(t *testing.T) {
	w := New(t)
	w.Deploy(bare())
	signal(w, "begin", "1", cue{})
	w.Advance(time.Minute)
	require.Contains(t, w.HTTP("GET", "processes?process=bare", "").Body, `"status":"timed_out"`)
	require.Empty(t, w.Letters())
}
