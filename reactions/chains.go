package reactions

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/actord/actord/app"
)

// watchedChains bounds the chains whose size is known. One that runs away is always among the most recent.
const watchedChains = 1 << 14

// chains bounds the work that follows from one request.
//
// A chain is all the runs with one correlation id. If no handler causes itself, directly
// or through others, the chain ends by itself, however wide it is. A loop that does not
// multiply is ended by the limit on depth, and at each depth does no more than at its
// first. So only what a handler does beyond that counts against the limit on size.
// The counts are in memory: a restart gives a chain a new allowance.
type chains struct {
	limits *app.Limits
	mu     *sync.Mutex
	// recent holds, by correlation id, what each handler has done.
	recent *lru.LRU[string, map[string]rounds]
}

// rounds counts a handler's work in one chain: at the least depth at which it ran, and deeper.
type rounds struct{ depth, first, later int64 }

func newChains(limits *app.Limits) chains {
	recent, _ := lru.NewLRU[string, map[string]rounds](watchedChains, nil)
	return chains{limits, new(sync.Mutex), recent}
}

// admit counts a run, or refuses one that its chain has no room for.
func (c chains) admit(a *attempt) error {
	if a.cause.Depth > c.limits.ChainDepth {
		return terminal("the chain of handlers is deeper than the limit of %d", c.limits.ChainDepth)
	}
	if r := c.count(a, 1); a.cause.Depth > r.depth && r.later > c.limits.ChainSize+r.first*c.limits.ChainDepth {
		return terminal("the chain of handlers is larger than the limit of %d: %s keeps causing more work for itself", c.limits.ChainSize, a.handler)
	}
	return nil
}

// grow counts the runs that an attempt's events and sends will lead to, beyond the one that follows on from it.
func (c chains) grow(a *attempt, events []app.Event) {
	runs := len(a.sends)
	for i := range events {
		runs += len(a.catalog.Followers(events[i].Aggregate, events[i].Type))
	}
	if runs > 1 {
		c.count(a, int64(runs-1))
	}
}

func (c chains) count(a *attempt, work int64) rounds {
	id, depth := a.cause.CorrelationID, a.cause.Depth
	if depth == 0 {
		return rounds{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	handlers, ok := c.recent.Get(id)
	if !ok {
		handlers = map[string]rounds{}
		c.recent.Add(id, handlers)
	}
	r, ok := handlers[a.handler]
	switch {
	case !ok || depth < r.depth:
		r = rounds{depth, work, r.later + r.first}
	case depth == r.depth:
		r.first += work
	default:
		r.later += work
	}
	handlers[a.handler] = r
	return r
}

// restart forgets a chain's size when a timer or a deadline carries it on, as its depth is forgotten.
func (c chains) restart(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(id)
}
