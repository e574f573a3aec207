package simulation

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

// logs is the events of all tenants, which is what checkers take for the truth.
type logs struct {
	tenants map[string][]event
	// These hold the events of wallets and cells.
	streams map[stream][]event
	marked  map[int64][]event
}

type event struct {
	client.Event
	effect effect
	// mark is 0 for an event that has none.
	mark int64
}

// change is what the event adds to its wallet or cell.
func (e event) change() int64 {
	switch e.Type {
	case "Deposited", "Refunded", "Added":
		return e.mark
	case "Withdrawn", "Sent":
		return -e.mark
	}
	return 0
}

func sum(events []event) (total int64) {
	for _, e := range events {
		total += e.change()
	}
	return total
}

// markPattern also finds the mark in the steps of a script.
var markPattern = regexp.MustCompile(`"(?:amount|n)":(\d+)`)

func readLogs(ctx context.Context, c *client.Client) (*logs, error) {
	l := &logs{map[string][]event{}, map[stream][]event{}, map[int64][]event{}}
	for _, tenant := range tenants {
		events, err := client.Collect(c.Events(ctx, tenant, client.EventFilter{}))
		if err != nil && app.CodeOf(err) != app.NotFound {
			return nil, fmt.Errorf("%s: the events of %s cannot be read: %w", lost, tenant, err)
		}
		for _, stored := range events {
			of := stream{tenant, stored.Aggregate, stored.AggregateID}
			e := event{Event: stored, effect: of.gets(stored.Type)}
			if e.Aggregate == "wallet" || e.Aggregate == "cell" {
				if match := markPattern.FindSubmatch(e.Payload); match != nil {
					e.mark, _ = strconv.ParseInt(string(match[1]), 10, 64)
					l.marked[e.mark] = append(l.marked[e.mark], e)
				}
				l.streams[of] = append(l.streams[of], e)
			}
			l.tenants[tenant] = append(l.tenants[tenant], e)
		}
	}
	return l, nil
}

// effects lists what has followed from a request.
func (l *logs) effects(r *request) (effects []effect) {
	for _, e := range l.marked[r.mark] {
		effects = append(effects, e.effect)
	}
	return effects
}
