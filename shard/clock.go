package shard

import (
	"time"

	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
)

// Now is the shard's clock, by which its work falls due. It follows the machine's, but goes
// back only between turns, and stands still through a step back that is within the tolerance.
func (s *Shard) Now() int64 {
	if g := s.gates[clockKey]; g == nil || g.lockedBy == nil {
		s.now = max(s.now, s.all.config.Clock.Now())
	}
	s.now = max(s.now, s.store.Clock())
	return s.now
}

// commandTime is the time that a command is told. Unlike Now, it never lies before that of an earlier command.
func (s *Shard) commandTime() int64 { return max(s.Now(), s.store.CommandTime()) }

// clockSlack is how far a wait may begin after the file's clock, which spares most commits a write.
const clockSlack = int64(time.Second / time.Microsecond)

// noteClock keeps the file's clock up with the waits that begin in batch, so that
// a step back is noticed after a restart. Events do that too, unless their time is ahead.
func (s *Shard) noteClock(batch *store.Batch) {
	if len(batch.Events) > 0 {
		if s.store.EventTime() > s.store.Clock() {
			batch.Clock = s.Now()
		}
	} else if len(batch.Tasks) > 0 && s.now > s.store.Clock()+clockSlack {
		batch.Clock = s.now
	}
}

// Ahead reports whether the machine's clock was set back, and the shard's has yet to follow.
func (s *Shard) Ahead() bool { return s.now > s.all.config.Clock.Now()+clock.Tolerance }

// followClock sets the shard's clock back if the machine's was.
func (s *Shard) followClock() {
	now, stored := s.all.config.Clock.Now(), s.store.Clock()
	if max(s.now, stored) <= now+clock.Tolerance {
		return
	}
	if s.now = now; stored > now {
		s.all.config.Log.Warn("the clock was set back, so the tenant's waits begin again; the times of its events cannot go back",
			"tenant", s.tenant, "by", (time.Duration(stored-now) * time.Microsecond).Round(time.Second))
		s.Append(&store.Batch{Rewind: now})
	}
}
