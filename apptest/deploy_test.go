package apptest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

// tillsOnly is a version of the shop with just the command ring, and those events.
func tillsOnly(events ...sdk.Change[Till]) *sdk.Module {
	module := sdk.NewModule("shop")
	sdk.Command(sdk.NewAggregate(module, "till", events...), "ring", func(t *sdk.Decision[Till], in Rung) error {
		t.Emit(in)
		return nil
	})
	return module
}

func TestNewCodeRunsOnTheOldDataAndOutlastsACrash(t *testing.T) {
	app, _ := openShop(t, apptest.StartWith(tillsOnly(Rung{})))
	apptest.Run(app, ring, "t", Rung{"/pay"})
	app.Deploy(shop)
	app.Crash(0)
	apptest.Run(app, ring, "t", Rung{"/pay"})
	app.RunUntilIdle()
	require.Equal(t, Till{Rung: 2, Paid: 1}, apptest.State(app, tills, "t"))
}

func TestADeployThatRemovesIsRefusedUnlessForced(t *testing.T) {
	shop, _ := openShop(t)
	err := shop.TryDeploy(tillsOnly(Rung{}))
	require.Equal(t, app.Conflict, app.CodeOf(err))
	require.ErrorContains(t, err, "policy pay")
	apptest.Run(shop, ring, "t", Rung{"/pay"})
	shop.RunUntilIdle()
	require.Equal(t, []int{1}, paidOn(shop), "the old code still runs")

	shop.ForceDeploy(tillsOnly(Rung{}))
	_, err = apptest.Call(shop, payNow, "/pay")
	require.Equal(t, app.NotFound, app.CodeOf(err))
}

func TestAnInvalidAppIsRefused(t *testing.T) {
	shop, _ := openShop(t)
	clash := sdk.NewModule("clash")
	sdk.NewAggregate[Till](clash, "till")
	require.Equal(t, app.Invalid, app.CodeOf(shop.TryDeploy(clash)))
}
