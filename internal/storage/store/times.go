package store

import "time"

// A file has two times. Its clock is the latest time that the tenant has lived
// through, and follows the machine's clock when that is set back. Its event time
// is that of the last event, and never decreases. They differ only after a rewind.

const (
	clockMark = "clock"
	// rewoundMark is the time that the clock was last set back to.
	rewoundMark = "rewound"
	// aheadMark is the event time at that rewind.
	aheadMark = "ahead"

	// wrongLead is from how far ahead of a rewound clock the event time is taken to be plain wrong.
	wrongLead = int64(24 * time.Hour / time.Microsecond)
)

type times struct{ clock, eventTime, rewound, ahead int64 }

func (s *Store) readTimes() {
	s.clock, s.rewound, s.ahead = s.Mark(clockMark), s.Mark(rewoundMark), s.Mark(aheadMark)
	if s.eventTime != s.ahead {
		s.clock = max(s.clock, s.eventTime)
	}
}

// Clock is the latest time that the tenant has lived through.
func (s *View) Clock() int64 { return s.clock }

// EventTime is the time of the last event. No later event may have an earlier one.
func (s *View) EventTime() int64 { return s.eventTime }

// Rewound is the time that the clock was last set back to, or 0.
func (s *View) Rewound() int64 { return s.rewound }

// CommandTime is the earliest time that a command may be told. That is the time
// which its events get, unless the event time is ahead by more than a day.
func (s *View) CommandTime() int64 {
	if s.eventTime == s.ahead && s.ahead > s.rewound+wrongLead {
		return s.clock
	}
	return max(s.clock, s.eventTime)
}

func (s *Store) advanceClock(batch *Batch) {
	if batch.Clock > s.clock {
		s.clock = batch.Clock
		s.putMark(Mark{clockMark, s.clock})
	}
}

// rewind sets the clock back to now. Each wait that began later than that begins again.
func (s *Store) rewind(now int64) {
	s.clock, s.rewound, s.ahead = now, now, s.eventTime
	for _, mark := range []Mark{{clockMark, now}, {rewoundMark, now}, {aheadMark, s.ahead}} {
		s.putMark(mark)
	}
	s.db.Write(`UPDATE actord_tasks SET due = min(due, ?1 + span), at = min(at, ?1 + max(min(at - since, span), 0)) WHERE since > ?1`).Int(now).Run()
	// A task that has begun stays first in its lane. In the other lanes another may be first now.
	s.db.Write(`UPDATE actord_tasks SET at = min(at, coalesce((SELECT min(at) - 1 FROM actord_tasks AS other
		WHERE other.lane != '' AND other.lane = actord_tasks.lane AND other.id != actord_tasks.id), at)) WHERE state > 1 AND lane != ''`).Run()
	s.db.Write(`UPDATE actord_tasks SET state = 1 - state WHERE state <= 1 AND lane != '' AND state != (id = (SELECT id FROM actord_tasks AS other
		WHERE other.lane != '' AND other.lane = actord_tasks.lane ORDER BY at, id LIMIT 1))`).Run()
	s.readQueues()
}
