package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/actord/actord/client"
)

// readModel is the ledger's table of balances.
const readModel = "balances"

func balances(events []event) map[string]int64 {
	balances := map[string]int64{}
	for _, e := range events {
		if e.Aggregate == "wallet" && e.change() != 0 {
			balances[e.AggregateID] += e.change()
		}
	}
	return balances
}

// checkTotals wants each query that was answered among the faults to be fresh, and right for its position.
func checkTotals(h *history, l *logs) error {
	for _, seen := range h.totals {
		events := l.tenants[seen.tenant]
		if seen.position < seen.atLeast || int(seen.position) > len(events) {
			return fmt.Errorf("%s: a query saw %+v, and the log ends at %d", wrongModel, seen, len(events))
		}
		var want int64
		for _, balance := range balances(events[:seen.position]) {
			want += balance
		}
		if seen.total != want {
			return fmt.Errorf("%s: a query saw %+v, and the events give %d", wrongModel, seen, want)
		}
	}
	return nil
}

// checkReadModels wants the tables that went through the faults, and those of a rebuild, to equal the events.
func checkReadModels(ctx context.Context, c *client.Client, l *logs) error {
	for _, tenant := range tenants {
		survived, err := readBalances(ctx, c, tenant)
		if err == nil {
			err = c.Rebuild(ctx, tenant, readModel)
		}
		var rebuilt map[string]int64
		if err == nil {
			rebuilt, err = readBalances(ctx, c, tenant)
		}
		if err != nil {
			return fmt.Errorf("%s: in %s: %w", wrongModel, tenant, err)
		}
		if want := balances(l.tenants[tenant]); !maps.Equal(survived, want) || !maps.Equal(rebuilt, want) {
			return fmt.Errorf("%s: %s has %v, a rebuild gives %v, and the events %v", wrongModel, tenant, survived, rebuilt, want)
		}
	}
	return nil
}

func readBalances(ctx context.Context, c *client.Client, tenant string) (map[string]int64, error) {
	// Until a build is done, queries read the tables before it.
	for building := true; building; time.Sleep(time.Millisecond) {
		models, err := c.ReadModels(ctx, tenant)
		if err != nil {
			return nil, err
		}
		building = slices.ContainsFunc(models, func(m client.ReadModel) bool { return m.Name == readModel && m.Building })
	}
	answer, err := c.Query(ctx, tenant, "richest", []byte(`{"limit":1000}`), false)
	if err != nil {
		return nil, err
	}
	var rows []struct {
		ID      string
		Balance int64
	}
	err = json.Unmarshal(answer.Result, &rows)
	balances := map[string]int64{}
	for _, row := range rows {
		balances[row.ID] = row.Balance
	}
	return balances, err
}
