package reactions_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func TestClaimsThatWaitToStartAreRunOnceWhateverComesBetween(t *testing.T) {
	for name, disturb := range map[string]func(w *World, release func()){
		"a hand-over": func(w *World, release func()) {
			w.Node.Engine.HandOver(w.Tenant)
			release()
		},
		"a stop while storage fails": func(w *World, release func()) {
			w.BeforeCommit(func([]*store.Batch) error { return errors.New("the disk is gone") })
			release()
			w.Stop()
			w.BeforeCommit(nil)
			w.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			hang := NewHang()
			var started atomic.Int64
			w := NewWith(t, Watched(t, func(r *app.Request) {
				if r.Kind == app.React {
					started.Add(1)
					hang.Wait(nil)
				}
			}))
			var steps []fixture.Step
			for i := range 64 {
				steps = append(steps, Dispatch(fmt.Sprint("s", i), "script", Steps(Add("sum", 1))))
			}
			_, err := w.Operate("single", steps...)
			require.NoError(t, err)
			hang.Await(t, 16)
			require.Equal(t, int64(64), w.Node.Engine.Claims(), "the claims")
			disturb(w, func() {
				defer hang.Release()
				require.Equal(t, int64(16), started.Load(), "the handlers that were started")
			})
			w.Add("wake", 1)
			w.Advance(time.Minute)
			w.Totals(map[string]int64{"sum": 64})
		})
	}
}
