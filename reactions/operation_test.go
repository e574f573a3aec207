package reactions_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func callOnce(id string, n int64) fixture.Step {
	return as("call", "other", Dispatch(id, "add_once", N(n)))
}

func callOperation(tenant, name string, all ...fixture.Step) fixture.Step {
	return as("call", tenant, Dispatch("", name, Steps(all...)))
}

// pair returns a world and a second tenant in it, which exists.
func pair(t *testing.T, options ...rig.Option) (w, other *World) {
	t.Helper()
	w = New(t, options...)
	w.In("other").Run("exists", "stamp", "")
	return w, w.In("other")
}

func mustOperate(w *World, name string, all ...fixture.Step) []string {
	w.TB.Helper()
	answers, err := w.Operate(name, all...)
	require.NoError(w.TB, err)
	return answers
}

// background runs an operation, and returns what waits for its error.
func background(w *World, name string, all ...fixture.Step) func() error {
	done := make(chan error, 1)
	go func() {
		_, err := w.Operate(name, all...)
		done <- err
	}()
	return func() error { return <-done }
}

func TestARepetitionOfARunningOperationWaitsForItsReply(t *testing.T) {
	w := New(t).Keyed("k")
	hang := w.Provider.Hang("slow")
	first := background(w, "retrying_once", Fetch("slow"), Add("a", 1))
	hang.Await(t, 1)
	second, changed := background(w, "retrying_once", Fetch("slow"), Add("a", 1)), background(w, "retrying_once", Add("a", 2))
	time.Sleep(50 * time.Millisecond)
	hang.Release()
	require.NoError(t, first())
	require.NoError(t, second())
	Fails(t, changed(), app.KeyReused)
	w.Totals(map[string]int64{"a": 1})
	require.Len(t, w.Provider.Visits("slow"), 1, "runs")
}

func TestAnOperationThatChangedNothingIsNotRemembered(t *testing.T) {
	w, other := pair(t)
	w = w.Keyed("k")
	for range 2 {
		_, err := w.Operate("single_once", Fetch("rejects"), Add("a", 1), after(0, Add("a", 1)), as("send", "", Add("a", 1)), Do("reject"))
		Fails(t, err, app.Rejected, "Refused")
		_, err = w.Operate("single_once", Fetch("fails"), Add("a", 1), Do("fail"))
		Fails(t, err, app.HandlerFailed)
		mustOperate(w, "single_once", Fetch("reads"), Add("a", 0), callOnce("a", 0))
	}
	w.Settle()
	require.Len(t, w.Provider.Order(), 6, "runs")
	require.Equal(t, client.Status{}, w.Status())

	// A call that wrote counts as a change.
	for range 2 {
		mustOperate(w, "single_once", as("call", "other", Add("a", 1)))
	}
	other.Totals(map[string]int64{"a": 1})
}

func TestOnAConflictAnOperationRetriesOrEndsAsItDeclares(t *testing.T) {
	for name, want := range map[string]int64{"retrying": 101, "single": 1} {
		w := New(t)
		hang := w.Provider.Hang("slow")
		done := background(w, name, Add("a", 100), Fetch("slow"))
		hang.Await(t, 1)
		w.Add("a", 1)
		hang.Release()
		if err := done(); name == "single" {
			Fails(t, err, app.Conflict)
		} else {
			require.NoError(t, err)
		}
		w.Totals(map[string]int64{"a": want})
	}
}

func TestAnOperationThatKeepsConflictingEndsWithAConflictAtItsTimeLimit(t *testing.T) {
	slow.Test(t)
	w := New(t, Limits(func(l *app.Limits) { l.AttemptTime = time.Second }))
	w.In("other").Add("a", 1)
	// Its own call moves the stream, by way of a tenant that does not know of the load.
	_, err := w.Operate("retrying", Add("a", 1000), callOperation("other", "retrying", as("call", "acme", Add("a", 1))))
	Fails(t, err, app.Conflict)
	total := w.Cell("a").Total
	require.GreaterOrEqual(t, total, int64(2))
	require.LessOrEqual(t, total, int64(100))
}

func TestARedeliveredChainIsAbsorbedAtEachStepThatDeclaresOnce(t *testing.T) {
	w, other := pair(t)
	w.Provider.Answer("x", 500, 200)
	script := steps(
		callOnce("once", 1), callOnce("once", 1), as("call", "other", Add("plain", 1)),
		callOperation("other", "single", Add("step without once", 1), as("call", "acme", Dispatch("behind it", "add_once", N(1)))),
		callOperation("other", "single_once", Add("step with once", 1)),
		Fetch("x"), Add("own", 1))
	_, err := w.Keyed("k").Operate("single_once", script...)
	Fails(t, err, app.HandlerFailed)
	w.Restart()
	answers := mustOperate(w.Keyed("k"), "single_once", script...)
	require.Equal(t, []string{"1 [Added]1", "2 [Added]2"}, answers[:2], "the answers from the records")
	other.Totals(map[string]int64{"once": 2, "plain": 2, "step without once": 2, "step with once": 1})
	w.Totals(map[string]int64{"behind it": 1, "own": 1})

	mustOperate(w.Keyed("another"), "single_once", script...)
	other.Totals(map[string]int64{"once": 4})
}

func TestAKeyThatIsUsedAgainAfterItsWindowMakesNewCallsAndSends(t *testing.T) {
	w, other := pair(t)
	for range 3 {
		mustOperate(w.Keyed("k"), "single_once", callOnce("called", 1), as("send", "other", Add("sent", 1)), Add("own", 1))
		w.Advance(25 * time.Hour)
	}
	w.Totals(map[string]int64{"own": 3})
	other.Totals(map[string]int64{"called": 3, "sent": 3})
}

func TestACallThatCouldApplyTwiceOrConflictIsNeverSent(t *testing.T) {
	w, other := pair(t)
	for _, name := range []string{"retrying", "retrying_once"} {
		_, err := w.Operate(name, callOnce("a", 1))
		Fails(t, err, app.HandlerFailed, "declares once", "dispatch", "send")
	}
	w.Script("s", callOnce("a", 1))
	w.Settle()
	require.Contains(t, w.Letter().Error, "declares once")
	_, err := w.Operate("single", Add("a", 1), as("call", "", Add("a", 1)))
	Fails(t, err, app.HandlerFailed, "has read or dispatched to", "send")
	w.Totals(map[string]int64{"a": 0})
	other.Totals(map[string]int64{"a": 0})
}

func TestEachRunOfARetryingHandlerMakesCallsOfItsOwn(t *testing.T) {
	w, other := pair(t)
	w.Provider.Answer("x", 500, 200)
	w.Script("s", callOperation("other", "open", as("send", "other", Add("sent", 1))), as("call", "other", Dispatch("a", "add_open", N(1))), Fetch("x"))
	w.Advance(time.Minute)
	other.Totals(map[string]int64{"a": 2, "sent": 2})
}

func TestCyclesAndDeepChainsEndWithoutDeadlock(t *testing.T) {
	w, _ := pair(t, Limits(func(l *app.Limits) { l.OpenShards, l.Attempts, l.ChainDepth = 1, 8, 6 }))
	chain := steps(Add("end", 1))
	for _, tenant := range []string{"acme", "other", "acme", "other"} {
		chain = steps(callOperation(tenant, "single", chain...))
	}
	var clients sync.WaitGroup
	for i := range 16 {
		clients.Go(func() {
			var err error
			if i%2 == 0 {
				_, err = w.Operate("single", fixture.Step{Do: "again", Tenant: "other", Name: "single"})
			} else {
				_, err = w.Operate("single", chain...)
			}
			switch code := app.CodeOf(err); {
			case code == app.Unavailable:
				assert.ErrorContains(t, err, "too many attempts")
			case i%2 == 0:
				Fails(t, err, app.HandlerFailed, "limit of 6")
			case code != app.Conflict:
				assert.NoError(t, err)
			}
		})
	}
	clients.Wait()
	mustOperate(w, "single", chain...)
}

func TestAHandlerReachesAnotherTenantOnlyWhereItMay(t *testing.T) {
	w, other := pair(t)
	closed := as("call", "other", Add("a", 1))
	_, err := w.As("ann").Operate("single", closed)
	Fails(t, err, app.Forbidden)
	_, hidden := w.As("ann").Operate("single", as("call", "ghost", Add("a", 1)))
	Fails(t, hidden, app.Forbidden)
	w.Script("s", closed, Do("terminal"))
	w.Script("t", as("send", "other", Add("a", 1)))
	w.Settle()
	failure := fmt.Sprint(w.Letters())
	require.Contains(t, failure, "not open to other tenants")
	require.Contains(t, failure, "refused")
	other.Totals(map[string]int64{"a": 0})

	mustOperate(w.As("ann", "other"), "single", closed, as("send", "other", Dispatch("a", "add_inside", N(1))))
	mustOperate(w.As("ann"), "single", as("call", "other", Dispatch("a", "add_open", N(1))))
	_, err = w.Operate("single", as("call", "ghost", Dispatch("a", "add_open", N(1))))
	Fails(t, err, app.NotFound, "no tenant")
	_, err = w.Operate("single", callOperation("ghost", "open", Add("a", 1)))
	Fails(t, err, app.NotFound, "no tenant")
	w.Settle()
	other.Totals(map[string]int64{"a": 3})
	require.False(t, w.In("ghost").Exists(), "a call created a tenant")
}

func TestHandlersSeeTheirCaller(t *testing.T) {
	w, _ := pair(t)
	ann := w.As("ann")
	require.Equal(t, `{"role":"backend","subject":"ann"}`, string(ann.Run("a", "whoami", "").Result), "a command's caller")
	answers := mustOperate(ann, "single", Fetch("who"), Dispatch("a", "whoami", ""), as("call", "other", Dispatch("a", "whoami", "")))
	require.Equal(t, app.Caller{Role: app.Backend, Subject: "ann"}, w.Provider.Visits("who")[0].Caller, "an operation's caller")
	require.Equal(t, []string{`0 []{"role":"backend","subject":"ann"}`, `0 []{"role":"internal","subject":"single","tenant":"acme"}`}, answers[1:], "its dispatch and its call")
}
