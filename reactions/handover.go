package reactions

import (
	"context"
	"errors"
	"time"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// handOverTime is how long running attempts may take to finish when their tenant is to move.
const handOverTime = 200 * time.Millisecond

// HandOver lets go of an awake tenant so that its next owner finds no claims.
// Attempts that do not finish soon are interrupted, which counts against none.
func (e *Engine) HandOver(tenant string) {
	ctx, cancel := context.WithTimeout(e.ctx, handOverTime)
	defer cancel()
	_ = e.Shards.Tell(tenant, func(s *shard.Shard) { schedulerOf(s).leaving = true })
	if errors.Is(e.Settle(ctx, tenant), context.DeadlineExceeded) {
		_ = e.Shards.Do(tenant, shard.Engine, func(s *shard.Shard) error {
			scheduler := schedulerOf(s)
			scheduler.interrupt()
			scheduler.recoverClaims()
			return nil
		})
	}
	_ = e.Shards.Evict(tenant, func() error { return nil })
}

// interrupt ends the running attempts, which then store nothing.
func (s *scheduler) interrupt() {
	s.cancel()
	s.ctx, s.cancel = context.WithCancel(s.engine.ctx)
	// Those that have not started go first, or the others' leaving would start them.
	for _, c := range s.running {
		if c.place == inCrew {
			c.drop()
		}
	}
	for _, c := range s.running {
		c.drop()
	}
}

// abandon forgets a tenant that was taken away. The wake index is left to its next owner.
func (s *scheduler) abandon() {
	s.interrupt()
	s.leaveLines(nil)
	s.cancelAlarm()
	if s.indexed || s.tasksChanged || s.due != store.Never {
		s.engine.wake.Abandoned(s.shard.Tenant())
	}
	s.leaving, s.indexed, s.tasksChanged, s.catchingUp, s.due, s.alarmAt = false, false, false, false, store.Never, store.Never
}
