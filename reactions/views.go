package reactions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// list reads rows on a tenant's actor and describes them.
func list[Row, View any](e *Engine, tenant string, read func(*store.View) []Row, describe func(*shard.Shard, Row) View) (views []View, err error) {
	err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		for _, row := range read(s.Store()) {
			views = append(views, describe(s, row))
		}
		return nil
	})
	return views, err
}

// Status sums up a tenant.
func (e *Engine) Status(tenant string) (status client.Status, err error) {
	err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		db := s.Store()
		status = client.Status{
			Position: db.Position(), Era: db.Era(), Pending: db.CountPending(s.Now()), Timers: db.CountNamed(timerKind),
			Letters: e.countLetters(s), Ignored: db.Mark(ignoredMark),
			TimersRejected: db.Mark(rejectedMark), TimersGivenUp: db.Mark(givenUpMark), AheadSeconds: max(db.EventTime()-s.Now(), 0) / 1e6,
		}
		status.Pending += schedulerOf(s).fanOut.unrouted()
		status.Failing, status.Stuck = db.CountFailing()
		return nil
	})
	return status, err
}

// Timers lists a tenant's scheduled commands by id.
func (e *Engine) Timers(tenant, after string, limit int64) ([]client.Timer, error) {
	return list(e, tenant, func(db *store.View) []*store.Task { return db.NamedAfter(timerKind, after, limit) }, describeTimer)
}

func describeTimer(_ *shard.Shard, task *store.Task) client.Timer {
	d, _ := decode[detail](task.Detail)
	target := d.Message.Target
	view := client.Timer{
		ID: task.Name, Due: client.Time(task.Due), Cron: d.Cron, Aggregate: target.Aggregate, AggregateID: target.ID,
		Command: target.Name, Payload: []byte(d.Message.Payload), Attempts: task.Attempts, Error: task.Error, Retry: d.Retry,
	}
	if m := d.OrElse; m != nil {
		view.OrElse = &client.Fallback{Aggregate: m.Target.Aggregate, AggregateID: m.Target.ID, Command: m.Target.Name, Payload: []byte(m.Payload)}
	}
	return view
}

// Retries lists the work whose last run went wrong.
func (e *Engine) Retries(tenant string, after, limit int64) ([]client.Retry, error) {
	return list(e, tenant, func(db *store.View) []*store.Task { return db.Failing(after, limit) },
		func(s *shard.Shard, task *store.Task) client.Retry {
			work := describeWork(s, &task.Work, task.Attempts, task.Error)
			work.Trigger.Payload = nil
			return client.Retry{ID: task.ID, Work: work, Due: client.Time(task.Due), Stuck: task.Conflicts > 0}
		})
}

// Processes lists a tenant's instances after the one named "process/id". A
// process or a status narrows the list.
func (e *Engine) Processes(tenant, after, process, status string, limit int64) ([]client.Instance, error) {
	if statuses := []string{running, completed, timedOut, failed, discarded}; status != "" && !slices.Contains(statuses, status) {
		return nil, app.Errorf(app.Invalid, "status: %.40q is not one of %v", status, statuses)
	}
	var cursor store.Key
	cursor.Aggregate, cursor.ID, _ = strings.Cut(after, "/")
	return list(e, tenant, func(db *store.View) []*store.Instance { return db.Instances(cursor, process, status, limit) }, describeInstance)
}

func describeInstance(_ *shard.Shard, i *store.Instance) client.Instance {
	p, _ := decode[progress](i.Detail)
	view := client.Instance{
		Process: i.Process, ID: i.ID, Status: i.Status, Run: p.Run, Started: client.Time(p.Started), State: i.State, Letter: i.Letter,
	}
	if i.Letter != "" {
		view.Status = failed
	}
	if i.Status == running {
		view.TimeoutAt = client.Time(p.TimeoutAt)
		for _, deadline := range p.Deadlines {
			view.Deadlines = append(view.Deadlines, client.Deadline{Name: deadline.Name, At: client.Time(deadline.At)})
		}
	}
	return view
}

func describeLetter(s *shard.Shard, letter *store.Letter) client.Letter {
	view := client.Letter{
		ID: letter.ID, Work: describeWork(s, &letter.Work, letter.Attempts, letter.Error),
		Status: letter.Status, Time: client.Time(letter.Time), Stack: letter.Stack, Reason: letter.Reason,
	}
	if letter.Parked != 0 && letter.Status == open {
		view.Parked = s.Store().CountBehind(letter.Lane, stepKind)
	}
	return view
}

func describeWork(s *shard.Shard, work *store.Work, attempts int64, failure string) client.Work {
	view := client.Work{Kind: work.Kind, Handler: work.Handler, Attempts: attempts, Error: failure}
	if kindOf(work).ofInstance {
		view.Instance = instanceOf(work)
	}
	if work.Position > 0 {
		event := s.Store().Event(work.Position)
		view.Trigger = client.Trigger{
			ID: event.ID, Name: event.Type, Aggregate: event.Aggregate, AggregateID: event.AggregateID,
			Position: event.Position, Payload: event.Payload,
		}
		return view
	}
	if kindOf(work).housekeeping {
		return view
	}
	d, _ := decode[detail](work.Detail)
	target := d.Message.Target
	view.Trigger = client.Trigger{
		ID: d.Trigger, Name: cmp.Or(target.Name, d.Deadline, "timeout"), Tenant: target.Tenant,
		Aggregate: target.Aggregate, AggregateID: target.ID, Payload: []byte(d.Message.Payload),
	}
	return view
}
