package shard_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

func TestAnEarlierStateIsTheFoldUpToItAndReadsFewEvents(t *testing.T) {
	var folded atomic.Int64
	w := NewWith(t, Watched(t, func(r *app.Request) { folded.Add(int64(len(r.Facts))) }))
	w.AddMany("a", 500)
	// One commit passes a milestone, so the state there is behind it.
	_, err := w.Operate("single", slices.Repeat([]fixture.Step{Add("a", 1)}, 30)...)
	require.NoError(t, err)
	w.AddMany("b", 300)
	w.AddMany("a", 750)
	checkAll := func(mostFolded int64) {
		t.Helper()
		for _, version := range []int{1, 255, 256, 257, 499, 500, 511, 512, 513, 530, 1024, 1279, 1280} {
			folded.Store(0)
			body := w.HTTP("GET", fmt.Sprint("aggregates/cell/a?version=", version), "").Body
			require.Contains(t, body, fmt.Sprintf(`"version":%d,`, version))
			require.Contains(t, body, fmt.Sprintf(`"total":%d}`, version))
			require.LessOrEqual(t, folded.Load(), mostFolded, "events folded for version %d", version)
		}
		require.Equal(t, 404, w.HTTP("GET", "aggregates/cell/a?version=1281", "").Status, "past the end")
	}
	checkAll(256)

	// States that other code folded are not used.
	w.Stop()
	w.Alter(`UPDATE actord_milestones SET state_code = 'other', state = '{"total":-1}'`)
	w.Start()
	checkAll(1280)
}

// slowFolder runs out of time for more than a few events at once.
type slowFolder struct{ app.Module }

func (m slowFolder) Invoke(ctx context.Context, limit time.Duration, r *app.Request, host app.Host) (*app.Response, error) {
	if len(r.Facts) > 5 {
		return nil, app.Errorf(app.Timeout, "too slow")
	}
	return m.Module.Invoke(ctx, limit, r, host)
}

func TestEventsThatTakeTooLongTogetherAreFoldedInParts(t *testing.T) {
	w := NewWith(t, slowFolder{Fixture(t)})
	w.AddMany("a", 100)
	w.Stop()
	w.Alter(`UPDATE actord_streams SET state_code = 'other'`)
	w.Start()
	require.Contains(t, w.HTTP("GET", "aggregates/cell/a?version=90", "").Body, `"total":90}`)
	w.Totals(map[string]int64{"a": 100})
}
