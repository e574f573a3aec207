package shard_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// holdCommits stops every turn that writes just before its commit.
func holdCommits(t *testing.T, w *World) *Hang {
	t.Helper()
	hang := NewHang()
	t.Cleanup(hang.Release)
	w.BeforeCommit(func([]*store.Batch) error {
		hang.Wait(nil)
		return nil
	})
	return hang
}

func calls(w *World, key string, payloads ...string) (all []*shard.Call) {
	for _, payload := range payloads {
		target := app.Target{Tenant: w.Tenant, Aggregate: "cell", ID: "a", Name: "add"}
		call := shard.Resolve(w.Node.Catalog(), app.Message{Target: target, Payload: []byte(payload)}, catalog.ForClients)
		call.Once = &shard.Once{ID: shard.Identity(key, payload), Window: time.Hour}
		all = append(all, call)
	}
	return all
}

func TestASecondProcessCannotOpenTheFolder(t *testing.T) {
	w := New(t)
	_, err := node.Open(t.Context(), w.Config)
	require.ErrorContains(t, err, "another actord is using it")
	w.Add("a", 1)
}

func TestVersionsAndPositionsHaveNoGaps(t *testing.T) {
	w := New(t)
	for range 2 {
		var clients sync.WaitGroup
		for c := range 8 {
			clients.Go(func() {
				for i := range 25 {
					_, _ = w.Try(fmt.Sprint(i%3), "add", N([]int64{1, -1000, 13, 2}[(c+i)%4]))
				}
			})
		}
		clients.Wait()
		w.Run("0", "fill", `{"events":3,"bytes":1}`)
		w.Restart()
	}
	events, versions, ids := w.Events(), map[string]int64{}, map[string]bool{}
	for i, event := range events {
		versions[event.AggregateID]++
		ids[event.ID] = true
		require.Equal(t, []int64{int64(i + 1), versions[event.AggregateID]}, []int64{event.Position, event.Version}, "position and version")
	}
	require.Equal(t, []int{206, 206}, []int{len(events), len(ids)}, "events, and distinct ids")
}

func TestAnEventRecordsItsCircumstances(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	w := New(t).As("billing")
	w.HTTP("POST", "aggregates/cell/a/add", N(1), "traceparent", trace)
	e := w.Events()[0]
	require.Equal(t, fmt.Sprint("Added ", 1, `{"n":1}`, w.Clock.Now(), app.Caller{Role: app.Backend, Subject: "billing"}, "", 0, trace), fmt.Sprint(e.Type, " ", e.SchemaVersion, string(e.Payload), e.Time.UnixMicro(), e.Caller, e.CausationID, e.Depth, e.Trace), "the event")
	require.Equal(t, e.ID, e.CorrelationID, "the correlation id")
}

func TestAnEventIDIsNotReusedAfterARestore(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	restore := w.Backup()
	w.Add("a", 2)
	lost := w.Events()[1]
	restore()
	w.Add("a", 2)
	require.NotEqual(t, lost.ID, w.Events()[1].ID)
}

func TestTimeNeverDecreasesAndACommandReadsItsEventsTime(t *testing.T) {
	w := New(t)
	var last time.Time
	for _, step := range []time.Duration{time.Hour, -2 * time.Hour, 0, 3 * time.Hour} {
		w.Clock.Step(step)
		if step == 0 {
			w.Restart()
		}
		told := w.Run("a", "stamp_and_tell", "").Result
		events := w.Events()
		at := events[len(events)-1].Time
		require.Equal(t, JSON(at), string(told), "the time that the command read")
		require.False(t, at.Before(last), "time went back from %v to %v", last, at)
		last = at
	}
}

func TestNothingLeavesBeforeItsWriteIsCommitted(t *testing.T) {
	w := New(t)
	w.Add("b", 1)
	hang := holdCommits(t, w)
	var left atomic.Int64
	var clients sync.WaitGroup
	leave := func(request func()) {
		clients.Go(func() {
			request()
			left.Add(1)
		})
	}
	// The first turn waits here while the rest queue up, so that they share the second.
	clients.Go(func() { w.Add("b", 1) })
	hang.Await(t, 1)
	leave(func() { w.Keyed("k").Add("a", 5) })
	leave(func() { w.Script("s", Fetch("effect")) })
	time.Sleep(50 * time.Millisecond)
	leave(func() { w.Keyed("k").Add("a", 5) })
	leave(func() { _, _ = w.Try("a", "add", N(-6)) })
	leave(func() { w.Cell("a") })
	leave(func() { w.Events() })
	time.Sleep(50 * time.Millisecond)
	hang.Pass()
	hang.Await(t, 1)
	time.Sleep(50 * time.Millisecond)
	require.Equal(t, []int{0, 0}, []int{int(left.Load()), len(w.Provider.Order())}, "replies and outside calls before the commit")
	hang.Release()
	clients.Wait()
	w.Settle()
	require.Equal(t, []string{"effect"}, w.Provider.Order(), "outside calls")
}

func TestWaitingCommandsShareOneCommit(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	var commits atomic.Int64
	w.BeforeCommit(func([]*store.Batch) error {
		commits.Add(1)
		time.Sleep(20 * time.Millisecond)
		return nil
	})
	var clients sync.WaitGroup
	for range 100 {
		clients.Go(func() { w.Add("a", 1) })
	}
	clients.Wait()
	require.LessOrEqual(t, commits.Load(), int64(50), "commits for 100 commands")
}

func TestAFailingCommandLeavesItsBatchAlone(t *testing.T) {
	w := New(t)
	line := func(command, payload string) string {
		return fmt.Sprintf(`{"aggregate":"cell","id":"a","command":%q,"payload":%s}`+"\n", command, payload)
	}
	replies := w.HTTP("POST", "batch", line("add", N(1))+line("misbehave", `{"how":"panic"}`)+line("add", N(-5))+line("add", N(13))+line("add", N(2))).Body
	for i, want := range []string{`"version":1`, `"handler_failed"`, `"Negative"`, `"invalid"`, `"version":2`} {
		require.Contains(t, strings.Split(replies, "\n")[i], want)
	}
	w.Totals(map[string]int64{"a": 3})
}

func TestAFailedCommitIsForgottenAndTheShardServesAgain(t *testing.T) {
	for code, cause := range map[app.Code]error{app.Unavailable: errors.New("I/O error"), app.StorageFull: &sqlitewriter.Error{Code: 13}} {
		w := New(t)
		w.Add("a", 1)
		w.BeforeCommit(func([]*store.Batch) error { return cause })
		results := execute(w, calls(w, "k", N(10), N(-100), N(20))...)
		require.Len(t, results, 3)
		for _, result := range results {
			Fails(t, result.Err, code, "the outcome is unknown")
		}
		w.Totals(map[string]int64{"a": 1})

		w.BeforeCommit(nil)
		results = execute(w, calls(w, "k", N(10))...)
		require.Equal(t, `{"version":2,"position":2,"events":["Added"],"result":11}`, string(results[0].Reply.JSON()), "the reply")
	}
}

func TestOverloadIsRefusedAndAttemptsStillCommit(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.QueuedCommands = 4 }))
	provider := w.Provider.Hang("slow")
	w.Script("s", Fetch("slow"), Add("done", 1))
	provider.Await(t, 1)

	hang := holdCommits(t, w)
	var clients sync.WaitGroup
	clients.Go(func() { w.Add("a", 1) })
	hang.Await(t, 1)
	responses := make(chan Response, 10)
	for range cap(responses) {
		clients.Go(func() { responses <- w.HTTP("POST", "aggregates/cell/a/add", N(1)) })
	}
	for range 6 {
		refused := <-responses
		require.Equal(t, "503 [1]", fmt.Sprint(refused.Status, refused.Header["Retry-After"]), "the refusal")
		require.Contains(t, refused.Body, `"unavailable"`)
		require.Contains(t, refused.Body, "4 waiting")
	}
	provider.Release()
	time.Sleep(50 * time.Millisecond) // the attempt meets the full mailbox
	hang.Release()
	clients.Wait()
	w.Settle()
	w.Totals(map[string]int64{"a": 5, "done": 1})
	require.Len(t, w.Provider.Visits("slow"), 1, "runs of the attempt")
}

func TestAClientMayStateTheVersionThatItExpects(t *testing.T) {
	w := New(t)
	status := func(headers ...string) int { return w.HTTP("POST", "aggregates/cell/a/add", N(1), headers...).Status }
	got := []int{status("If-Match", "*"), status("If-None-Match", "*"), status("If-None-Match", "*")}
	tag := w.HTTP("GET", "aggregates/cell/a", "").Header.Get("ETag")
	got = append(got, status("If-Match", tag, "Idempotency-Key", "k"), status("If-Match", tag), status("If-Match", tag, "Idempotency-Key", "k"),
		status("If-Match", "soon"))
	require.Equal(t, []int{412, http.StatusOK, 412, http.StatusOK, 412, http.StatusOK, 400}, got)
	w.Totals(map[string]int64{"a": 2})
}
