package shard_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestAStateThatAGuestKeepsAlwaysEqualsTheFold(t *testing.T) {
	slow.Test(t)
	var kept atomic.Int64
	module := Watch(rig.WASM(t, "testdata/list"), func(r *app.Request) {
		if r.Kept.Slot != 0 {
			kept.Add(1)
		}
	})
	root, random := NewWith(t, module), rand.New(rand.NewPCG(1, 0))
	expected := map[string][2]int64{}
	for range 1500 {
		w, id := root.In(fmt.Sprint("t", random.IntN(2))), fmt.Sprint(random.IntN(2))
		want := expected[w.Tenant+id]
		switch choice := random.IntN(100); {
		case choice < 80:
			n := random.Int64N(5)
			want = [2]int64{want[0] + n, want[1] + min(n, 1)}
			require.Equal(t, JSON(want), string(w.Add(id, n).Result), "what the handler saw")
		case choice < 88:
			_, err := w.Try(id, "add", N([]int64{-1, -1, -1, -2, -2, -2, -2, -3}[choice-80]))
			require.Error(t, err)
		case choice < 92:
			require.Equal(t, want[0], w.Cell(id).Total, "the state")
		case choice < 96:
			want = [2]int64{want[0] + 1, want[1] + 1}
			require.Equal(t, JSON(want), string(w.Run("", "dispatch", JSON(id)).Result), "what a dispatch saw")
		case choice < 98:
			w.BeforeCommit(func([]*store.Batch) error { return errors.New("I/O error") })
			_, _ = w.Try(id, "add", N(1))
			w.BeforeCommit(nil)
		case choice < 99:
			w.Deploy(module)
		default:
			w.Restart()
		}
		expected[w.Tenant+id] = want
	}
	require.GreaterOrEqual(t, kept.Load(), int64(500), "commands that used a kept state")
}
