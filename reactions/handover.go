package reactions

import (
	"context"
	"errors"
	"time"

	"github.com/actord/actord/shard"
)

// handOverTime is how long running attempts may take to finish when their tenant is to move.
const handOverTime = 200 * time.Millisecond

// HandOver lets go of an awake tenant so that its next owner finds no claims.
// Attempts that do not finish soon are interrupted, which counts against none.
func (e *Engine) HandOver(tenant string) {
	ctx, cancel := context.WithTimeout(e.ctx, handOverTime)
	defer cancel()
	_ = e.Shards.Tell(tenant, func(s *shard.Shard) { schedulerOf(s).runner.leaving = true })
	if errors.Is(e.Settle(ctx, tenant), context.DeadlineExceeded) {
		_ = e.Shards.Do(tenant, shard.Engine, func(s *shard.Shard) error {
			schedulerOf(s).runner.interrupt()
			schedulerOf(s).runner.recoverClaims()
			return nil
		})
	}
	_ = e.Shards.Evict(tenant, func() error { return nil })
}

// interrupt ends the running attempts, which then store nothing.
func (r *runner) interrupt() {
	r.cancel()
	r.ctx, r.cancel = context.WithCancel(r.engine.ctx)
	// Those that have not started go first, or the others' leaving would start them.
	for _, c := range r.claims {
		if c.place == inPool {
			c.drop()
		}
	}
	for _, c := range r.claims {
		c.drop()
	}
}

// abandon gives up the work of a tenant that has moved to another node.
func (r *runner) abandon() {
	r.interrupt()
	r.stopWaiting(nil)
	r.leaving = false
}
