// Accounts holds the code of docs/tables.md that no example has.
package main

import "github.com/actord/actord/sdk"

var module = sdk.NewModule("accounts")

type (
	Account struct{ Email string }
	Opened  Account
	Signup  struct {
		ID    sdk.ID
		Email string
	}
	Listing struct {
		Domain     string
		Descending bool
	}
)

func (e Opened) Apply(a *Account) { a.Email = e.Email }

var accounts = sdk.NewAggregate[Account](module, "account", Opened{})

var open = sdk.Command(accounts, "open", func(a *sdk.Decision[Account], in Account) error {
	if a.Version > 0 {
		return sdk.Reject("Exists")
	}
	a.Emit(Opened(in))
	return nil
}).Internal()

var db = sdk.NewTables(module, `CREATE TABLE emails (email TEXT PRIMARY KEY COLLATE NOCASE, id TEXT NOT NULL)`)

var claim = db.Write[Signup](`INSERT OR IGNORE INTO emails VALUES (:email, :id)`)

var signUp = db.Transaction("sign_up", func(tx *sdk.Tx, in Signup) (sdk.None, error) {
	if claimed, _ := claim.Run(tx, in); claimed == 0 {
		return sdk.None{}, sdk.Reject("Taken")
	}
	reply, err := open.Dispatch(tx, in.ID, Account{in.Email})
	return reply.Result, err
})

var list = db.Query("list", func(r *sdk.Reading, in Listing) ([]Signup, error) {
	sql := `SELECT id, email FROM emails WHERE email LIKE '%@' || :domain ORDER BY email`
	if in.Descending {
		sql += ` DESC`
	}
	return r.Select[Signup](sql, in)
})

func main() {}
