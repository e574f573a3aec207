package simulation

import (
	"fmt"
	"reflect"
	"slices"
)

// checkOnce wants no more events from a request than one run of it gives, and the same answer to all its repeats.
func checkOnce(requests []*request, h *history, l *logs) error {
	for _, r := range requests {
		effects := l.effects(r)
		if !slices.ContainsFunc(r.endings, func(ending []effect) bool { return within(effects, ending) }) {
			return fmt.Errorf("%s: %v led to %v, which is more than any of %v", twice, r, effects, r.endings)
		}
		answers, firsts := slices.Clone(h.answers[r]), 0
		for i := range answers {
			if !answers[i].Replayed && r.delay == 0 {
				firsts++
			}
			if answers[i].Replayed = false; firsts > 1 || !reflect.DeepEqual(answers[i], answers[0]) {
				return fmt.Errorf("%s: %v was answered with %+v, and then anew with %+v", twice, r, answers[0], answers[i])
			}
		}
	}
	return nil
}

// within reports whether whole has each effect at least as often as part has.
func within(part, whole []effect) bool {
	left := map[effect]int{}
	for _, e := range whole {
		left[e]++
	}
	for _, e := range part {
		if left[e]--; left[e] < 0 {
			return false
		}
	}
	return true
}

// checkKeys wants one key on all outside calls for a request, or the provider
// would act twice. A call that left before its trigger was durable breaks that too.
func checkKeys(requests []*request, p *provider) error {
	for _, r := range requests {
		if keys := slices.Compact(p.visits(fmt.Sprint(r.mark))); len(keys) > 1 {
			return fmt.Errorf("%s: the provider got %v under the keys %v", twice, r, keys)
		}
	}
	return nil
}
