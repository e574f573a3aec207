package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

func expectBalance(t *testing.T, app *apptest.App, id sdk.ID, want Cents) {
	t.Helper()
	assert.Equal(t, want, apptest.State(app, wallets, id).Balance, "the balance of %s", id)
}

func TestDepositAndWithdraw(t *testing.T) {
	app := apptest.New(t, bank)
	apptest.Run(app, deposit, "alice", Money{100})
	assert.Equal(t, Cents(70), apptest.Run(app, withdraw, "alice", Money{30}).Result.Balance)
	apptest.Rejects(app, withdraw, "alice", Money{71}, "InsufficientFunds")
	apptest.Rejects(app, deposit, "alice", Money{1<<62 - 69}, "Overflow")
	apptest.Run(app, deposit, "alice", Money{1<<62 - 70})
	expectBalance(t, app, "alice", 1<<62)
}

func TestARepeatedDepositCountsOnce(t *testing.T) {
	app := apptest.New(t, bank).WithKey("salary")
	apptest.Run(app, deposit, "alice", Money{100})
	apptest.Run(app, deposit, "alice", Money{100})
	expectBalance(t, app, "alice", 100)
}

func TestATransferArrivesOrComesBack(t *testing.T) {
	app := apptest.New(t, bank)
	other := app.Tenant("other")
	apptest.Run(app, deposit, "alice", Money{100})
	apptest.Run(app, closeWallet, "gone", sdk.None{})
	apptest.Run(other, closeWallet, "gone", sdk.None{})

	apptest.Run(app, transfer, "alice", Transfer{To: "bob", Amount: 10})
	apptest.Run(app, transfer, "alice", Transfer{To: "gone", Amount: 11})
	apptest.Run(app, transfer, "alice", Transfer{To: "carol", Amount: 20, Tenant: "other"})
	apptest.Run(app, transfer, "alice", Transfer{To: "gone", Amount: 21, Tenant: "other"})
	apptest.Run(app, transfer, "alice", Transfer{To: "carol", Amount: 22, Tenant: "nowhere"})
	app.RunUntilIdle()

	expectBalance(t, app, "alice", 70)
	expectBalance(t, app, "bob", 10)
	expectBalance(t, other, "carol", 20)
	var refunds []Cents
	for _, event := range apptest.EventsOf[Refunded](app, wallets) {
		refunds = append(refunds, event.Data.Amount)
	}
	assert.ElementsMatch(t, []Cents{11, 21, 22}, refunds)
}

func TestBadTransfersAreRefusedByField(t *testing.T) {
	app := apptest.New(t, bank)
	for field, bad := range map[string]Transfer{
		"to": {To: "..", Amount: 1}, "amount": {To: "bob", Amount: -1}, "tenant": {To: "bob", Amount: 1, Tenant: "A/B"},
	} {
		_, err := apptest.Try(app, transfer, "alice", bad)
		require.Error(t, err, "a bad %s", field)
		assert.Regexp(t, "^"+field+":", err.Error())
	}
}

func TestClientsCannotRefund(t *testing.T) {
	app := apptest.New(t, bank)
	_, err := apptest.Try(app, refund, "alice", Money{100})
	require.Error(t, err, "a client ran refund")
	expectBalance(t, app, "alice", 0)
}

func TestCollect(t *testing.T) {
	app := apptest.New(t, bank)
	payer := app.Tenant("payer")
	apptest.Run(payer, deposit, "alice", Money{100})
	apptest.Run(app, closeWallet, "gone", sdk.None{})
	biller := app.As("billing", "payer")

	for range 2 {
		got, err := apptest.Call(biller.WithKey("march"), collect, Collection{"payer", "alice", "shop", 30})
		require.NoError(t, err)
		require.False(t, got.Refunded)
	}
	got, err := apptest.Call(biller, collect, Collection{"payer", "alice", "gone", 5})
	require.NoError(t, err)
	assert.True(t, got.Refunded, "collecting into a closed wallet")
	_, err = apptest.Call(biller, collect, Collection{"payer", "alice", "shop", 500})
	assert.Equal(t, "InsufficientFunds", sdk.Rejection(err))
	_, err = apptest.Call(app.As("stranger"), collect, Collection{"payer", "alice", "shop", 1})
	require.Error(t, err, "a token that does not name the payer collected from it")
	app.RunUntilIdle()
	expectBalance(t, payer, "alice", 70)
	expectBalance(t, app, "shop", 30)
	assert.Empty(t, app.Letters())
}
