package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

type (
	money   struct{ Amount int64 }
	payment struct {
		To     sdk.ID
		Amount int64
	}
)

var (
	deposit     = sdk.ForeignCommand[money, sdk.None]("wallet", "deposit")
	withdraw    = sdk.ForeignCommand[money, sdk.None]("wallet", "withdraw")
	transfer    = sdk.ForeignCommand[payment, sdk.None]("wallet", "transfer")
	closeWallet = sdk.ForeignCommand[sdk.None, sdk.None]("wallet", "close")
)

func TestTheLedgerFollowsTheBank(t *testing.T) {
	app := apptest.New(t, ledger, apptest.Alongside("../bank"))
	apptest.Run(app, deposit, "alice", money{100})
	apptest.Run(app, withdraw, "alice", money{10})
	assert.Equal(t, int64(90), apptest.Query(app, balance, Wallet{"alice"}).Balance)

	apptest.Run(app, closeWallet, "gone", sdk.None{})
	apptest.Run(app, transfer, "alice", payment{"gone", 5})
	apptest.Run(app, transfer, "alice", payment{"bob", 60})
	app.RunUntilIdle()
	assert.Equal(t, []Holder{{"bob", 60}, {"alice", 30}}, apptest.Query(app, richest, Top{5}))
	assert.Equal(t, int64(90), apptest.Query(app, total, sdk.None{}).Total)
}
