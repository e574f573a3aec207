package reactions_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

var panicking = Dispatch("a", "misbehave", `{"how":"panic"}`)

// added lists what was added to a cell, in order.
func added(w *World, id string) (all []string) {
	for _, event := range w.Events() {
		if event.AggregateID == id {
			all = append(all, string(event.Payload))
		}
	}
	return all
}

// scheduleRungs sets timers of which each is rejected unless all that are due before it have run.
func scheduleRungs(w *World, count int) {
	for i := count; i > 0; i-- {
		schedule(w, client.When{Delay: time.Duration(2*i+1) * time.Minute}, Add("a", int64(-100*i)))
		schedule(w, client.When{Delay: time.Duration(2*i) * time.Minute}, Add("a", int64(100*i)))
	}
}

func TestAnAggregatesTimersRunInTheOrderOfTheirTimesAfterAnOutage(t *testing.T) {
	w := New(t)
	scheduleRungs(w, 40)
	w.Stop()
	w.Clock.Advance(3 * time.Hour)
	w.Start()
	w.Settle()
	require.Equal(t, client.Status{Position: 80}, w.Status())
}

func TestTimersThatFormat1StoredRunInOrderToo(t *testing.T) {
	w := New(t)
	scheduleRungs(w, 20)
	w.Stop()
	w.Alter(`UPDATE actord_tasks SET state = 1, queue = ':timer', lane = '', since = 0, span = 0, until = 0`)
	w.Clock.Advance(3 * time.Hour)
	w.Start()
	w.Settle()
	require.Equal(t, client.Status{Position: 40}, w.Status())
}

func TestAFailingTimerHoldsUpOnlyItsAggregatesLaterOnes(t *testing.T) {
	w := New(t)
	failing := schedule(w, client.When{Delay: time.Second}, panicking)
	schedule(w, client.When{Delay: 2 * time.Second}, Add("a", 1))
	schedule(w, client.When{Delay: 2 * time.Second}, Add("b", 1))
	w.Advance(5 * time.Second)
	w.Totals(map[string]int64{"a": 0, "b": 1})
	_, err := w.Client.CancelTimer(t.Context(), w.Tenant, failing.Timer)
	require.NoError(t, err)
	w.Settle()
	w.Totals(map[string]int64{"a": 1})
}

func TestARejectedRunIsLoggedAndCountedAndRunsItsFallbackBeforeLaterTimers(t *testing.T) {
	w := New(t)
	fallback := &client.Fallback{Command: "add", Payload: []byte(N(7))}
	scheduled := schedule(w, client.When{Delay: time.Hour, OrElse: fallback}, Add("a", -1))
	schedule(w, client.When{Delay: time.Hour}, Add("a", -7))
	require.Equal(t, &client.Fallback{Aggregate: "cell", AggregateID: "a", Command: "add", Payload: []byte(N(7))}, timers(w)[0].OrElse)
	schedule(w, client.When{Cron: "@hourly", OrElse: &client.Fallback{AggregateID: "x/y", Command: "add", Payload: []byte(N(1))}}, Add("b", -1))
	w.Script("s", orElse(after(time.Minute, Add("c", -1)), Dispatch("d", "add_inside", N(1))))
	w.Advance(2 * time.Hour)
	require.Equal(t, []string{N(7), N(-7)}, added(w, "a"))
	w.Totals(map[string]int64{"x/y": 2, "d": 1})
	require.Equal(t, client.Status{Position: 6, Timers: 1, TimersRejected: 4}, w.Status())
	require.Regexp(t, `WARN .*rejected.* timer=`+scheduled.Timer+` command=cell/a/add rejection=Negative`, w.Log())
}

func TestATimerHasItsOwnRetrySettingsAndItsFallbackRunsOnceWhenItIsGivenUp(t *testing.T) {
	w := New(t)
	schedule(w, client.When{
		Retry: app.Retry{Attempts: 2, FirstMillis: 60_000}, OrElse: &client.Fallback{AggregateID: "b", Command: "add", Payload: []byte(N(1))},
	}, panicking)
	w.Advance(44 * time.Second)
	require.Equal(t, int64(1), timers(w)[0].Attempts)
	w.Advance(16 * time.Second)
	letter := w.Letter()
	require.Equal(t, "exhausted after 2", fmt.Sprint(letter.Reason, " after ", letter.Attempts))
	w.Retry(letter)
	w.Advance(time.Minute)
	w.Totals(map[string]int64{"b": 1})

	own := orElse(after(time.Second, panicking), Add("c", 1))
	own.Attempts = 3
	w.Script("s", own)
	w.Advance(time.Minute)
	w.Totals(map[string]int64{"c": 0})
	w.Advance(61 * time.Second)
	w.Totals(map[string]int64{"c": 1})
	require.Equal(t, int64(3), w.Status().TimersGivenUp)
}

func TestABadFallbackOrRetrySettingIsRefused(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	for query, cause := range map[string]string{
		"or_else=add":                 "give one of delay",
		"delay=1s&or_else=absent":     "the fallback",
		"delay=1s&or_else=add":        "the fallback",
		"delay=1s&or_else=cell/add":   "type/id/command",
		"delay=1s&or_else_payload=1":  "no or_else",
		"delay=1s&attempts=0":         "attempts",
		"delay=1s&retry_first=soon":   "retry_first",
		"delay=1s&retry_max=2000000h": "200 years",
		"cron=%40every+-5m":           "whole seconds",
		"cron=%40every+1500ms":        "whole seconds",
		"cron=0+0+*+*+8":              "cron",
		"delay=1s&or_else=add&or_else_payload=" + url.QueryEscape(N(13)):       "unlucky",
		"delay=1s&or_else=add_inside&or_else_payload=" + url.QueryEscape(N(1)): "the fallback",
	} {
		response := w.HTTP("POST", "aggregates/cell/a/add?"+query, N(1))
		require.Contains(t, []int{400, 404}, response.Status, query)
		require.Contains(t, response.Body, cause, query)
	}
	require.Equal(t, client.Status{Position: 1}, w.Status())

	schedule(w.Keyed("k"), client.When{Delay: time.Hour}, Add("a", 1))
	_, err := w.Client.Schedule(t.Context(), w.Keyed("k").Request("a", "add", N(1)), client.When{Delay: time.Hour, Retry: app.Retry{Attempts: 1}})
	Fails(t, err, app.KeyReused)
}

func TestACronLineRunsOnceOnEachDayOfAClockChange(t *testing.T) {
	w := New(t)
	for id, eve := range []string{"2030-03-30", "2030-10-26"} {
		start, err := time.Parse(time.DateOnly, eve)
		require.NoError(t, err)
		w.Clock.Advance(start.Sub(client.Time(w.Clock.Now())))
		schedule(w, client.When{Cron: "CRON_TZ=Europe/Paris 30 2 * * *"}, Add(fmt.Sprint(id), 1))
		w.Advance(72 * time.Hour)
		var runs []string
		for _, moment := range moments(w, fmt.Sprint(id)) {
			runs = append(runs, rig.Epoch.Add(moment).Format("02 15:04"))
		}
		require.Equal(t, [][]string{{"30 01:30", "31 01:00", "01 00:30"}, {"26 00:30", "27 00:30", "28 01:30"}}[id], runs)
	}
}
