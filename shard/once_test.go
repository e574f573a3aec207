package shard_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func post(w *World, path, payload, key string) Response {
	w.TB.Helper()
	return w.HTTP("POST", "aggregates/cell/"+path, payload, "Idempotency-Key", key)
}

func TestARepetitionGetsTheFirstReply(t *testing.T) {
	for _, command := range []string{"add", "add_once"} {
		w := New(t)
		first := post(w, "a/"+command, N(5), "k")
		w.Add("a", 1)
		w.Restart()
		again := post(w, "a/"+command, ` { "\u006e" : 5 } `, `"k"`)
		require.Equal(t, first.Body, again.Body, "the reply")
		require.Equal(t, []string{"", "true"}, []string{first.Header.Get("Idempotent-Replayed"), again.Header.Get("Idempotent-Replayed")}, "the marks")
		w.Totals(map[string]int64{"a": 6})
	}
}

func TestConcurrentRepetitionsApplyOnce(t *testing.T) {
	w := New(t)
	var clients sync.WaitGroup
	for range 50 {
		clients.Go(func() { assert.Equal(t, "5", string(w.Keyed("k").Add("a", 5).Result), "the result") })
	}
	clients.Wait()
	require.Len(t, w.Events(), 1)
}

func TestIdentityIsTheKeyTheCallerAndTheTargetNeverThePayload(t *testing.T) {
	w := New(t)
	for range 2 {
		w.HTTP("POST", "aggregates/cell/unkeyed/add_once", N(1))
		for _, caller := range []*World{w, w.As("ann"), w.As("bob")} {
			post(caller, "a/add", N(1), "k")
		}
		post(w, "a/add", N(1), "other key")
		post(w, "a/add_once", N(1), "k")
		post(w, "b/add", N(1), "k")
		post(w.In("other"), "a/add", N(1), "k")
	}
	w.Totals(map[string]int64{"unkeyed": 2, "a": 5, "b": 1})
	w.In("other").Totals(map[string]int64{"a": 1})
}

func TestAKeyWithAnotherPayloadAppliesNothing(t *testing.T) {
	w := New(t)
	first := post(w, "a/note", `{"text":"x","big":9007199254740992}`, "k")
	require.Equal(t, first.Body, post(w, "a/note", `{"big":9007199254740992,"text":"x"}`, "k").Body, "the same as JSON")
	reused := post(w, "a/note", `{"text":"x","big":9007199254740993}`, "k")
	require.Equal(t, 422, reused.Status, "the status")
	require.Contains(t, reused.Body, `"key_reused"`)
	require.Contains(t, reused.Body, `"first_reply":`+first.Body[:len(first.Body)-1])
	require.Len(t, w.Events(), 1)
}

func TestACallThatChangedNothingIsNotRemembered(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	_, err := w.Keyed("rejected").Try("a", "add_once", N(-5))
	Fails(t, err, app.Rejected)
	_, err = w.Keyed("failed").Try("a", "misbehave", `{"how":"panic"}`)
	Fails(t, err, app.HandlerFailed)
	w.Keyed("idle").Run("a", "add_once", N(0))

	w.Add("a", 10)
	require.Equal(t, "6", string(w.Keyed("rejected").Run("a", "add_once", N(-5)).Result), "after a rejection")
	require.Equal(t, "6", string(w.Keyed("idle").Run("a", "add_once", N(0)).Result), "after no events")
	require.False(t, w.Keyed("failed").Run("a", "misbehave", `{"how":""}`).Replayed, "replayed after a failure")
}

func TestARecordLastsItsWindowWhateverTheWallClockDoes(t *testing.T) {
	w := New(t)
	replayed := func(command string) bool { return w.Keyed("k").Run("a", command, N(1)).Replayed }
	w.Clock.Step(-48 * time.Hour)
	require.Equal(t, []bool{false, false}, []bool{replayed("add_briefly"), replayed("add")}, "at first")
	w.Clock.Step(1000 * time.Hour)
	w.Add("b", 1)
	w.Clock.Advance(10 * time.Minute)
	require.Equal(t, []bool{true, true}, []bool{replayed("add_briefly"), replayed("add")}, "at the short window's end")
	w.Clock.Advance(time.Second)
	require.Equal(t, []bool{false, true}, []bool{replayed("add_briefly"), replayed("add")}, "after it")
	w.Clock.Advance(24 * time.Hour)
	require.False(t, replayed("add"), "after the default window")
}
