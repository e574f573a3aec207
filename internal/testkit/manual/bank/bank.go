// Bank is code that the docs show, in a shorter form than the example has it.
package main

import "github.com/actord/actord/sdk"

var bank = sdk.NewModule("bank")

func main() {} // actord calls the handlers

type Wallet struct{ Balance int64 }
type Money struct{ Amount int64 }
type Withdrawn struct{ Amount int64 }

func (e Withdrawn) Apply(w *Wallet) { w.Balance -= e.Amount }

var wallets = sdk.NewAggregate[Wallet](bank, "wallet", Withdrawn{})

var withdraw = sdk.Command(wallets, "withdraw", func(w *sdk.Decision[Wallet], in Money) error {
	if in.Amount > w.State.Balance {
		return sdk.Reject("InsufficientFunds")
	}
	w.Emit(Withdrawn(in))
	return nil
})

type (
	Deposited Money
	Sent      struct {
		To     sdk.ID
		Amount int64
	}
)

func (e Deposited) Apply(w *Wallet) { w.Balance += e.Amount }

var deposit = sdk.ForeignCommand[Money, sdk.None]("wallet", "deposit")

var _ = sdk.Policy(bank, "settle", sdk.On(wallets, func(a *sdk.Attempt, sent sdk.Event[Sent]) error {
	_, err := deposit.Dispatch(a, sent.Data.To, Money{sent.Data.Amount})
	return err
}))

type depositedV1 struct{ Dollars int64 }

func init() {
	sdk.Upcast(wallets, 1, func(old depositedV1) Deposited { return Deposited{Amount: 100 * old.Dollars} })
}

func plan(s *sdk.Decision[Wallet]) (string, error) {
	claims, err := sdk.Claims[struct{ Plan string }](s.Caller)
	return claims.Plan, err
}

var _, _ = withdraw, plan
