package node_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

var (
	force  = client.DeployOptions{Force: true}
	addRef = sdk.ForeignCommand[fixture.Added, int64]("cell", "add")
)

func deploy(w *World, options client.DeployOptions, modules ...app.Module) ([]client.Deployment, error) {
	codes, err := w.Node.Deployer.Prepare(w.TB.Context(), modules, nil)
	if err != nil {
		return nil, err
	}
	return w.Node.Deployer.Deploy(w.TB.Context(), options, codes...)
}

// follower adds n to the cell "seen" for each note, after visiting the provider at the note's text.
func follower(n int64) *sdk.Module {
	module := sdk.NewModule("follower")
	sdk.Policy(module, "follow", sdk.On(sdk.Foreign("cell"), func(a *sdk.Attempt, e sdk.Event[fixture.Noted]) error {
		if response, err := sdk.Post(a, "provider", "/"+e.Data.Text, a.Key, sdk.None{}); err != nil || response.Status != 200 {
			return fmt.Errorf("%d, %w", response.Status, err)
		}
		_, err := addRef.Dispatch(a, "seen", fixture.Added{N: n})
		return err
	}))
	return module
}

func note(w *World, text string) { w.Run("notes", "note", JSON(fixture.Noted{Text: text})) }

func TestARunningAttemptFinishesOnItsOldCode(t *testing.T) {
	w := New(t)
	w.Deploy(follower(1))
	hang := w.Provider.Hang("slow")
	note(w, "slow")
	note(w, "next")
	hang.Await(t, 1)
	w.Deploy(follower(10))
	hang.Release()
	w.Settle()
	w.Totals(map[string]int64{"seen": 11})
}

type Added struct{ Amount int64 }

func TestADeployIsCheckedWholeAndABadOneChangesNothing(t *testing.T) {
	w := New(t)
	w.Deploy(follower(1))
	clash, misreads := sdk.NewModule("clash"), sdk.NewModule("misreads")
	sdk.NewAggregate[sdk.None](clash, "cell")
	sdk.Policy(misreads, "misread", sdk.On(sdk.Foreign("cell"), func(*sdk.Attempt, sdk.Event[Added]) error { return nil }))
	for reason, module := range map[string]app.Module{
		"clashes": clash, "reads Added.amount, which the event does not have": misreads, "follow follows cell.Noted": sdk.NewModule("fixture"),
	} {
		_, err := deploy(w, force, follower(10), module)
		Fails(t, err, app.Invalid, reason)
	}
	note(w, "x")
	w.Settle()
	w.Totals(map[string]int64{"seen": 1})
}

func TestRemovingNeedsForceAndOrphanedWorkBecomesALetter(t *testing.T) {
	w := New(t)
	w.Deploy(follower(1))
	w.Provider.Answer("x", 500, 200)
	note(w, "x")
	w.Settle()
	_, err := deploy(w, client.DeployOptions{}, sdk.NewModule("follower"))
	Fails(t, err, app.Conflict, "policy follow", "--force")
	dry, err := deploy(w, client.DeployOptions{DryRun: true}, sdk.NewModule("follower"))
	require.NoError(t, err)
	require.Equal(t, "[policy follow] false true", fmt.Sprint(dry[0].Removed, dry[0].Changed, w.Node.Catalog().Reaction("follow") != nil), "the dry run")

	w.Deploy(sdk.NewModule("follower"))
	w.Settle()
	require.Contains(t, w.Letter().Error, "no longer deployed")
	w.Deploy(follower(1))
	w.Retry(w.Letter())
	w.Totals(map[string]int64{"seen": 1})
}

func TestANewReactionStartsAtItsDeployAndOneThatReturnsWhereItStopped(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.IdleTime = 10 * time.Millisecond }))
	asleep := func() {
		require.Eventually(t, func() bool { return len(w.Node.Shards.Awake()) == 0 }, Patience, Tick, "it sleeps")
	}
	note(w, "before")
	asleep()
	w.Deploy(follower(1))
	note(w, "1")
	w.Settle()
	w.Deploy(sdk.NewModule("follower"))
	w.Restart()
	note(w, "2")
	w.AddMany("filler", 2500)
	note(w, "3")
	asleep()
	require.Equal(t, []string{"1"}, w.Provider.Order(), "while it is gone")

	returned := w.Provider.Hang("2")
	w.Deploy(follower(1))
	returned.Await(t, 1)
	note(w, "4")
	returned.Release()
	w.Settle()
	w.Restart()
	w.Settle()
	require.Equal(t, []string{"1", "2", "3", "4"}, w.Provider.Order(), "in the end")
}

func TestRevisionsAreKeptThroughRestartsForARollback(t *testing.T) {
	slow.Test(t)
	w := New(t)
	ctx := t.Context()
	for _, dir := range []string{"examples/bank", "examples/ledger"} {
		_, err := w.Client.Deploy(ctx, rig.File(t, Path(dir)), client.DeployOptions{})
		require.NoError(t, err)
	}
	_, err := w.Client.Remove(ctx, "bank", force)
	Fails(t, err, app.Invalid, "follows wallet.Deposited")
	_, err = w.Client.Remove(ctx, "ledger", client.DeployOptions{})
	Fails(t, err, app.Conflict, "query total")
	_, err = w.Client.Remove(ctx, "ledger", force)
	require.NoError(t, err)
	_, err = w.Client.Rollback(ctx, "bank", 0, force)
	Fails(t, err, app.NotFound, "no such earlier revision")

	w.Restart()
	require.Equal(t, 404, w.HTTP("GET", "queries/total", "").Status, "a query of the removed module")
	back, err := w.Client.Rollback(ctx, "ledger", 0, client.DeployOptions{})
	require.NoError(t, err)
	revisions, err := w.Client.Revisions(ctx, "ledger")
	require.NoError(t, err)
	require.Equal(t, "2 4 2 true false", fmt.Sprint(back.Revision, len(back.Added), len(revisions), revisions[0].Active, revisions[1].Active), "the rollback")
}
