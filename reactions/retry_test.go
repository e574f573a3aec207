package reactions_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

// crash leaves the data folder as a kill would, and starts the node on it.
// Nothing may be committing meanwhile.
func crash(w *World) {
	w.TB.Helper()
	w.Status()
	image := filepath.Join(w.TB.TempDir(), "image")
	require.NoError(w.TB, os.CopyFS(image, os.DirFS(w.Config.Dir)))
	w.Stop()
	require.NoError(w.TB, os.RemoveAll(w.Config.Dir))
	require.NoError(w.TB, os.Rename(image, w.Config.Dir))
	w.Start()
}

func TestAPolicySeesEachStreamInOrderAndAFailureHoldsUpOnlyItsOwn(t *testing.T) {
	w := New(t)
	w.Provider.Answer("a1", 500, 200)
	for _, path := range []string{"a1", "a2", "a3"} {
		w.Script("a", Fetch(path))
	}
	w.Settle()
	w.Script("b", Fetch("other stream"))
	w.Settle()
	w.Run("a", "hurry", Steps(Fetch("other policy")))
	w.Settle()
	require.Equal(t, int64(3), w.Status().Pending, "pending")
	w.Advance(time.Second)
	require.Equal(t, []string{"a1", "other stream", "other policy", "a1", "a2", "a3"}, w.Provider.Order(), "the order")
}

func TestASlowProviderOrABusyTenantStarvesNoOther(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.Attempts = 16 }))
	hang := w.Provider.Hang("slow")
	scripts(w, 40, func(int) []fixture.Step { return []fixture.Step{Fetch("slow")} })
	hang.Await(t, 8)
	others := w.Provider.Hang("other")
	w.Run("a", "hurry", Steps(Fetch("other")))
	w.In("other").Script("a", Fetch("other"))
	others.Await(t, 2)
	require.Len(t, w.Provider.Visits("slow"), 8, "attempts at the slow provider")
	others.Release()
	hang.Release()
	w.Settle()
	require.Len(t, w.Provider.Visits("slow"), 40, "attempts in all")
}

func TestTenantsTakeTurnsWhenAttemptsAreScarce(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.Attempts = 1 }))
	hang := w.Provider.Hang("first")
	w.Script("s", Fetch("first"))
	hang.Await(t, 1)
	scripts(w, 20, func(int) []fixture.Step { return []fixture.Step{Fetch("busy")} })
	w.In("other").Script("s", Fetch("other"))
	hang.Release()
	w.Settle()
	require.Contains(t, w.Provider.Order()[:3], "other")
}

func TestAFailureBacksOffAndIsGivenUpWithinADay(t *testing.T) {
	w := New(t)
	w.Script("s", Do("fail"))
	for attempt, full := int64(1), time.Second; attempt < 30; attempt, full = attempt+1, min(2*full, 30*time.Minute) {
		w.Settle()
		retry := w.Retries()[0]
		wait := time.Duration(retry.Due.UnixMicro()-w.Clock.Now()) * time.Microsecond
		require.Equal(t, attempt, retry.Attempts)
		require.LessOrEqual(t, wait, full)
		require.GreaterOrEqual(t, wait, full/2)
		w.Clock.Advance(wait)
	}
	w.Settle()
	letter := w.Letter()
	require.Equal(t, "30 true", fmt.Sprint(letter.Attempts, letter.Time.Sub(rig.Epoch) < 24*time.Hour), "attempts, and within a day")
}

func TestADeployRetriesAtOnceEvenInASleepingShard(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.IdleTime = 10 * time.Millisecond }))
	w.Provider.Answer("flaky", 500, 200)
	w.Run("s", "hurry", Steps(Fetch("flaky")))
	w.Run("s", "defer", Steps(Fetch("not yet")))
	require.Eventually(t, func() bool { return len(w.Provider.Order()) == 1 && len(w.Node.Shards.Awake()) == 0 }, Patience, Tick, "it sleeps")
	hang := w.Provider.Hang("flaky")
	w.Deploy(Fixture(t))
	hang.Await(t, 1)
	hang.Release()
	w.Settle()
	require.Equal(t, []string{"flaky", "flaky"}, w.Provider.Order(), "visits")
}

func TestACleanStopOrAStorageErrorCountsNoAttempt(t *testing.T) {
	w := New(t)
	hang := w.Provider.Hang("slow")
	w.Script("s", Fetch("slow"), Add("a", 1))
	hang.Await(t, 1)
	w.Restart()
	hang.Await(t, 1)
	failed := NewHang()
	failed.Release()
	w.BeforeCommit(func([]*store.Batch) error {
		failed.Wait(nil)
		return errors.New("I/O error")
	})
	hang.Release()
	failed.Await(t, 1)
	w.BeforeCommit(nil)
	require.Eventually(t, func() bool {
		w.Clock.Advance(time.Second)
		return len(w.Provider.Visits("slow")) >= 3
	}, Patience, Tick, "it is done")
	w.Advance(time.Minute)
	w.Totals(map[string]int64{"a": 1})
	require.Equal(t, []int{1}, slices.Compact(numbers(w.Provider.Visits("slow"))), "attempts")
}

func TestAHandlerThatKillsTheProcessEndsAsALetterAndItsNeighbourDoesNot(t *testing.T) {
	w := New(t)
	killer, neighbour := w.Provider.Hang("killer"), w.Provider.Hang("neighbour")
	w.Run("k", "hurry", Steps(Fetch("killer")))
	w.Run("n", "hurry", Steps(Fetch("neighbour"), Add("n", 1)))
	// The first loss is retried at once, although the claim's lease has not lapsed.
	for range 2 {
		killer.Await(t, 1)
		neighbour.Await(t, 1)
		crash(w)
	}
	require.Equal(t, "2 4", fmt.Sprint(w.Status().Failing, len(w.Provider.Order())), "visits before the back-off ends")

	neighbour.Release()
	w.Clock.Advance(time.Minute)
	killer.Await(t, 1)
	crash(w)
	w.Advance(time.Hour)
	letter := w.Letter()
	require.Equal(t, "k3the server died while the handler ran", fmt.Sprint(letter.Trigger.AggregateID, letter.Attempts, letter.Error), "the letter")
	w.Totals(map[string]int64{"n": 1})
}

func TestInterruptedWorkResumesThoughTheWallClockIsBehind(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	w.Clock.Step(-time.Hour)
	hang := w.Provider.Hang("x")
	w.Script("s", Fetch("x"))
	hang.Await(t, 1)
	w.Stop()
	hang.Release()
	w.Start()
	w.Settle()
	require.Len(t, w.Provider.Visits("x"), 2, "visits")
}
