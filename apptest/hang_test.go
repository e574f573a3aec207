package apptest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

func TestTheAppGoesOnWhileAHandlerHangs(t *testing.T) {
	app, bank := openShop(t)
	start, hang := app.Now(), app.Hang("bank", "/slow")
	apptest.Run(app, ring, "slow", Rung{"/slow"})
	apptest.Run(app, ring, "fast", Rung{"/fast"})
	apptest.Schedule(app, client.When{Delay: 10 * time.Second}, ring, "slow", Rung{})
	app.Advance(20 * time.Second)
	require.Equal(t, 1, hang.Held())
	require.Len(t, bank.calls(), 1)
	require.Equal(t, Till{Rung: 1, Paid: 1}, apptest.State(app, tills, "fast"))
	require.Equal(t, Till{Rung: 2}, apptest.State(app, tills, "slow"))
	require.Equal(t, start.Add(10*time.Second), apptest.EventsOf[Rung](app, tills)[2].Time)
	hang.Release()
	require.Equal(t, []int{1, 1}, paidOn(app))
}

func TestAHangingAttemptFailsAtItsTimeLimit(t *testing.T) {
	app, _ := openShop(t)
	hang := app.Hang("bank")
	apptest.Run(app, ring, "t", Rung{"/pay"})
	app.Advance(30*time.Second - time.Microsecond)
	require.Empty(t, app.Retries())
	app.Advance(time.Microsecond)
	retries := app.Retries()
	require.Len(t, retries, 1)
	require.Contains(t, retries[0].Error, "no answer in time")
	require.Zero(t, hang.Held())
	app.Advance(10 * time.Second)
	require.Equal(t, 1, hang.Held(), "the retry")
	hang.Release()
	require.Equal(t, []int{2}, paidOn(app))
}

func TestAServiceThatNeverAnswersLeadsToALetter(t *testing.T) {
	app, _ := openShop(t)
	app.Hang("bank")
	apptest.Run(app, ring, "t", Rung{"/pay"})
	app.Advance(48 * time.Hour)
	require.Len(t, app.Letters(), 1)
}

func TestAReleasedOperationEndsBeforeTimeMoves(t *testing.T) {
	app, _ := openShop(t)
	hang := app.Hang("bank")
	pending := app.Begin(payNow, "/pay")
	hang.Await(1)
	app.Advance(29 * time.Second)
	hang.Release()
	require.Equal(t, []int{1}, paidOn(app))
	app.Advance(time.Hour)
	result, err := pending.Wait()
	require.NoError(t, err)
	require.Equal(t, "paid", result)
}

func TestAnOperationTimesOutWithTheOneThatItCalls(t *testing.T) {
	shop, _ := openShop(t)
	apptest.Run(shop.Tenant("other"), ring, "t", Rung{})
	hang := shop.Hang("bank")
	pending := shop.Begin(relay, "/pay")
	hang.Await(1)
	shop.Advance(30 * time.Second)
	require.Zero(t, hang.Held())
	_, err := pending.Wait()
	require.Equal(t, app.Timeout, app.CodeOf(err), "%v", err)
}

func TestAHangingGuestMeetsItsTimeLimit(t *testing.T) {
	slow.Test(t)
	shop, _ := openShop(t)
	shop.Deploy(apptest.Build(t, "testdata/teller"))
	hang := shop.Hang("bank")
	pending := shop.Begin(sdk.ForeignOperation[sdk.None, sdk.None]("phone"), sdk.None{})
	hang.Await(1)
	shop.Advance(30 * time.Second)
	require.Zero(t, hang.Held())
	_, err := pending.Wait()
	require.Equal(t, app.Timeout, app.CodeOf(err), "%v", err)
}
