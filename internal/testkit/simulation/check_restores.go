package simulation

import (
	"context"
	"fmt"

	"github.com/actord/actord/client"
)

// outlived is the failure of work that had an effect after its era had ended.
const outlived = "outlived its era"

// checkNoArrival wants the money of a slow move to have arrived nowhere.
func checkNoArrival(work *request, l *logs) error {
	for _, e := range l.marked[work.mark] {
		if e.Type == "Added" {
			return fmt.Errorf("%s: %v added to %v", outlived, work, e.effect.stream)
		}
	}
	return nil
}

// checkFunds wants the accounts to hold together what they began with.
func checkFunds(ctx context.Context, c *client.Client) error {
	var held, want int64
	for _, account := range accounts() {
		state, err := c.State(ctx, account.tenant, account.aggregate, account.id)
		if err != nil {
			return fmt.Errorf("%s: %v cannot be read: %w", lost, account, err)
		}
		sum, _ := sumIn(state.State)
		held, want = held+sum, want+funds
	}
	if held != want {
		return fmt.Errorf("%s: the accounts hold %+d against what they began with", wrongMoney, held-want)
	}
	return nil
}
