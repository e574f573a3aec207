// Ledger is code that the docs show, in a shorter form than the example has it.
package main

import "github.com/actord/actord/sdk"

var ledger = sdk.NewModule("ledger")

func main() {}

const wallets = sdk.Foreign("wallet")

type Deposited struct{ Amount int64 }

type (
	Move struct {
		ID     sdk.ID
		Change int64
	}
	Lookup  struct{ ID sdk.ID }
	Balance struct{ Balance int64 }
)

var books = sdk.NewReadModel(ledger, "balances", `CREATE TABLE balances (id TEXT PRIMARY KEY, balance INTEGER NOT NULL)`)

var move = sdk.Write[Move](books, `INSERT INTO balances VALUES (:id, :change) ON CONFLICT DO UPDATE SET balance = balance + :change`)

func init() {
	sdk.Project(books, wallets, func(p *sdk.Projection, e sdk.Event[Deposited]) { move.Run(p, Move{e.AggregateID, e.Data.Amount}) })
}

var balance = sdk.Query(books, "balance", sdk.Select[Lookup, Balance](books, `SELECT balance FROM balances WHERE id = :id`).First)

var _ = balance
