package node_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

// call is a step that adds to a cell of the tenant "other", and waits for that.
func call(id string, n int64) fixture.Step {
	return fixture.Step{Do: "call", Tenant: "other", ID: id, Name: "add_open", Payload: fixture.JSON(N(n))}
}

func backupOf(w *World) []byte {
	var backup bytes.Buffer
	require.NoError(w.TB, w.Client.Backup(w.TB.Context(), w.Tenant, &backup))
	return backup.Bytes()
}

func restore(w *World, backup []byte, options client.RestoreOptions) error {
	options.Replace = true
	_, err := w.Client.RestoreWith(w.TB.Context(), w.Tenant, bytes.NewReader(backup), options)
	return err
}

func deleteAndReuse(w *World) {
	require.NoError(w.TB, w.Client.Delete(w.TB.Context(), w.Tenant))
	w.Keyed("").Add("anew", 1)
}

// endings prepare, and then return, each way in which a tenant's era ends.
var endings = map[string]func(w *World) (end func()){
	"restore": func(w *World) func() {
		backup := backupOf(w)
		return func() { require.NoError(w.TB, restore(w, backup, client.RestoreOptions{Alone: true})) }
	},
	"restore-all": func(w *World) func() {
		backup, plan := backupOf(w), client.RestorePlan{Replace: true, Others: client.KeepOthers}
		return func() { require.NoError(w.TB, restoreAll(w, backup, plan, func() {})) }
	},
	"delete": func(w *World) func() { return func() { deleteAndReuse(w) } },
}

// starters begin each kind of attempt, and return what waits for its end.
var starters = map[string]func(w *World, steps ...fixture.Step) (wait func()){
	"operation": func(w *World, steps ...fixture.Step) func() {
		done := make(chan error)
		go func() {
			_, err := w.Keyed("k").Operate("single_once", steps...)
			done <- err
		}()
		return func() { require.ErrorContains(w.TB, <-done, "after this work began") }
	},
	"policy": func(w *World, steps ...fixture.Step) func() {
		w.Script("s", steps...)
		return w.Settle
	},
	"process": func(w *World, steps ...fixture.Step) func() {
		w.Run("p", "begin", JSON(fixture.Cue{Flow: "f", Steps: steps}))
		return w.Settle
	},
}

func TestWorkFromBeforeARestoreOrDeleteHasNoEffectAfterIt(t *testing.T) {
	slow.Test(t)
	effects := map[string]fixture.Step{
		"dispatch": Add("late", 1), "call": call("late", 1), "send": send("late", 1), "fetch": Fetch("late"),
		"own-call": {Do: "call", ID: "late", Name: "add", Payload: fixture.JSON(N(1))},
		"schedule": {Do: "schedule", ID: "late", Name: "add", Payload: fixture.JSON(N(1)), Delay: time.Second},
	}
	world := New(t)
	other := world.In("other")
	other.Add("a", 1)
	for ending, prepare := range endings {
		for kind, start := range starters {
			for effect, step := range effects {
				w := world.In(ending + "-" + kind + "-" + effect)
				w.Add("a", 1)
				end, hang := prepare(w), w.Provider.Hang(w.Tenant)
				wait := start(w, Add("early", 1), Fetch(w.Tenant), Ignoring(step))
				hang.Await(t, 1)
				end()
				hang.Release()
				wait()
				w.Advance(time.Minute)
				w.Totals(map[string]int64{"early": 0, "late": 0})
				require.Empty(t, w.Letters(), w.Tenant)
				require.Zero(t, other.Cell("late").Total, w.Tenant)
				require.Empty(t, w.Provider.Visits("late"), w.Tenant)
			}
		}
	}
}

func TestAnOperationDoesNotFinishOnACallThatWasTurnedBack(t *testing.T) {
	w := New(t)
	other := w.In("other")
	w.Add("a", 1)
	other.Add("a", 100)
	end, hang := endings["restore"](other), w.Provider.Hang("x")
	steps := []fixture.Step{{Do: "call", Tenant: "other", ID: "a", Name: "add_once", Payload: `{"n":-40}`}, Fetch("x"), Add("a", 40)}
	wait := starters["operation"](w, steps...)
	hang.Await(t, 1)
	end()
	hang.Release()
	wait()
	w.Totals(map[string]int64{"a": 1})
	w.Retry(w.Letter())
	w.Totals(map[string]int64{"a": 41})
	other.Totals(map[string]int64{"a": 60})
}

func TestNoCallOrSendReachesALaterTenantOfThatName(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	payment := send("paid", 10)
	payment.OrElse = new(Add("refunded", 10))
	hang := w.Provider.Hang("x")
	wait := starters["operation"](w, Fetch("x"), call("paid", 10))
	hang.Await(t, 1)
	require.NoError(t, w.Client.Holding(t.Context(), func(context.Context) error {
		w.Run("", "retrying", Steps(payment))
		deleteAndReuse(other)
		return nil
	}))
	hang.Release()
	wait()
	w.Restart()
	w.Advance(time.Minute)
	other.Totals(map[string]int64{"paid": 0})
	w.Totals(map[string]int64{"refunded": 10})

	w.Run("", "retrying", Steps(payment))
	w.Settle()
	other.Totals(map[string]int64{"paid": 10})
}

func TestADeletedTenantThatIsRestoredGetsItsSends(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	require.NoError(t, w.Client.Holding(t.Context(), func(context.Context) error {
		w.Run("", "retrying", Steps(send("paid", 10)))
		backup := backupOf(other)
		require.NoError(t, w.Client.Delete(t.Context(), "other"))
		return restore(other, backup, client.RestoreOptions{})
	}))
	w.Restart()
	w.Advance(time.Minute)
	other.Totals(map[string]int64{"paid": 10})
}

func TestARetryDoesNotBringADeletedTenantBack(t *testing.T) {
	w := New(t)
	requests := map[string]string{
		"aggregates/cell/a/add": N(1), "aggregates/cell/a/add?delay=1h": N(1), "operations/single": Steps(Add("a", 1)),
	}
	status := func(path string) int { return w.HTTP("POST", path, requests[path], "Idempotency-Key", path).Status }
	for path := range requests {
		require.Less(t, status(path), 300, path)
	}
	require.NoError(t, w.Client.Delete(t.Context(), "acme"))
	w.Restart()
	for path := range requests {
		require.Equal(t, 404, status(path), path)
	}
	require.False(t, w.Exists(), "the tenant exists")
	w.Keyed("new").Add("a", 5)
	w.Totals(map[string]int64{"a": 5})
}

func TestOneTenantIsNotTurnedBackPastAnExchangeUnasked(t *testing.T) {
	exchanges := map[string]func(w *World){
		"send":        func(w *World) { w.Run("", "retrying", Steps(send("a", 1))) },
		"call":        func(w *World) { w.Run("", "single", Steps(call("a", 1))) },
		"failed-call": func(w *World) { _, _ = w.Operate("single", call("a", 1), Do("fail")) },
		"receipt": func(w *World) {
			step := send("a", 1)
			step.Tenant = sdk.Tenant(w.Tenant)
			w.In("other").Run("", "retrying", Steps(step))
		},
	}
	world := New(t)
	world.In("other").Add("a", 1)
	for name, exchange := range exchanges {
		w := world.In(name)
		w.Add("a", 1)
		exchange(w)
		w.Settle()
		before := backupOf(w)
		w.Add("a", 1)
		require.NoError(t, restore(w, before, client.RestoreOptions{}), "nothing has passed since the backup")

		exchange(w)
		w.Settle()
		after := backupOf(w)
		Fails(t, restore(w, before, client.RestoreOptions{}), app.Conflict, "with other since", "--alone")
		require.NoError(t, restore(w, before, client.RestoreOptions{Alone: true}))
		Fails(t, restore(w, after, client.RestoreOptions{}), app.Conflict, "with other since")

		require.NoError(t, w.Client.Delete(t.Context(), name))
		Fails(t, restore(w, after, client.RestoreOptions{}), app.Conflict, "with other since")
		require.NoError(t, restore(w, before, client.RestoreOptions{}), "it is as the tenant was when it was deleted")
	}
}
