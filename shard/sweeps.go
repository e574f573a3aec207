package shard

import (
	"time"

	"github.com/actord/actord/internal/storage/store"
)

// Commits remove the keys that have expired. A tenant that has many and then goes quiet needs a turn for it.

// sweepPause lets more keys expire before that turn, and is the least time between two.
const sweepPause = int64(time.Minute / time.Microsecond)

// sweep is when the next is due, by the shard's clock and by that of keys.
type sweep struct{ due, keyTime int64 }

// Sweep has the turn begin to remove expired keys if they are many. It returns when it is next worth a turn, or store.Never.
func (s *Shard) Sweep() (due int64) {
	at := s.store.Once.HalfExpired()
	if at == store.Never {
		return at
	}
	if now := s.Now(); at != s.sweep.keyTime || now >= s.sweep.due {
		wait := at - s.KeyTime()
		if s.sweep = (sweep{now + max(wait, 0) + sweepPause, at}); wait < 0 {
			var batch store.Batch
			s.saveKeyClock(&batch)
			s.Append(&batch)
			s.store.Once.Load()
			s.untidy = true
		}
	}
	return s.sweep.due
}
