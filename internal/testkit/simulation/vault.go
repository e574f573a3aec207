package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

// booked is the event that comes with an entry in a tenant's vault.
func booked(tenant string) effect { return stream{tenant, "cell", "vault"}.gets("Added") }

func entryOf(account string, amount int64) string {
	return fmt.Sprintf(`{"account":%q,"amount":%d}`, account, amount)
}

// credit brings money into a vault: at once, by a timer, or staged by an operation.
func (a *author) credit() *request {
	to, name := a.wallet(), pick(a.Rand, "credit", "credit", "stage_credit")
	r := a.add(stream{tenant: to.tenant}, name, entryOf(to.id, a.mark()), []effect{booked(to.tenant)})
	if r.vaultInflow = r.mark; name == "credit" && a.IntN(3) == 0 {
		r.delay = a.span()
	}
	return r
}

// wire moves money between vaults. It comes back if the account or the tenant is not there.
func (a *author) wire() *request {
	from, to := a.wallet(), a.payee()
	payload := fmt.Sprintf(`{"from":%q,"to":%q,"tenant":%q,"amount":%d}`, from.id, to.id, to.tenant, a.mark())
	left := booked(from.tenant)
	return a.add(stream{tenant: from.tenant}, "wire", payload, []effect{left, booked(to.tenant)}, []effect{left, left})
}

// overdraw books an entry, and is then rejected in a way that costs SQLite its transaction.
func (a *author) overdraw() *request {
	to := a.wallet()
	return a.add(stream{tenant: to.tenant}, "overdraw", entryOf(to.id, a.mark()), nil)
}

// readVault returns a tenant's entries as pairs of amount and salt, oldest first, and what its accounts hold.
func readVault(ctx context.Context, c *client.Client, tenant string) (entries [][2]int64, held int64, _ error) {
	result, err := c.SQL(ctx, tenant, `SELECT (SELECT sum(balance) FROM accounts), json_group_array(json_array(amount, salt) ORDER BY rowid) FROM entries`)
	if app.CodeOf(err) == app.NotFound {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, fmt.Errorf("%s: the vault of %s cannot be read: %w", lost, tenant, err)
	}
	var list string
	if err := errors.Join(json.Unmarshal(result.Rows[0][0], &held), json.Unmarshal(result.Rows[0][1], &list)); err != nil {
		return nil, 0, err
	}
	return entries, held, json.Unmarshal([]byte(list), &entries)
}

// checkVaults wants an entry for each event and no other, each with the random salt that its client
// was told, and balances that are their sums. It returns what the vaults hold.
func checkVaults(ctx context.Context, c *client.Client, h *history, l *logs) (total int64, _ error) {
	for _, tenant := range tenants {
		entries, held, err := readVault(ctx, c, tenant)
		if err != nil {
			return 0, err
		}
		if !slices.EqualFunc(entries, l.streams[booked(tenant).stream], func(entry [2]int64, e event) bool { return max(entry[0], -entry[0]) == e.mark }) {
			return 0, fmt.Errorf("%s: the entries of %s are %v, which are not those of its events", lost, tenant, entries)
		}
		total += held
		for _, entry := range entries {
			held -= entry[0]
		}
		if held != 0 {
			return 0, fmt.Errorf("%s: the balances of %s differ from its entries by %d", wrongMoney, tenant, held)
		}
		for r, answers := range h.answers {
			var told struct{ Salt *int64 }
			_ = json.Unmarshal(answers[0].Result, &told)
			if r.Tenant == tenant && told.Salt != nil && !slices.ContainsFunc(entries, func(entry [2]int64) bool { return entry[1] == *told.Salt }) {
				return 0, fmt.Errorf("%s: no entry has the salt that %v was told", lost, r)
			}
		}
	}
	return total, nil
}

// checkVaultMoney wants the vaults to hold what clients were told went in.
func checkVaultMoney(ctx context.Context, c *client.Client, h *history, l *logs) error {
	held, err := checkVaults(ctx, c, h, l)
	var want int64
	for r := range h.answers {
		want += r.vaultInflow
	}
	if err == nil && held != want {
		return fmt.Errorf("%s: the vaults hold %d, and should hold %d", wrongMoney, held, want)
	}
	return err
}
