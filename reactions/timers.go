package reactions

import (
	"cmp"
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// horizon bounds how far ahead a timer or a deadline may lie, in microseconds.
const horizon = 200 * 365 * 24 * int64(time.Hour/time.Microsecond)

// dueTime returns when a timer that is set at now first runs.
func dueTime(timer app.Timer, now int64) (int64, error) {
	switch {
	case timer.Cron != "":
		return firstCronTime(timer.Cron, now)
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

// timerChange sets a timer or, without a call, cancels it.
type timerChange struct {
	timer app.Timer
	call  *shard.Call
	// trigger is the detail.Trigger of the timer's first run.
	trigger string
	orElse  *message
}

// newTimer checks all that could make the timer fail for what it says. may admits its fallback.
func (e *Engine) newTimer(call *shard.Call, timer app.Timer, may catalog.Permission) (timerChange, error) {
	timer.ID = cmp.Or(timer.ID, newID())
	_, err := dueTime(timer, e.clock.Now())
	if err = cmp.Or(err, app.CheckID(timer.ID)); err == nil {
		err = call.Endpoint.Validate(call.Target, call.Payload)
	}
	change := timerChange{timer: timer, call: call, trigger: newID()}
	if err = cmp.Or(err, checkRetry(timer.Retry)); err == nil && timer.OrElse != nil {
		change.orElse, err = resolveFallback(e.catalog(), call.Target.Tenant, *timer.OrElse, may)
	}
	return change, err
}

func checkRetry(retry app.Retry) error {
	if min(retry.Attempts, retry.FirstMillis, retry.MaxMillis) < 0 || max(retry.FirstMillis, retry.MaxMillis) > horizon/1000 {
		return app.Errorf(app.Invalid, "the timer's retry settings must not be negative, or longer than 200 years")
	}
	return nil
}

// resolveFallback checks the command or the transaction that is to run in tenant if a timer or a send comes to nothing.
func resolveFallback(deployed *catalog.Catalog, tenant string, m app.Message, may catalog.Permission) (*message, error) {
	call, err := resolveLocal(deployed, tenant, m, may)
	if err == nil {
		err = call.Endpoint.Validate(call.Target, call.Payload)
	}
	if err != nil {
		return nil, fmt.Errorf("the fallback: %w", err)
	}
	return &message{call.Target, call.Payload}, nil
}

// store adds the change to batch, and returns when the timer is due.
func (t timerChange) store(s *shard.Shard, batch *store.Batch) (due int64) {
	if old := s.Store().Named(timerKind, t.timer.ID); old != nil {
		batch.Done = append(batch.Done, old)
	}
	if t.call == nil {
		return 0
	}
	since := s.Now()
	if due, _ = dueTime(t.timer, since); t.timer.Cron == "" && t.timer.At > since {
		since = 0 // a timer for a given moment does not move if the clock is set back
	}
	d := detail{
		Trigger: t.trigger, Cause: t.call.Cause, Message: message{t.call.Target, t.call.Payload},
		Cron: t.timer.Cron, Retry: t.timer.Retry, OrElse: t.orElse,
	}
	d.Cause.CausationID, d.Cause.Depth = t.timer.ID, 0
	batch.Tasks = append(batch.Tasks, newTimerTask(t.timer.ID, store.Work{Kind: timerKind, Handler: t.call.Endpoint.String()}, &d, since, due))
	return due
}

// newTimerTask puts a timer in the lane of its aggregate, whose timers thus run in the order
// of their times. The timers of all transactions share one.
func newTimerTask(id string, work store.Work, d *detail, since, due int64) *store.Task {
	work.Lane, work.Detail = timerLane(d), encode(d)
	task := newWaitingTask(work, since, due)
	if task.Name = id; hasTimesOfDay(d.Cron) {
		task.Span = 0 // so that its next time is worked out anew as soon as the clock is set back
	}
	return task
}

func timerLane(d *detail) string {
	return store.TimerLanes + d.Message.Target.Aggregate + "/" + d.Message.Target.ID
}

func (a *attempt) schedule(m app.Message, timer app.Timer) (id []byte, err error) {
	call, err := a.local(m)
	if err != nil {
		return nil, err
	}
	change, err := a.engine.newTimer(call, timer, catalog.ForHandlers)
	if err != nil {
		return nil, err
	}
	// A timer that is set again after a restore gets the same trigger, and so the same keys. A cron
	// timer does not, since its first run is then for another moment.
	if a.lineageRoot != "" && timer.Cron == "" {
		change.trigger = hexID(derive("timer", a.lineageRoot, call.Target, len(a.timers)))
	}
	a.timers = append(a.timers, change)
	size := catalog.FactBytes(&app.Fact{Payload: call.Payload})
	if change.orElse != nil {
		size += len(change.orElse.Payload)
	}
	return []byte(change.timer.ID), a.stage.Charge(size)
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

// setTimer schedules a client's command.
func (e *Engine) setTimer(era int64, call *shard.Call, timer app.Timer) (result shard.Result) {
	change, err := e.newTimer(call, timer, catalog.For(call.Cause.Caller.Role))
	once := call.Once
	if once != nil {
		parts := []string{hexID(once.Digest), timer.Cron, fmt.Sprint(timer.Delay, timer.At)}
		if timer.Retry != (app.Retry{}) {
			parts = append(parts, fmt.Sprint(timer.Retry))
		}
		if m := change.orElse; m != nil {
			parts = append(parts, m.Target.String(), hexID(shard.Digest(m.Payload)))
		}
		once = &shard.Once{ID: once.ID, Window: once.Window, Digest: shard.Identity(parts...)}
	}
	if err == nil {
		err = e.Shards.DoSince(era, call.Target.Tenant, shard.Writer, func(s *shard.Shard) error {
			var found bool
			if result, found = s.Recall(once); !found {
				var batch store.Batch
				result.Wrote, result.Reply.Encoded = true, encode(&client.Scheduled{Timer: change.timer.ID, Due: client.Time(change.store(s, &batch))})
				s.Remember(&batch, once, &result)
				s.Append(&batch)
			}
			return nil
		})
	}
	if err != nil {
		return shard.Result{Err: err}
	}
	return result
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
