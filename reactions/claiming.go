package reactions

import (
	"maps"

	"github.com/actord/actord/internal/storage/store"
)

func (s *scheduler) claimDue() {
	var dueQueues map[string]bool
	now := s.shard.Now()
	if s.replanning = s.orderTimers(now); s.replanning {
		s.poke()
		return
	}
	for queue, due := range s.shard.Store().Queues() {
		if due <= now {
			if dueQueues == nil {
				dueQueues = map[string]bool{}
			}
			dueQueues[queue] = s.crew(queue).room() > 0 && !s.leaving
		}
	}
	s.leaveLines(dueQueues)
	for queue, hasRoom := range dueQueues {
		if hasRoom {
			s.claimFrom(queue, now)
		}
	}
	// A queue that is due but held up is looked at again when its hold-up ends.
	s.due = store.Never
	alarmAt := int64(store.Never)
	for queue, due := range s.shard.Store().Queues() {
		if due > now {
			alarmAt = min(alarmAt, due)
			continue
		}
		s.due = 0 // since the wake index goes by the wall clock, which may be behind the shard's
		if len(s.starting) > 0 && s.inLine[queue] == nil && s.crew(queue).room() > 0 {
			s.poke()
		}
	}
	s.due = min(s.due, alarmAt)
	if alarmAt != s.alarmAt {
		s.cancelAlarm()
		if s.alarmAt = alarmAt; alarmAt != store.Never {
			s.cancelAlarm = s.engine.clock.At(alarmAt, func() { s.shard.Post(func() { s.alarmAt = 0 }) })
		}
	}
}

// leaveLines withdraws from the lines of all queues but those to keep.
func (s *scheduler) leaveLines(keep map[string]bool) {
	maps.DeleteFunc(s.inLine, func(queue string, request *slotRequest) bool {
		if !keep[queue] {
			s.engine.slots.withdraw(request)
		}
		return !keep[queue]
	})
}

func (s *scheduler) takeSlots(queue string) int {
	slots, tenant, want := s.engine.slots, s.shard.Tenant(), s.crew(queue).room()
	if request := s.inLine[queue]; request != nil {
		if !slots.granted(request) {
			return 0
		}
		delete(s.inLine, queue)
		n, _ := slots.take(tenant, queue, want-1, nil)
		return n + 1
	}
	n, request := slots.take(tenant, queue, want, s.poke)
	if request != nil {
		s.inLine[queue] = request
	}
	return n
}

func (s *scheduler) claimFrom(queue string, now int64) {
	e, tenant := s.engine, s.shard.Tenant()
	slots := s.takeSlots(queue)
	if slots == 0 || !e.enter(slots) {
		e.slots.give(tenant, queue, slots)
		return
	}
	var batch, later store.Batch
	for _, task := range s.shard.Store().TakeDue(queue, now, slots) {
		if due := replanned(task, now); due > now {
			putOff(task, due, &later)
		} else {
			batch.Tasks = append(batch.Tasks, task)
		}
	}
	if len(later.Tasks) > 0 {
		s.shard.Append(&later)
		s.replanning = true
		s.poke()
	}
	e.slots.give(tenant, queue, slots-len(batch.Tasks))
	e.running.Add(len(batch.Tasks) - slots)
	for _, task := range batch.Tasks {
		task.State, task.Holder, task.Claim = store.Claimed, e.holder, e.claims.Add(1)
		// No later event may get a time before a moment that has fired.
		batch.Clock = max(batch.Clock, min(task.At, now))
		c := s.newClaim(task)
		s.crew(queue).join(c)
		s.running[task.Claim] = c
		s.starting = append(s.starting, c)
	}
	s.shard.Append(&batch)
}
