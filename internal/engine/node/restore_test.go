package node_test

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/sdk"
	"github.com/actord/actord/sqlitewriter"
)

// send is a step that adds to a cell of the tenant "other".
func send(id string, n int64) fixture.Step {
	return fixture.Step{Do: "send", Tenant: "other", ID: id, Name: "add_open", Payload: fixture.JSON(N(n))}
}

func backUp(w *World) (restore func()) {
	var backup bytes.Buffer
	require.NoError(w.TB, w.Client.Backup(w.TB.Context(), w.Tenant, &backup))
	return func() {
		_, err := w.Client.RestoreWith(w.TB.Context(), w.Tenant, &backup, client.RestoreOptions{Replace: true, Alone: true})
		require.NoError(w.TB, err)
		w.Settle()
	}
}

func TestSendsAreNeitherDoubledByARestoreNorTakenForRepeatsAfterADelete(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	payment := Steps(send("a", 10))
	var backup bytes.Buffer
	require.NoError(t, w.Client.Holding(t.Context(), func(ctx context.Context) error {
		w.Keyed("k").Run("", "retrying", payment)
		w.Settle()
		other.Totals(map[string]int64{"a": 1})
		return w.Client.Backup(ctx, "acme", &backup)
	}))
	w.Advance(time.Minute)
	other.Totals(map[string]int64{"a": 11})

	_, err := w.Client.Restore(t.Context(), "acme", &backup, true)
	require.NoError(t, err)
	w.Advance(time.Minute)
	require.Zero(t, w.Status().Pending, "pending")
	other.Totals(map[string]int64{"a": 11})

	require.NoError(t, w.Client.Delete(t.Context(), "acme"))
	w.Restart()
	w.Add("anew", 1)
	w.Keyed("k").Run("", "retrying", payment)
	w.Settle()
	other.Totals(map[string]int64{"a": 21})
}

func TestAllThatFollowsFromRestoredWorkKeepsItsKeys(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	pay := func(id string) []fixture.Step {
		return []fixture.Step{Fetch(id), send(id, 1)}
	}
	script := func(id string) string { return Steps(pay(id)...) }
	work := Steps(
		Dispatch("s", "script", script("twice")), Dispatch("s", "script", script("twice")),
		fixture.Step{Do: "schedule", ID: "s", Name: "script", Payload: fixture.JSON(script("timer")), Delay: time.Minute},
		Dispatch("p", "begin", JSON(fixture.Cue{Flow: "f", A: new(time.Minute), Later: pay("deadline and timeout")[1:]})),
		fixture.Step{Do: "send", Tenant: "acme", Name: "open", Payload: fixture.JSON(Steps(Dispatch("s", "script", script("operation"))))},
		fixture.Step{Do: "send", Tenant: "acme", ID: "s", Name: "script", Payload: fixture.JSON(script("command"))},
	)
	finish := func(times int64) {
		t.Helper()
		for _, span := range []time.Duration{time.Hour, time.Hour, fixture.FlowTimeout} {
			w.Advance(span)
		}
		other.Totals(map[string]int64{"twice": 2 * times, "timer": times, "deadline and timeout": 2 * times, "operation": times, "command": times})
	}
	w.Run("d", "defer", work)
	restore := backUp(w)
	finish(1)
	restore()
	finish(1)
	visits := w.Provider.Visits("timer")
	require.Equal(t, visits[0].Key, visits[1].Key, "the provider's second key")
	w.Run("d", "defer", work)
	finish(2)
}

func TestAKeyIsNewToATenantOfTheSameNameThatLeftNoTrace(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	for range 2 {
		w.Keyed("k").Run("", "retrying", Steps(send("a", 10)))
		w.Settle()
		w.Stop()
		require.NoError(t, sqlitewriter.Remove(w.File()))
		// With that the journal no longer knows the tenant.
		require.NoError(t, sqlitewriter.Remove(filepath.Join(w.Config.Dir, "node.db")))
		w.Config.Journal.AcceptLoss = true
		w.Start()
	}
	other.Totals(map[string]int64{"a": 21})
}

func TestACronRunAfterARestoreIsANewOne(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	w.Run("d", "defer", Steps(fixture.Step{Do: "cron", Text: "@daily", ID: "s", Name: "script", Payload: fixture.JSON(Steps(send("paid", 1)))}))
	restore := backUp(w)
	w.Advance(3 * 24 * time.Hour)
	restore()
	w.Advance(24 * time.Hour)
	other.Totals(map[string]int64{"paid": 4})
}

func TestASendThatComesOutDifferentlyAfterARestoreBecomesALetter(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	pay := func(n int64) []fixture.Step {
		step := send("paid", n)
		step.OrElse = new(Add("refunded", n))
		return []fixture.Step{step}
	}
	w.Run("d", "defer", Steps(Dispatch("p", "begin", JSON(fixture.Cue{Flow: "f", A: new(time.Minute), Later: pay(10)}))))
	restore := backUp(w)
	w.Advance(2 * time.Hour)
	restore()
	w.Run("p", "poke", JSON(fixture.Cue{Flow: "f", Later: pay(500)}))
	w.Advance(time.Minute)
	other.Totals(map[string]int64{"paid": 10})
	w.Totals(map[string]int64{"refunded": 0})
	require.Contains(t, w.Letter().Error, "another payload before a restore")
	w.Retry(w.Letter())
	other.Totals(map[string]int64{"paid": 510})
}

func TestEachFailureOfAProcessIsFollowedOnceThroughARestore(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	type ProcessFailed struct{}
	alarm := sdk.NewModule("alarm")
	sdk.Policy(alarm, "alarm", sdk.On(sdk.Foreign("flow"), func(a *sdk.Attempt, _ sdk.Event[ProcessFailed]) error {
		return a.Send("other", sdk.ForeignCommand[fixture.Added, int64]("cell", "add_open").With("alarms", fixture.Added{N: 1}))
	}))
	w.Deploy(alarm)
	w.Run("d", "defer", Steps(Dispatch("p", "begin", JSON(fixture.Cue{Flow: "f", Steps: []fixture.Step{Do("terminal")}}))))
	restore := backUp(w)
	w.Advance(time.Hour)
	restore()
	other.Totals(map[string]int64{"alarms": 1})
	w.Retry(w.Letter())
	other.Totals(map[string]int64{"alarms": 2})
}
