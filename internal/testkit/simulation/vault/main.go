// Vault is the simulation's bank that is kept in tables. Each entry also
// stores an event in the fixture's cell "vault", so that rows and events can be compared.
package main

import "github.com/actord/actord/sdk"

var module = sdk.NewModule("vault")

var db = sdk.NewTables(module,
	`CREATE TABLE accounts (id TEXT PRIMARY KEY, balance INTEGER NOT NULL CHECK (balance >= 0)) WITHOUT ROWID;
	INSERT INTO accounts VALUES ('ann', 0), ('bob', 0)`,
	`CREATE TABLE entries (account NOT NULL REFERENCES accounts, amount NOT NULL, salt DEFAULT (abs(random() / 2)));
	CREATE TRIGGER book AFTER INSERT ON entries BEGIN UPDATE accounts SET balance = balance + new.amount WHERE id = new.account; END`)

type (
	entry struct {
		Account string
		Amount  int64
	}
	transfer struct {
		From, To string
		Tenant   sdk.Tenant
		Amount   int64
	}
	receipt struct{ Salt int64 }
	mark    struct{ N int64 }
)

var (
	insert = db.Returning[entry, receipt](`INSERT INTO entries (account, amount) VALUES (:account, :amount) RETURNING salt`)
	// This ends SQLite's whole transaction, with all that other requests have written to it.
	overdraw = db.Write[sdk.None](`UPDATE OR ROLLBACK accounts SET balance = -1`)
)

func book(tx *sdk.Tx, e entry) (receipt, error) {
	booked, err := insert.First(tx, e)
	if err == nil {
		_, err = sdk.ForeignCommand[mark, int64]("cell", "add").Dispatch(tx, "vault", mark{max(e.Amount, -e.Amount)})
	}
	return booked, err
}

var credit = db.Transaction("credit", book).OpenToTenants()

var _ = db.Transaction("wire", func(tx *sdk.Tx, t transfer) (receipt, error) {
	booked, err := book(tx, entry{t.From, -t.Amount})
	if err != nil {
		return booked, err
	}
	return booked, tx.SendOrElse(t.Tenant, credit.With(entry{t.To, t.Amount}), credit.With(entry{t.From, t.Amount}))
})

var _ = db.Transaction("overdraw", func(tx *sdk.Tx, e entry) (sdk.None, error) {
	_, err := book(tx, e)
	if err == nil {
		_, err = overdraw.Run(tx, sdk.None{})
	}
	return sdk.None{}, err
})

var _ = sdk.Operation(module, "stage_credit", func(a *sdk.Attempt, e entry) (sdk.None, error) {
	return sdk.None{}, credit.Stage(a, e)
})

func main() {}
