package reactions

import (
	"cmp"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// When the machine's clock is set back, the store restarts each wait that began after
// the new time, so that none lasts longer than was asked. But the clock may be put forward
// again, so a task that falls due after such a restart is checked once more before it runs.

// watchClock has the awake tenants notice when the clock is set back. The wake index sees to the others.
func (e *Engine) watchClock() (stop func()) {
	return e.clock.OnSetBack(func() {
		for _, tenant := range e.Shards.Awake() {
			_ = e.Shards.Tell(tenant, func(*shard.Shard) {})
		}
	})
}

// replanned returns when a task that the store has as due is really due.
func replanned(task *store.Task, now int64) int64 {
	switch replan := kindOf(&task.Work).replan; {
	case task.Due >= task.Until:
	case task.Since <= now:
		return task.Until // the clock is back where the wait began
	case replan != nil && task.Error == "":
		return cmp.Or(replan(task), task.Due)
	}
	return task.Due
}

// replanCron works out anew the next time of a timer whose cron line names times of day.
func replanCron(task *store.Task) int64 {
	if d, _ := decode[detail](task.Detail); hasTimesOfDay(d.Cron) {
		return cmp.Or(nextCronTime(&d, task.Due-1), task.Until)
	}
	return 0
}

// putOff makes a task due later. A timer or a deadline that has not run yet takes its new place in its lane.
func putOff(task *store.Task, due int64, batch *store.Batch) {
	later := *task
	if later.Due = due; kindOf(&task.Work).timed && task.Error == "" {
		later.ID, later.At = 0, due
		batch.Done = append(batch.Done, task)
	}
	batch.Tasks = append(batch.Tasks, &later)
}

const (
	timerQueue = ":timers"
	// unorderedQueue is where format 1 kept timers, which had no lanes.
	unorderedQueue = ":timer"
	orderRows      = 1000
)

// orderTimers moves a slice of the timers of format 1 into their lanes, and reports whether there were any.
func orderTimers(s *shard.Shard, now int64) bool {
	if !s.Store().HasQueue(unorderedQueue) {
		return false
	}
	batch := store.Batch{Done: s.Store().TakeDue(unorderedQueue, store.Never, orderRows)}
	for _, old := range batch.Done {
		task := *old
		d, _ := decode[detail](task.Detail)
		if next := nextCronTime(&d, now); next != 0 && task.Error == "" && task.Due > now {
			if hasTimesOfDay(d.Cron) || next < task.Due {
				task = *newTimerTask(task.Name, task.Work, &d, now, next)
			}
		}
		task.ID, task.Queue, task.Lane = 0, timerQueue, cmp.Or(task.Lane, timerLane(&d))
		batch.Tasks = append(batch.Tasks, &task)
	}
	s.Append(&batch)
	return true
}
