package reactions_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func TestARefusalEndsAReactionAtOnceAndItsLetterSaysWhy(t *testing.T) {
	w := New(t)
	for name, c := range map[string]struct {
		step fixture.Step
		want string
	}{
		"a returned rejection":     {Do("reject"), "terminal after 1"},
		"a dispatch's rejection":   {Add("a", -1), "terminal after 1"},
		"a payload of wrong shape": {Ignoring(Dispatch("a", "add", `{"m":1}`)), "terminal after 1"},
		"a payload that is unfit":  {Add("a", 13), "terminal after 1"},
		"an unknown command":       {Dispatch("a", "absent", "{}"), "terminal after 1"},
		"an invalid timer":         {after(-time.Second, Add("a", 1)), "terminal after 1"},
		"a forbidden call":         {as("call", "other", Add("a", 1)), "terminal after 1"},
		"a terminal error":         {Do("terminal"), "terminal after 1"},
		"any other error":          {Do("fail"), "exhausted after 3"},
	} {
		w := w.In(strings.NewReplacer(" ", "-", "'", "").Replace(name))
		w.Run("s", "hurry", Steps(c.step))
		w.Run("s", "hurry", Steps(Add("next", 1)))
		w.Advance(2 * time.Minute)
		letter := w.Letter()
		require.Equal(t, c.want, fmt.Sprint(letter.Reason, " after ", letter.Attempts), name)
		w.Totals(map[string]int64{"next": 1})
	}
}

func TestAHandlerCanAskForARetryAfterAWait(t *testing.T) {
	w := New(t)
	w.Run("s", "hurry", Steps(Fetch("x"), fixture.Step{Do: "later", Delay: time.Hour}))
	w.Advance(time.Hour - time.Microsecond)
	w.Deploy(Fixture(t))
	w.Restart()
	w.Settle()
	require.Len(t, w.Provider.Visits("x"), 1, "runs before the wait has ended")
	w.Advance(time.Microsecond)
	require.Len(t, w.Provider.Visits("x"), 2, "runs when it has")
	w.Advance(time.Hour)
	require.Equal(t, "exhausted", w.Letter().Reason)
}

func TestACommitThatKeepsFailingBacksOffAndCountsNoAttempt(t *testing.T) {
	w := New(t)
	var mended atomic.Bool
	w.BeforeCommit(func(batches []*store.Batch) error {
		for _, batch := range batches {
			if len(batch.Done) > 0 && !mended.Load() {
				return errors.New("no room")
			}
		}
		return nil
	})
	w.Run("s", "hurry", Steps(Fetch("x"), Add("a", 1)))
	pass := func(seconds int) {
		for range 2 * seconds {
			// A turn that fails is an error to those who wait for it.
			require.Eventually(t, func() bool { return w.Node.Quiesce(t.Context()) == nil }, Patience, Tick)
			w.Clock.Advance(time.Second / 2)
		}
	}
	pass(5)
	require.Len(t, w.Provider.Visits("x"), 3, "runs in five seconds")
	require.Contains(t, w.Retries()[0].Error, "its commit failed")
	pass(60)
	require.LessOrEqual(t, len(w.Provider.Visits("x")), 7, "runs in a minute")

	mended.Store(true)
	pass(31)
	w.Totals(map[string]int64{"a": 1})
	visits := w.Provider.Visits("x")
	require.Equal(t, 1, visits[len(visits)-1].Number, "the number of the last run")
}
