package simulation

import (
	"context"
	"errors"
	"fmt"

	"github.com/actord/actord/client"
)

// outlived is the failure of work that had an effect after its era had ended.
const outlived = "outlived its era"

// halfRestored is the failure of a restore of all tenants that was not all or nothing.
const halfRestored = "half restored"

// checkNoArrival wants the money of a slow move to have arrived nowhere.
func checkNoArrival(work *request, l *logs) error {
	for _, e := range l.marked[work.mark] {
		if e.Type == "Added" {
			return fmt.Errorf("%s: %v added to %v", outlived, work, e.effect.stream)
		}
	}
	return nil
}

func readEras(ctx context.Context, c *client.Client) (map[string]int64, error) {
	eras := map[string]int64{}
	for _, tenant := range tenants {
		status, err := c.Status(ctx, tenant)
		if err != nil {
			return nil, fmt.Errorf("%s: %s cannot be read: %w", lost, tenant, err)
		}
		eras[tenant] = status.Era
	}
	return eras, nil
}

// checkAllOrNothing wants a restore to have begun a new era in every tenant or in none, as its answer says if it knows.
func checkAllOrNothing(before, after map[string]int64, answer error) (restored bool, _ error) {
	var changed []string
	for _, tenant := range tenants {
		if before[tenant] != after[tenant] {
			changed = append(changed, tenant)
		}
	}
	switch restored = len(changed) > 0; {
	case restored && len(changed) < len(tenants):
		return false, fmt.Errorf("%s: only %v were restored", halfRestored, changed)
	case restored != (answer == nil) && !errors.Is(answer, client.ErrRestoreUnknown):
		return false, fmt.Errorf("%s: %v were restored, and the answer was: %w", halfRestored, changed, answer)
	}
	return restored, nil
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

// checkVaultFunds is checkFunds for the vaults.
func checkVaultFunds(ctx context.Context, c *client.Client) error {
	logs, err := readLogs(ctx, c)
	if err != nil {
		return err
	}
	held, err := checkVaults(ctx, c, &history{}, logs)
	if want := int64(len(tenants) * len(wallets) * funds); err == nil && held != want {
		return fmt.Errorf("%s: the vaults hold %d, and should hold %d", wrongMoney, held, want)
	}
	return err
}
