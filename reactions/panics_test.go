package reactions_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// A panic on the way to a guest stands for a bug anywhere in the engine's part of that work.
func TestAPanicFailsOnlyTheWorkThatMetIt(t *testing.T) {
	var struck atomic.Int64
	watched := func() app.Module {
		return Watched(t, func(r *app.Request) {
			if r.Target.Tenant == "acme" && int64(r.Kind) == struck.Load() {
				panic("a bug")
			}
		})
	}
	w := NewWith(t, watched())
	other := w.In("other")
	w.AddMany("long", 1500)
	w.Add("short", 1)
	w.Deploy(watched())
	try := func(id, name, payload string) func() error {
		return func() error {
			_, err := w.Try(id, name, payload)
			return err
		}
	}
	for name, c := range map[string]struct {
		kind app.RequestKind
		work func() error
	}{
		"a command":          {app.Decide, try("a", "add", N(1))},
		"a fold in slices":   {app.Fold, try("long", "add", N(1))},
		"an attempt's load":  {app.Fold, try("", "single", Steps(Add("short", 1)))},
		"a dispatch":         {app.Decide, try("", "single", Steps(Add("a", 1)))},
		"an operation's run": {app.Operate, try("", "single", Steps())},
	} {
		struck.Store(int64(c.kind))
		require.Error(t, c.work(), name)
		other.Add("a", 1)
		struck.Store(0)
		require.NoError(t, c.work(), name)
	}

	struck.Store(int64(app.Decide))
	batch := w.HTTP("POST", "batch", strings.Repeat(`{"aggregate":"cell","id":"a","command":"add","payload":{"n":1}}`+"\n", 100))
	require.Contains(t, batch.Body, "a bug of its own")
	w.Totals(map[string]int64{"a": 2, "long": 1501, "short": 2})

	struck.Store(int64(app.React))
	w.Run("s", "hurry", Steps())
	w.Advance(time.Hour)
	require.Contains(t, w.Letter().Stack, "panics_test.go")
	require.Contains(t, w.Log(), "a bug")
}

func TestAPanicInACommitStoresNothingAndTheTenantServesAgain(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	w.BeforeCommit(func([]*store.Batch) error { panic("a bug") })
	_, err := w.Try("a", "add", N(10))
	Fails(t, err, app.Unavailable, "a bug of its own")
	w.BeforeCommit(nil)
	w.Add("a", 100)
	w.Totals(map[string]int64{"a": 101})
}
