package reactions

import (
	"cmp"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// firedMemory bounds the moments that an instance remembers having fired.
const firedMemory = 100

// reach records a deadline or, if it has no name, the timeout.
func (st *step) reach(d *detail) {
	if d.Deadline == "" {
		st.instance.Status, st.progress.Timeout = timedOut, d.Trigger
		st.record(app.ProcessTimedOut, lifecycle{})
		return
	}
	fired := append(st.progress.Fired, app.Deadline{Name: d.Deadline, At: d.Time})
	// The latest moment of each name is kept, since the state may go on naming it and it must not fire again.
	for i := 0; i < len(fired) && len(fired) > firedMemory; i++ {
		if slices.ContainsFunc(fired[i+1:], named(fired[i].Name)) {
			fired = slices.Delete(fired, i, i+1)
		}
	}
	st.progress.Fired = fired
	st.record(app.ProcessDeadlineReached, lifecycle{Deadline: d.Deadline})
}

// skipDeadline counts a deadline as reached without running its handler.
func (st *step) skipDeadline(s *shard.Shard, d *detail, batch *store.Batch) {
	st.cause.CorrelationID, st.cause.CausationID = d.Cause.CorrelationID, d.Cause.CausationID
	st.reach(d)
	st.progress.Deadlines = slices.DeleteFunc(st.progress.Deadlines, named(d.Deadline))
	st.scheduleDeadline(s, batch)
}

func named(name string) func(app.Deadline) bool {
	return func(d app.Deadline) bool { return d.Name == name }
}

// setDeadlines replaces the pending deadlines with those that the handler's state names. key is the step's idempotency key.
func (st *step) setDeadlines(deadlines []app.Deadline, process *app.Process, key string) error {
	before := st.progress
	st.progress.Deadlines, st.progress.Setters, st.progress.Since = nil, nil, nil
	if st.instance.Status != running {
		return nil
	}
	st.progress.Setters = map[string]string{"": cmp.Or(before.Setters[""], key)}
	st.progress.Since = map[string]int64{"": before.Since[""]}
	for i, deadline := range deadlines {
		if !slices.Contains(process.Deadlines, deadline.Name) || slices.ContainsFunc(deadlines[:i], named(deadline.Name)) {
			return app.Errorf(app.HandlerFailed, "the handler set the deadline %.63q twice, or does not declare it", deadline.Name)
		}
		if slices.Contains(before.Fired, deadline) {
			continue
		}
		st.progress.Deadlines, st.progress.Setters[deadline.Name] = append(st.progress.Deadlines, deadline), key
		if slices.Contains(before.Deadlines, deadline) {
			st.progress.Setters[deadline.Name], st.progress.Since[deadline.Name] = before.Setters[deadline.Name], before.Since[deadline.Name]
		}
	}
	slices.SortFunc(st.progress.Deadlines, func(a, b app.Deadline) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Name, b.Name))
	})
	return nil
}

// scheduleDeadline replaces the instance's one deadline task. That sits in the
// instance's lane at its moment, which orders it among the events.
func (st *step) scheduleDeadline(s *shard.Shard, batch *store.Batch) {
	lane := instanceLane(st.instance.Process, st.instance.ID)
	if old := s.Store().Named(deadlineKind, lane); old != nil {
		batch.Done = append(batch.Done, old)
	}
	p := &st.progress
	next, due := p.nextDeadline(s, st.began)
	if st.instance.Status != running || due == store.Never {
		return
	}
	trigger := hexID(shard.Identity("deadline", p.Setters[next.Name], next.Name))
	d := detail{Trigger: trigger, Time: next.At, Deadline: next.Name, Cause: app.Cause{CorrelationID: p.CorrelationID, CausationID: trigger}}
	task := newWaitingTask(store.Work{Kind: deadlineKind, Handler: st.instance.Process, Lane: lane, Detail: encode(&d)}, p.Since[next.Name], next.At)
	task.Name, task.At, task.Due = lane, due, due
	batch.Tasks = append(batch.Tasks, task)
}

// nextDeadline returns the deadline or timeout that is due first, and notes when the new ones were set.
// That is when their step began if the clock has been set back since, for the handler counted from that time.
func (p *progress) nextDeadline(s *shard.Shard, began int64) (next app.Deadline, first int64) {
	deadlines, now := p.Deadlines, s.Now()
	if p.TimeoutAt != 0 {
		deadlines = append(slices.Clip(deadlines), app.Deadline{At: p.TimeoutAt})
	}
	if p.Since == nil {
		p.Since = map[string]int64{}
	}
	first = store.Never
	for _, deadline := range deadlines {
		since, due := cmp.Or(p.Since[deadline.Name], max(now, began)), deadline.At
		if p.Since[deadline.Name] = since; since > now+clock.Tolerance {
			// Its wait began again when the clock was set back.
			due = min(due, s.Store().Rewound()+max(due-since, 0))
		}
		if due < first {
			next, first = deadline, due
		}
	}
	return next, first
}
