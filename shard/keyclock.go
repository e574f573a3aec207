package shard

import "github.com/actord/actord/internal/storage/store"

// Idempotency keys expire by a clock of their own, which counts only time that is known to
// have passed, so that a wrong wall clock cannot expire them early. Within a process
// that is the steady clock, less a lag. A new
// process cannot tell a long outage from a wrong clock, so it goes on from the
// tenant's last record, and adds no more than the time for which it has run.
const (
	keyLagMark = "key lag"
	// keyProcessMark names the process whose steady clock the lag is for.
	keyProcessMark = "key process"
	// keyTimeMark is the last time by that clock which was stored outside the table of keys.
	keyTimeMark = "key time"
)

// keyClock is what a shard has worked out about that clock since its file opened.
type keyClock struct {
	lag int64
	// saved says that the file has the lag, for this process.
	known, saved bool
}

// KeyTime is the time by which the tenant's keys are stored and expire.
func (s *Shard) KeyTime() int64 {
	steady := s.all.config.Clock.Steady()
	if !s.keys.known {
		s.readKeyClock(steady)
	}
	return steady - s.keys.lag
}

func (s *Shard) readKeyClock(steady int64) {
	process := s.store.Mark(keyProcessMark)
	s.keys = keyClock{lag: s.store.Mark(keyLagMark), known: true, saved: process == s.all.process}
	last := max(s.store.Once.LastStored(), s.store.Mark(keyTimeMark))
	if s.keys.saved || last == 0 {
		return
	}
	if process == 0 {
		last = min(last, steady) // format 1 stored the wall clock's time, however wrong
	}
	passed := min(max(steady-s.keys.lag-last, 0), steady-s.all.started)
	s.keys.lag = steady - (last + passed)
}

// saveKeyClock must join each batch that stores a record at KeyTime.
func (s *Shard) saveKeyClock(batch *store.Batch) {
	if !s.keys.saved {
		s.keys.saved = true
		batch.Marks = append(batch.Marks, store.Mark{Name: keyLagMark, Value: s.keys.lag}, store.Mark{Name: keyProcessMark, Value: s.all.process})
	}
}

// NoteKeyTime must join each batch that stores KeyTime elsewhere, so that the next process goes on from there.
func (s *Shard) NoteKeyTime(batch *store.Batch) {
	batch.Marks = append(batch.Marks, store.Mark{Name: keyTimeMark, Value: s.KeyTime()})
	s.saveKeyClock(batch)
}

// sweepTime is the time up to which store.Tidy may drop expired keys. It is 0 until this
// process has saved its lag, since Tidy rewrites records and has no batch to save the lag in.
func (s *Shard) sweepTime() int64 {
	if !s.keys.saved {
		return 0
	}
	return s.KeyTime()
}
