package apptest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

func TestARequestCanGoWithoutAKey(t *testing.T) {
	app, _ := openShop(t)
	for name, keyless := range map[string]*apptest.App{
		"plain": app.WithoutKey(), "after a key": app.WithKey("k").WithoutKey(), "as another": app.WithoutKey().As("backend"),
	} {
		_, err := apptest.Call(keyless, strict, sdk.None{})
		require.ErrorContains(t, err, "needs one", name)
	}
	for name, keyed := range map[string]*apptest.App{"plain": app, "again": app.WithoutKey().WithoutKey().WithKey("k")} {
		_, err := apptest.Call(keyed, strict, sdk.None{})
		require.NoError(t, err, name)
	}
}
