package apptest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
)

func TestTheClockStartsWhereTheTestSays(t *testing.T) {
	for _, year := range []int{1999, 2044} {
		start := time.Date(year, time.December, 31, 23, 0, 0, 0, time.UTC)
		app, _ := openShop(t, apptest.StartAt(start))
		require.Equal(t, start, app.Now())
		apptest.Schedule(app.As("backend"), client.When{Cron: "@yearly"}, ring, "t", Rung{})
		app.Advance(2 * time.Hour)
		events := app.Events()
		require.Len(t, events, 1)
		require.Equal(t, start.Add(time.Hour), events[0].Time)
	}
}

func TestTheClockCannotStartAtOrBefore1970(t *testing.T) {
	for _, start := range []time.Time{time.Unix(0, 0), time.Unix(0, 999), time.Unix(-1e9, 0), {}} {
		require.Contains(t, failureOf(t, func(tb testing.TB) { apptest.New(tb, notebook, apptest.StartAt(start)) }), "must start after 1970")
	}
}
