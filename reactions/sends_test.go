package reactions_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/reactions"
)

func send(id string, n int64) fixture.Step {
	return as("send", "other", Dispatch(id, "add_open", N(n)))
}

func orElse(step, fallback fixture.Step) fixture.Step {
	step.OrElse = &fallback
	return step
}

func TestSendsArriveOnceAndInOrderThroughFailuresAndSleep(t *testing.T) {
	w, other := pair(t, Limits(func(l *app.Limits) { l.IdleTime, l.OpenShards = time.Millisecond, 1 }))
	var script []fixture.Step
	var want []string
	for i := range 600 {
		id := fmt.Sprint(i)
		script, want = append(script, send(id, 1)), append(want, id)
		if i%200 == 100 {
			script[i] = as("send", "other", Dispatch("", "open", Steps(Add(id, 1))))
		}
	}
	w.Script("s", script...)
	var turns atomic.Int64
	w.BeforeCommit(func([]*store.Batch) error {
		if n := turns.Add(1); n%3 == 0 && n < 60 {
			return errors.New("I/O error")
		}
		return nil
	})
	require.Eventually(t, func() bool {
		w.Clock.Advance(time.Second)
		status, err := w.Client.Status(t.Context(), w.Tenant)
		return err == nil && status.Pending == 0
	}, Patience, Tick, "all have arrived")
	w.BeforeCommit(nil)
	require.Equal(t, want, streams(other.Events())[1:], "the order of arrival")
}

// verbose gives the command add_open a result of a quarter of what sends may hold at once.
type verbose struct{ app.Module }

func (v verbose) Invoke(ctx context.Context, limit time.Duration, r *app.Request, host app.Host) (*app.Response, error) {
	response, err := v.Module.Invoke(ctx, limit, r, host)
	if err == nil && r.Kind == app.Decide && r.Target.Name == "add_open" {
		response.Result = []byte(strconv.Quote(strings.Repeat("x", reactions.MaxUnreadReplyBytes/4)))
	}
	return response, err
}

func TestSendsWithLargeRepliesTravelAFewAtATimeAndAllArriveInOrder(t *testing.T) {
	w := NewWith(t, verbose{Fixture(t)})
	other := w.In("other")
	other.Run("exists", "stamp", "")
	var script []fixture.Step
	var want []string
	for i := range 12 {
		script, want = append(script, send(fmt.Sprint(i), 1)), append(want, fmt.Sprint(i))
	}
	w.Script("s", script...)
	w.Advance(time.Second)
	require.Equal(t, want, streams(other.Events())[1:], "the order of arrival")
	require.Equal(t, int64(1+3), w.Node.Engine.Claims(), "the attempts: the script's, and one for every four sends")
}

func TestRestoringTheSenderNeitherDoublesASendNorDropsANewOne(t *testing.T) {
	w, other := pair(t)
	w.Run("s", "defer", Steps(send("a", 1), send("a", 1), orElse(send("b", -5), Add("refund", 1))))
	restore := w.Backup()
	w.Advance(time.Hour)
	other.Add("b", 100)
	w.Advance(1000 * 24 * time.Hour)
	other.Keyed("sweep").Add("c", 1)

	restore()
	w.Script("t", send("a", 10))
	w.Settle()
	other.Totals(map[string]int64{"a": 12, "b": 100})
	w.Totals(map[string]int64{"refund": 1})
}

func TestRestoringTheReceiverDropsNoNewSend(t *testing.T) {
	w, other := pair(t)
	restore := other.Backup()
	w.Script("s", send("a", 1))
	w.Settle()
	restore()
	w.Script("s", send("a", 10))
	w.Settle()
	other.Totals(map[string]int64{"a": 10})
}

func TestARefusedSendRunsItsFallbackOnceAndFreesTheOrder(t *testing.T) {
	w, other := pair(t)
	w.Script("s",
		orElse(send("a", -1), Add("rejected", 1)), orElse(send("a", 13), Add("invalid", 1)),
		orElse(as("send", "other", Dispatch("a", "add_open", `{"m":1}`)), Add("invalid", 1)),
		orElse(as("send", "ghost", send("a", 1)), Add("no tenant", 1)),
		orElse(as("send", "other", Dispatch("", "open", Steps(Do("reject")))), Add("rejected", 1)),
		orElse(send("a", 5), Add("unused", 1)))
	w.Advance(time.Hour)
	w.Totals(map[string]int64{"rejected": 2, "invalid": 2, "no tenant": 1, "unused": 0})
	other.Totals(map[string]int64{"a": 5})
	require.Equal(t, fmt.Sprint(client.Status{Position: 6}, false), fmt.Sprint(w.Status(), w.In("ghost").Exists()), "the status, and whether a send created a tenant")
}

func TestARefusalWithoutAFallbackIsALetterWhoseRetryIsANewSend(t *testing.T) {
	w, other := pair(t)
	w.Script("s", send("a", -1))
	w.Settle()
	w.Retry(w.Letter())
	letter := w.Letter()
	require.Contains(t, letter.Kind+letter.Error, "send")
	require.Contains(t, letter.Kind+letter.Error, "Negative")
	other.Add("a", 3)
	w.Retry(letter)
	other.Totals(map[string]int64{"a": 2})
}

func TestAFallbackThatIsRejectedIsALetter(t *testing.T) {
	w, _ := pair(t)
	w.Script("s", orElse(send("a", -1), Add("a", -1)))
	w.Settle()
	w.Add("a", 5)
	w.Retry(w.Letter())
	w.Totals(map[string]int64{"a": 4})
}

func TestASendThatFailsOrConflictsIsRedeliveredBeforeThoseBehindIt(t *testing.T) {
	w, other := pair(t)
	w.Provider.Answer("x", 500, 200)
	hang := w.Provider.Hang("x")
	mustOperate(w, "single", as("send", "other", Dispatch("", "single", Steps(Add("first", 1), Fetch("x")))), send("second", 1))
	hang.Await(t, 1)
	hang.Pass()
	w.Settle()
	w.Clock.Advance(time.Second)
	hang.Await(t, 1)
	other.Add("first", 1)
	hang.Release()
	w.Advance(time.Minute)
	require.Equal(t, []string{"exists", "first", "first", "second"}, streams(other.Events()), "the order")
	require.Equal(t, []int{3, 0}, []int{len(w.Provider.Visits("x")), len(w.Letters())}, "deliveries and letters")
}

func TestSendsKeepTheirOrderWhenTheClockStepsBack(t *testing.T) {
	w, other := pair(t)
	w.Provider.Answer("x", 500)
	mustOperate(w, "single", as("send", "other", Dispatch("", "open", Steps(Fetch("x"), Add("1", 1)))))
	w.Advance(100 * time.Millisecond)
	mustOperate(w, "single", send("2", 1))
	w.Clock.Step(-time.Second)
	w.Restart()
	mustOperate(w, "single", send("3", 1))
	w.Provider.Answer("x", 200)
	w.Advance(time.Hour)
	require.Equal(t, []string{"exists", "1", "2", "3"}, streams(other.Events()), "the order")
}
