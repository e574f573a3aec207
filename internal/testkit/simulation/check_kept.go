package simulation

import (
	"fmt"
	"slices"
)

// checkKept finds each acknowledged command where its reply said that it is.
func checkKept(h *history, l *logs) error {
	for r, answers := range h.answers {
		for _, a := range answers {
			if a.Position == 0 {
				if r.delay == 0 && len(l.marked[r.mark]) == 0 {
					return fmt.Errorf("%s: %v was acknowledged, and has no events", lost, r)
				}
				continue
			}
			events := l.tenants[r.Tenant]
			if int(a.Position) > len(events) {
				return fmt.Errorf("%s: %v was acknowledged at position %d, and the log ends at %d", lost, r, a.Position, len(events))
			}
			e := events[a.Position-1]
			if e.AggregateID != r.ID || e.Version != a.Version || !slices.Equal(a.Events, []string{e.Type}) || e.mark != 0 && e.mark != r.mark {
				return fmt.Errorf("%s: %v was acknowledged at position %d, which holds %v %s", lost, r, a.Position, e.effect, e.Payload)
			}
		}
		// A wait begins again when the clock is set back, and may then end before the time that was promised.
		// A tenant may also follow a step back only after the turn that made the promise.
		if ran := l.marked[r.mark]; r.delay > 0 && !r.rewound && len(ran) > 0 && ran[0].Time.Before(answers[0].due) && ran[0].Time.Before(r.sent.Add(r.delay)) {
			return fmt.Errorf("%s: the timer of %v ran before %v", disordered, r, answers[0].due)
		}
	}
	return nil
}

// checkOrder wants positions and versions without gaps, time that never goes back, and ids that differ.
func checkOrder(l *logs) error {
	for tenant, events := range l.tenants {
		versions, ids := map[stream]int64{}, map[string]bool{}
		for i, e := range events {
			versions[e.effect.stream]++
			if e.Position != int64(i+1) || e.Version != versions[e.effect.stream] || ids[e.ID] || i > 0 && e.Time.Before(events[i-1].Time) {
				return fmt.Errorf("%s: event %d of %s is %+v", disordered, i+1, tenant, e.Event)
			}
			ids[e.ID] = true
		}
	}
	return nil
}
