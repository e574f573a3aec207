package reactions

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // cron lines name time zones, which a bare machine may lack

	"github.com/robfig/cron/v3"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/shard"
)

// horizon bounds how far ahead a timer or a deadline may lie, in microseconds.
const horizon = 200 * 365 * 24 * int64(time.Hour/time.Microsecond)

// dueTime returns when a timer that is set at now first runs.
func dueTime(timer app.Timer, now int64) (int64, error) {
	switch {
	case timer.Cron != "":
		return nextCronTime(timer.Cron, now)
	case timer.Delay < 0:
		return 0, app.Errorf(app.Invalid, "delay: must not be negative")
	case timer.Delay > horizon || timer.At > now+horizon:
		return 0, app.Errorf(app.Invalid, "the timer is more than 200 years ahead")
	case timer.At != 0:
		return max(timer.At, now), nil
	default:
		return now + timer.Delay, nil
	}
}

func nextCronTime(line string, now int64) (int64, error) {
	if len(line) > app.MaxIDBytes || strings.Contains(line, "TZ=") && !strings.Contains(line, " ") {
		return 0, app.Errorf(app.Invalid, "cron: %.80q is not a line of five fields", line)
	}
	schedule, err := cron.ParseStandard(line)
	if err != nil {
		return 0, app.Errorf(app.Invalid, "cron: %q: %v", line, err)
	}
	next := schedule.Next(time.UnixMicro(now).UTC())
	if next.IsZero() {
		return 0, app.Errorf(app.Invalid, "cron: %q never comes", line)
	}
	return next.UnixMicro(), nil
}

// timerChange sets a timer or, without a call, cancels it.
type timerChange struct {
	timer app.Timer
	call  *shard.Call
	// trigger stands for the timer's first run.
	trigger string
}

// newTimer checks all that could make the timer fail for what it says.
func (e *Engine) newTimer(call *shard.Call, timer app.Timer) (timerChange, error) {
	timer.ID = cmp.Or(timer.ID, newID())
	_, err := dueTime(timer, e.clock.Now())
	if err = cmp.Or(err, app.CheckID(timer.ID)); err == nil {
		err = call.Endpoint.Validate(call.Target, call.Payload)
	}
	return timerChange{timer, call, newID()}, err
}

// store adds the change to batch, and returns when the timer is due.
func (t timerChange) store(s *shard.Shard, batch *store.Batch) (due int64) {
	if old := s.Store().Named(timerKind, t.timer.ID); old != nil {
		batch.Done = append(batch.Done, old)
	}
	if t.call == nil {
		return 0
	}
	due, _ = dueTime(t.timer, s.Now())
	d := detail{Trigger: t.trigger, Cause: t.call.Cause, Message: message{t.call.Target, t.call.Payload}, Cron: t.timer.Cron}
	d.Cause.CausationID, d.Cause.Depth = t.timer.ID, 0
	task := newTask(store.Work{Kind: timerKind, Handler: t.call.Endpoint.String(), Detail: encode(&d)}, due)
	task.Name = t.timer.ID
	batch.Tasks = append(batch.Tasks, task)
	return due
}

func (a *attempt) schedule(m app.Message, timer app.Timer) (id []byte, err error) {
	call, err := a.local(m)
	if err != nil {
		return nil, err
	}
	change, err := a.engine.newTimer(call, timer)
	if err != nil {
		return nil, err
	}
	// A cron line names moments, so its first run after a restore is not the first run from before.
	if a.root != "" && timer.Cron == "" {
		change.trigger = hexID(derive("timer", a.root, call.Target, len(a.timers)))
	}
	a.timers = append(a.timers, change)
	return []byte(change.timer.ID), a.stage.Charge(catalog.FactBytes(&app.Fact{Payload: call.Payload}))
}

func (a *attempt) cancel(id string) error {
	if err := app.CheckID(id); err != nil {
		return err
	}
	a.timers = append(a.timers, timerChange{timer: app.Timer{ID: id}})
	return a.stage.Charge(catalog.FactBytes(&app.Fact{}))
}

func (a *attempt) storeTimers(s *shard.Shard, batch *store.Batch) {
	if len(a.timers) == 0 {
		return
	}
	// Of several changes to one timer, the last counts.
	last := map[string]int{}
	for i, change := range a.timers {
		last[change.timer.ID] = i
	}
	for i, change := range a.timers {
		if last[change.timer.ID] == i {
			change.store(s, batch)
		}
	}
}

// setTimer schedules a client's command, and gives call its outcome.
func (e *Engine) setTimer(era int64, call *shard.Call, timer app.Timer) {
	change, err := e.newTimer(call, timer)
	once := call.Once
	if once != nil {
		once = &shard.Once{ID: once.ID, Window: once.Window, Digest: shard.Identity(hexID(once.Digest), timer.Cron, fmt.Sprint(timer.Delay, timer.At))}
	}
	if err == nil {
		err = e.Shards.DoSince(era, call.Target.Tenant, shard.Writer, func(s *shard.Shard) error {
			var found bool
			if call.Outcome, found = s.Recall(once); !found {
				var batch store.Batch
				call.Wrote, call.Reply = true, encode(&client.Scheduled{Timer: change.timer.ID, Due: client.Time(change.store(s, &batch))})
				s.Remember(&batch, once, &call.Outcome)
				s.Append(&batch)
			}
			return nil
		})
	}
	if err != nil {
		call.Outcome = shard.Outcome{Err: err}
	}
}

// runCommand is the attempt of a timer, and of the fallback of a refused send.
func (c *claim) runCommand(a *attempt, d *detail) error {
	_, err := a.dispatch(app.Message{Target: d.Message.Target, Payload: d.Message.Payload})
	switch code := app.CodeOf(err); {
	case code == app.Rejected && c.task.Kind == timerKind:
		a.engine.log.Debug("a timer's command was rejected", "tenant", a.tenant, "timer", c.task.Name, "error", err)
	case code.Refusal():
		return terminal("%s: %v", d.Message.Target, err)
	case err != nil:
		return err
	}
	c.finish = func(s *shard.Shard, batch *store.Batch) { repeat(s, c.task, *d, batch) }
	return nil
}

// repeat sets a cron timer that has run for its next time after now, so that
// all the times it missed count as one.
func repeat(s *shard.Shard, task *store.Task, d detail, batch *store.Batch) {
	if d.Cron == "" || task.Name == "" {
		return
	}
	if due, err := nextCronTime(d.Cron, s.Now()); err == nil {
		d.Trigger = hexID(shard.Identity(d.Trigger, strconv.FormatInt(due, 10)))
		next := newTask(task.Work, due)
		next.Name, next.Detail = task.Name, encode(&d)
		batch.Tasks = append(batch.Tasks, next)
	}
}

// CancelTimer removes a timer. If it is running, that run stores nothing.
func (e *Engine) CancelTimer(tenant, id string) (cancelled client.Timer, err error) {
	err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		task := s.Store().Named(timerKind, id)
		if task == nil {
			return app.Errorf(app.NotFound, "no timer %.80q; it may have run or been cancelled", id)
		}
		cancelled = describeTimer(s, task)
		s.Append(&store.Batch{Done: []*store.Task{task}})
		return nil
	})
	return cancelled, err
}
