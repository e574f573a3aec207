package shard_test

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

type did struct {
	What string `json:"what"`
	N    int    `json:"n"`
}

func stateOf(t *testing.T, w *World, id string) string {
	t.Helper()
	state, err := w.Client.State(t.Context(), w.Tenant, "cell", id)
	require.NoError(t, err)
	return string(state.State)
}

func TestWhatAHandlerDoesToItsCopyNeverReachesAKeptState(t *testing.T) {
	slow.Test(t)
	var kept atomic.Int64
	w := NewWith(t, Watch(rig.WASM(t, "testdata/club"), func(r *app.Request) {
		if r.Kept.Slot != 0 {
			kept.Add(1)
		}
	}))
	w.Run("c", "do", JSON([]did{{"issue", 40}}))
	var want []string
	for i := range 40 {
		voucher := fmt.Sprintf("voucher-%04d", i*7%40)
		want = append(want, voucher)
		require.Equal(t, JSON(39-i), string(w.Run("c", "redeem", JSON(voucher)).Result), "vouchers left")
		_, err := w.Try("c", "redeem", JSON(voucher))
		Fails(t, err, app.Rejected)
	}
	require.Contains(t, stateOf(t, w, "c"), `"vouchers":[],"redeemed":`+JSON(want))
	require.Greater(t, kept.Load(), int64(60), "commands that used a kept state")
}

func TestAStateIsTheSameWhereverSnapshotsFall(t *testing.T) {
	module := rig.WASM(t, "testdata/club")
	w := NewWith(t, module)
	kinds := []string{"join", "renew", "default", "share", "raise", "box", "unbox"}
	want := map[string]string{}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		// The first event decides whether a guest keeps the state, and whether it is quick to settle.
		events := []did{[]did{{"issue", 0}, {"issue", 40}, {"visit", 300}}[seed%3]}
		for range 12 {
			events = append(events, did{What: kinds[random.IntN(len(kinds))]})
		}
		single, together := fmt.Sprint("single", seed), fmt.Sprint("together", seed)
		for i, event := range events {
			w.Run(single, "do", JSON([]did{event}))
			if seed%2 == 0 && i%3 == 0 {
				stateOf(t, w, single) // which makes a snapshot
			}
		}
		seen := w.Run(together, "do", JSON(events)).Result
		want[single], want[together] = stateOf(t, w, single), stateOf(t, w, single)
		require.JSONEq(t, want[single], stateOf(t, w, together), "%v in one command", events)
		require.JSONEq(t, want[single], string(seen), "what the handler saw of %v", events)
	}
	w.Deploy(module)
	for id, state := range want {
		require.JSONEq(t, state, stateOf(t, w, id), "%s, folded again", id)
	}
}

func TestATimeInAStateKeepsItsOffsetAndAPackagesMapStaysAsItIs(t *testing.T) {
	w := NewWith(t, rig.WASM(t, "testdata/club"))
	for _, id := range []string{"first", "second"} {
		w.Run(id, "do", JSON([]did{{What: "join"}, {What: "renew"}, {What: "default"}, {What: "raise"}}))
		var club struct {
			Renewal string         `json:"renewal"`
			Limits  map[string]int `json:"limits"`
		}
		require.NoError(t, json.Unmarshal([]byte(stateOf(t, w, id)), &club))
		require.Equal(t, "2030-07-15T12:00:00-05:00", club.Renewal)
		require.Equal(t, map[string]int{"daily": 101}, club.Limits)
	}
}
