package shard_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/sdk"
)

// Added is the fixture's event as other code reads it.
type Added struct{ N int64 }

func (e Added) Apply(c *fixture.Cell) { c.Total += 2 * e.N }

func doubling() *sdk.Module {
	module := sdk.NewModule("fixture")
	sdk.NewAggregate[fixture.Cell](module, "cell", Added{})
	return module
}

func TestASnapshotSparesTheFoldButOnlyForItsOwnCode(t *testing.T) {
	var folded atomic.Int64
	w := NewWith(t, Watched(t, func(r *app.Request) { folded.Add(int64(len(r.Facts))) }))
	w.AddMany("a", 2500)
	w.Restart()
	w.Totals(map[string]int64{"a": 2500})
	require.Zero(t, folded.Load(), "events folded after a restart")
	w.In("other").Totals(map[string]int64{"a": 0})

	w.Deploy(doubling())
	w.Totals(map[string]int64{"a": 5000})
	w.Restart()
	w.Totals(map[string]int64{"a": 5000})
	w.Deploy(Fixture(t))
	require.Equal(t, "2501", string(w.Add("a", 1).Result), "the result")
}

func TestALargeStateSurvivesSleep(t *testing.T) {
	w := New(t)
	for range 3 {
		w.Run("a", "fill", `{"events":70,"bytes":500}`)
		w.Restart()
	}
	require.Len(t, w.Cell("a").Notes, 210, "notes")
}

func TestALongFoldHoldsUpNoOtherStream(t *testing.T) {
	w := New(t)
	w.AddMany("long", 5000)
	w.Add("short", 1)
	var order []string
	var mu sync.Mutex
	folding := NewHang()
	w.Deploy(Watched(t, func(r *app.Request) {
		mu.Lock()
		order = append(order, r.Target.ID)
		mu.Unlock()
		if r.Target.ID == "long" {
			folding.Wait(nil)
		}
	}))
	var clients sync.WaitGroup
	clients.Go(func() { w.Add("long", 1) })
	folding.Await(t, 1)
	clients.Go(func() { w.Add("short", 1) })
	time.Sleep(50 * time.Millisecond)
	folding.Release()
	clients.Wait()
	require.Contains(t, strings.Join(order, " "), "long short short long")
	w.Totals(map[string]int64{"long": 5001, "short": 2})
}

func TestAnUnknownEventFailsTheLoad(t *testing.T) {
	w := New(t)
	w.AddMany("long", 1500)
	w.Deploy(Fixture(t))
	for _, id := range []string{"long", "short"} {
		w.Run(id, "stamp", "")
	}
	w.Deploy(doubling())
	for _, id := range []string{"long", "short"} {
		_, err := w.Client.State(t.Context(), w.Tenant, "cell", id)
		Fails(t, err, app.HandlerFailed, "does not know the stored event Stamped")
	}
}

func TestAHandlersWriteToItsStateIsNotStored(t *testing.T) {
	w := New(t)
	text := strings.Repeat("large enough for a guest to keep ", 100)
	w.Run("a", "note", JSON(fixture.Noted{Text: text}))
	w.Run("a", "misbehave", `{"how":"mutate"}`)
	require.Equal(t, "1", string(w.Add("a", 0).Result), "what the next command sees")
	require.Equal(t, fixture.Cell{Total: 1, Notes: map[string]uint64{text: 0}}, w.Cell("a"), "the state")
}

func TestAStateThatWouldLoseDataIsRefused(t *testing.T) {
	type leaky struct{ secret int }
	module := sdk.NewModule("leaky")
	sdk.NewAggregate[leaky](module, "leaky")
	_, err := New(t).Node.Deployer.Prepare(t.Context(), []app.Module{module}, nil)
	Fails(t, err, app.Invalid, "secret", "unexported")
	_ = leaky{}.secret
}

func TestIntegersAndUnicodeSurviveEveryPath(t *testing.T) {
	const text, id = "é😀\u2028<&>\"\\\x00\t\uFFFD'; DROP TABLE events;--", "a/b ?#%2F😀"
	w := New(t)
	quoted, _ := json.Marshal(text)
	note := fmt.Sprintf(`{"text":%s,"big":18446744073709551615}`, quoted)
	w.Run(id, "note", note)
	require.Equal(t, "9223372036854775807", string(w.Add(id, math.MaxInt64).Result), "the result")
	later := Dispatch("timed", "note", note)
	later.Do = "schedule"
	sent := Dispatch("sent", "note", note)
	sent.Do = "send"
	w.Script("s", Dispatch("staged", "note", note), later, sent)
	w.Settle()
	w.Deploy(Fixture(t))
	w.Restart()
	for _, each := range []string{id, "staged", "timed", "sent"} {
		require.Equal(t, map[string]uint64{text: math.MaxUint64}, w.Cell(each).Notes, "the notes of "+each)
	}
	var stored fixture.Noted
	require.NoError(t, json.Unmarshal(w.Events()[0].Payload, &stored))
	require.Equal(t, fixture.Noted{Text: text, Big: math.MaxUint64}, stored, "the event")
	require.Equal(t, id, w.Events()[0].AggregateID, "its aggregate's id")
}

func TestEventsArePlainRows(t *testing.T) {
	w := New(t)
	w.Add("a", 7)
	w.Stop()
	db, err := sql.Open("sqlite", w.File())
	require.NoError(t, err)
	defer db.Close()
	var row string
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT printf('%s/%s %s %d', aggregate, aggregate_id, type, payload ->> 'n') FROM events`).Scan(&row))
	require.Equal(t, "cell/a Added 7", row, "the row")
}

func TestOutputPastItsLimitIsRefused(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.BodyBytes, l.StateBytes = 1000, 10_000 }))
	_, err := w.Try("a", "fill", `{"events":1,"bytes":1000}`)
	Fails(t, err, app.TooLarge, "event", "1000")
	w.Run("a", "fill", `{"events":9,"bytes":900}`)
	_, err = w.Try("a", "fill", `{"events":9,"bytes":900}`)
	Fails(t, err, app.TooLarge, "state", "10000")
	_, err = w.Operate("retrying", Dispatch("b", "fill", `{"events":9,"bytes":900}`), Dispatch("c", "fill", `{"events":9,"bytes":900}`))
	Fails(t, err, app.TooLarge, "attempt's writes")
	require.Len(t, w.Events(), 9)
}
