package apptest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
	"github.com/actord/actord/sdk"
)

func TestARejectionsDataFitsOnlyATypeWhoseFieldsItHas(t *testing.T) {
	err := sdk.RejectWith("Short", map[string]any{"have": 2, "pad": "xx"})
	_, ok := sdk.RejectionData[struct{ Text string }](err)
	require.False(t, ok)
	data, ok := sdk.RejectionData[struct {
		Have int
		Text string `json:",omitempty"`
	}](err)
	require.True(t, ok)
	require.Equal(t, 2, data.Have)
	_, ok = sdk.RejectionData[int](sdk.RejectWith("Short", 1))
	require.True(t, ok)
}

func TestARejectionAlwaysHasAName(t *testing.T) {
	require.Equal(t, "Rejected", sdk.Rejection(sdk.Reject("")))
	require.Equal(t, "Rejected", sdk.Rejection(sdk.RejectWith("", 1)))

	t.Setenv(apptest.WASMVariable, "")
	module := sdk.NewModule("shop")
	// This is what a module from another SDK can answer.
	refuse := sdk.Command(sdk.NewAggregate[Till](module, "till", Rung{}), "refuse", func(*sdk.Decision[Till], sdk.None) error {
		return app.Errorf(app.Rejected, "no")
	})
	apptest.Rejects(apptest.New(t, module), refuse, "t", sdk.None{}, "Rejected")
}

func TestAStateOfAnotherTypeIsCalledAState(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	module := tillsOnly(Rung{})
	sdk.Operation(module, "peek", func(a *sdk.Attempt, _ sdk.None) (sdk.None, error) {
		_, _, err := sdk.Foreign("till").State[struct{ Rung string }](a, "t")
		return sdk.None{}, err
	})
	shop := apptest.New(t, module)
	apptest.Run(shop, ring, "t", Rung{})
	_, err := shop.Client().Run(t.Context(), client.Request{Tenant: "test", Name: "peek"})
	require.ErrorContains(t, err, "the state of till/t: ")
}
