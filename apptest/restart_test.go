package apptest_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

func TestACrashLosesTheRunningAttemptAndARestartDoesNot(t *testing.T) {
	for name, c := range map[string]struct {
		stop    func(*apptest.App, time.Duration)
		attempt int
	}{"crash": {(*apptest.App).Crash, 2}, "restart": {(*apptest.App).Restart, 1}} {
		t.Run(name, func(t *testing.T) {
			app, bank := openShop(t)
			start, hang := app.Now(), app.HangReplies("bank")
			apptest.Run(app, ring, "t", Rung{"/pay"})
			hang.Await(1)
			c.stop(app, time.Hour)
			require.Equal(t, start.Add(time.Hour), app.Now())
			hang.Await(1)
			hang.Release()
			require.Equal(t, []int{c.attempt}, paidOn(app))
			keys := bank.calls()
			require.Equal(t, []string{keys[0], keys[0]}, keys)
		})
	}
}

func TestACrashWorksWhileAStandInBlocksByItself(t *testing.T) {
	arrived, open := make(chan struct{}, 2), make(chan struct{})
	app, _ := openShop(t, apptest.Service("bank", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-open
	})))
	apptest.Run(app, ring, "t", Rung{"/pay"})
	<-arrived
	app.Crash(0)
	close(open)
	app.RunUntilIdle()
	require.Equal(t, []int{2}, paidOn(app))
}

func TestCrashesAmidWorkLoseNothingAcknowledgedAndApplyNothingTwice(t *testing.T) {
	app, _ := openShop(t)
	const rounds, tenants = 8, 4
	for round := range rounds {
		for tenant := range tenants {
			apptest.Run(app.Tenant(fmt.Sprint("t", tenant)).WithKey(fmt.Sprint(round)), ring, "t", Rung{"/pay"})
		}
		app.Crash(0)
	}
	apptest.Run(app.Tenant("t0").WithKey("0"), ring, "t", Rung{"/pay"})
	app.Advance(24 * time.Hour)
	for tenant := range tenants {
		require.Equal(t, Till{rounds, rounds}, apptest.State(app.Tenant(fmt.Sprint("t", tenant)), tills, "t"))
	}
}

func TestARequestThatMeetsACrashGetsNoReplyAndLogsNothing(t *testing.T) {
	shop, bank := openShop(t)
	hang := shop.Hang("bank")
	pending := shop.Begin(payNow, "/pay")
	hang.Await(1)
	shop.Crash(0)
	_, err := pending.Wait()
	require.ErrorContains(t, err, "the connection broke")
	require.Empty(t, app.CodeOf(err))
	hang.Release()
	require.Empty(t, bank.calls())
	require.Empty(t, shop.Logged("payment failed"))
}

func TestTasksThatKeepCrashingWaitBehindOneThatHangs(t *testing.T) {
	app, _ := openShop(t)
	hang := app.Hang("bank")
	for _, till := range []sdk.ID{"a", "b"} {
		apptest.Run(app, ring, till, Rung{"/pay"})
	}
	for range 2 {
		hang.Await(2)
		app.Crash(0)
	}
	app.Advance(10 * time.Second)
	require.Equal(t, 1, hang.Held(), "suspects run one at a time")
	hang.Release()
	require.Equal(t, []int{3, 3}, paidOn(app))
}
