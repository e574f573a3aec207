package reactions_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestGivingUpStoresALetterAndFreesTheStream(t *testing.T) {
	w := New(t)
	w.Run("s", "hurry", Steps(Add("staged", 1), Do("panic")))
	w.Run("s", "hurry", Steps(Add("next", 1)))
	w.Advance(time.Hour)
	letter := w.Letter()
	require.Equal(t, fmt.Sprint("policy", "hurry", 3, w.Events()[0].ID), fmt.Sprint(letter.Kind, letter.Handler, letter.Attempts, letter.Trigger.ID), "the letter")
	failure := letter.Error + letter.Stack + string(letter.Trigger.Payload)
	require.Contains(t, failure, "the fixture panicked")
	require.Contains(t, failure, "fixture/cell.go")
	require.Contains(t, failure, `"do":"panic"`)
	w.Totals(map[string]int64{"staged": 0, "next": 1})
	require.Equal(t, client.Status{Position: 3, Letters: 1}, w.Status())
}

func TestARetryKeepsTheKeyUnlessAskedForANewOne(t *testing.T) {
	w := New(t)
	w.Provider.Answer("x", 400, 400, 500, 200)
	w.Script("s", Fetch("x"), Add("a", 1))
	w.Settle()
	w.Retry(w.Letter())
	require.Len(t, keys(w.Provider.Visits("x")), 1, "keys")
	_, err := w.Client.RetryLetter(t.Context(), w.Tenant, w.Letter().ID, true)
	require.NoError(t, err)
	w.Advance(time.Minute)
	require.Equal(t, "[1 1 1 2] 2", fmt.Sprint(numbers(w.Provider.Visits("x")), len(keys(w.Provider.Visits("x")))), "attempts and keys")
	w.Totals(map[string]int64{"a": 1})
}

func TestALetterIsSettledOnceWhateverRaces(t *testing.T) {
	w := New(t)
	w.Provider.Answer("x", 400, 200)
	w.Script("s", Fetch("x"), Add("a", 1))
	w.Settle()
	id := w.Letter().ID
	var retried, discarded, refused atomic.Int64
	var operators sync.WaitGroup
	for i := range 20 {
		operators.Go(func() {
			action, count := "retry", &retried
			if i%2 == 0 {
				action, count = "discard", &discarded
			}
			if response := w.HTTP("POST", "letters/"+id+"/"+action, ""); response.Status == 409 {
				count = &refused
			}
			count.Add(1)
		})
	}
	operators.Wait()
	w.Settle()
	require.Equal(t, []int64{1, 19}, []int64{retried.Load() + discarded.Load(), refused.Load()}, "settlements and refusals")
	w.Totals(map[string]int64{"a": retried.Load()})
	_, err := w.Client.RetryLetter(t.Context(), w.Tenant, "unknown", false)
	Fails(t, err, app.NotFound, "no letter")
}

func TestLettersAreFilteredAndRetriedTogether(t *testing.T) {
	w := New(t)
	w.Provider.Answer("x", 400)
	for i := range 300 {
		w.Script(fmt.Sprint(i), Fetch("x"))
	}
	w.Run("s", "hurry", Steps(Do("terminal")))
	w.Settle()
	count := func(status string, filter client.LetterFilter) int {
		letters, err := client.Collect(w.Client.Letters(t.Context(), w.Tenant, status, filter))
		require.NoError(t, err)
		return len(letters)
	}
	require.Equal(t, []int{1, 300, 0, 0}, []int{
		count("", client.LetterFilter{Handler: "hurry"}), count("", client.LetterFilter{Error: "refused"}),
		count("", client.LetterFilter{Kind: "timer"}), count("", client.LetterFilter{Error: "%"}),
	}, "matches")

	// They all fail again, and their new letters must not be retried as well.
	retried, err := w.Client.RetryLetters(t.Context(), w.Tenant, client.LetterFilter{Handler: "script"}, false)
	require.NoError(t, err)
	w.Settle()
	require.Equal(t, []int{300, 300, 301}, []int{int(retried), count("retried", client.LetterFilter{}), count("", client.LetterFilter{})}, "retried, and letters")
}

// picture is all that a client can see of a tenant, but for ids and times.
func picture(w *World) string {
	w.TB.Helper()
	var types []string
	for _, event := range w.Events() {
		types = append(types, event.AggregateID+"."+event.Type)
	}
	status, instance := w.Status(), instances(w)["f"]
	return fmt.Sprint(types, status.Timers, status.Letters, status.Pending, instance.Status, logOf(w, instance))
}

func TestAFailedCommitStoresNothingOfAnyKindOfAttempt(t *testing.T) {
	writes := steps(Add("a", 1), after(100*time.Hour, Add("b", 1)), Add("c", 1))
	for name, kind := range map[string]struct {
		// prepare leaves work whose last step is due in an hour.
		prepare func(*World)
		letter  bool
	}{
		"policy": {prepare: func(w *World) { w.Run("s", "defer", Steps(writes...)) }},
		"process step": {prepare: func(w *World) {
			schedule(w, client.When{Delay: time.Hour}, Dispatch("s", "begin", JSON(cue{Flow: "f", Steps: writes, A: new(5 * time.Hour)})))
		}},
		"deadline": {prepare: func(w *World) { signal(w, "begin", "1", cue{A: new(time.Hour), Later: writes}) }},
		"timer":    {prepare: func(w *World) { schedule(w, client.When{Cron: "0 1 * * *"}, Add("a", 1)) }},
		"give-up": {letter: true, prepare: func(w *World) {
			signal(w, "begin", "1", cue{A: new(time.Hour), Later: append(slices.Clone(writes), Do("terminal"))})
		}},
		"letter retry": {prepare: func(w *World) {
			w.Provider.Answer("x", 400, 500, 200)
			w.Run("s", "hurry", Steps(append(steps(Fetch("x")), writes...)...))
			w.Advance(time.Hour - time.Minute)
			w.Retry(w.Letter())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(w *World) {
				kind.prepare(w)
				w.Settle()
			}
			healthy, w := New(t), New(t)
			run(healthy)
			healthy.Advance(time.Hour)

			run(w)
			failed := NewHang()
			failed.Release()
			var before atomic.Int64
			w.BeforeCommit(func(batches []*store.Batch) error {
				for _, batch := range batches {
					if len(batch.Letters) > 0 || slices.ContainsFunc(batch.Events, func(e app.Event) bool { return e.AggregateID == "a" }) {
						before.Store(batch.Events[0].Position - 1)
						failed.Wait(nil)
						return errors.New("I/O error")
					}
				}
				return nil
			})
			timersBefore := w.Status().Timers
			w.Clock.Advance(time.Hour)
			failed.Await(t, 1)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				status, err := w.Client.Status(t.Context(), w.Tenant)
				require.NoError(c, err)
				// These are on t because no later look can make up for a part that was stored.
				assert.Equal(t, before.Load(), status.Position)
				assert.LessOrEqual(t, status.Timers, timersBefore)
				assert.Zero(t, status.Letters)
			}, Patience, Tick, "a turn commits")
			w.Stop()
			w.BeforeCommit(nil)
			w.Start()
			w.Advance(time.Minute)
			require.Equal(t, picture(healthy), picture(w), "the tenant afterwards")
			require.Equal(t, kind.letter, w.Status().Letters == 1, "a letter")
		})
	}
}
