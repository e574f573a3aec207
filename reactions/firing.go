package reactions

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// These marks count the runs of timers that came to nothing.
const (
	rejectedMark = "timers rejected"
	givenUpMark  = "timers given up"
)

// runCommand is the attempt of a timer, and of the fallback of a timer or a send.
func (c *claim) runCommand(a *attempt, d *detail) error {
	_, err := a.dispatch(app.Message{Target: d.Message.Target, Payload: d.Message.Payload})
	if err == nil {
		c.finish = func(s *shard.Shard, batch *store.Batch) { repeat(s, c.task, *d, batch) }
		return nil
	}
	switch failure := app.AsError(err, app.HandlerFailed); {
	case failure.Code == app.Rejected && isFinal(failure) && c.task.Kind == timerKind:
		c.finish = func(s *shard.Shard, batch *store.Batch) {
			a.engine.log.Warn("a timer's command was rejected", "tenant", a.tenant, "timer", d.Cause.CausationID,
				"command", d.Message.Target.String(), "rejection", failure.Rejection, "fallback", d.OrElse != nil)
			a.engine.meter.TimerMissed(app.Rejected)
			miss(s, c.task, *d, rejectedMark, batch)
		}
		return nil
	case failure.Code.Refusal() && isFinal(failure):
		return terminal("%s: %v", d.Message.Target, err)
	default:
		return err
	}
}

// miss ends a timer's run that came to nothing, and counts it under mark.
func miss(s *shard.Shard, task *store.Task, d detail, mark string, batch *store.Batch) {
	batch.Marks = append(batch.Marks, store.Mark{Name: mark, Value: s.Store().Mark(mark) + 1})
	if d.OrElse != nil {
		fallback := detail{Trigger: d.Trigger + " or else", Cause: d.Cause, Message: *d.OrElse, Retry: d.Retry}
		next := newTask(store.Work{Kind: fallbackKind, Handler: task.Handler, Lane: task.Lane, Detail: encode(&fallback), Salt: task.Salt}, s.Now())
		next.At = task.At - 1 // it takes the timer's place, before the aggregate's later timers
		batch.Tasks = append(batch.Tasks, next)
	}
	repeat(s, task, d, batch)
}

// giveUpTimer is miss for a run that has become letter. The fallback runs now, so a retry of the letter has none.
func (e *Engine) giveUpTimer(s *shard.Shard, task *store.Task, d detail, letter *store.Letter, batch *store.Batch) {
	e.meter.TimerMissed(app.HandlerFailed)
	miss(s, task, d, givenUpMark, batch)
	if d.OrElse != nil {
		letter.Error += "; its fallback, " + d.OrElse.Target.String() + ", was started"
		d.OrElse = nil
		letter.Detail = encode(&d)
	}
}
