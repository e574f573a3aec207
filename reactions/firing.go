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

// runMessage dispatches a stored command or stages a stored transaction, and has judge say what its outcome means for the task.
func (a *attempt) runMessage(stored message, judge func(error) error) error {
	m := app.Message{Target: stored.Target, Payload: stored.Payload}
	if !m.Target.IsOperation() {
		_, err := a.dispatch(m)
		return judge(err)
	}
	if err := a.stageTransaction(m); err != nil {
		return judge(err)
	}
	a.judge = judge
	return nil
}

// runTimer runs a timer's message. A rejection ends the run, and starts the timer's fallback if it has one.
func (c *claim) runTimer(a *attempt, d *detail) error {
	return a.runMessage(d.Message, func(err error) error {
		if err == nil {
			c.finish = func(s *shard.Shard, batch *store.Batch) { repeat(s, c.task, *d, batch) }
			return nil
		}
		failure := app.AsError(err, app.HandlerFailed)
		if failure.Code != app.Rejected || !isFinal(failure) {
			return terminalIfRefused(d.Message.Target, err)
		}
		c.finish = func(s *shard.Shard, batch *store.Batch) {
			a.engine.log.Warn("a timer's command was rejected", "tenant", a.tenant, "timer", d.Cause.CausationID,
				"command", d.Message.Target.String(), "rejection", failure.Rejection, "fallback", d.OrElse != nil)
			a.engine.meter.TimerMissed(app.Rejected)
			miss(s, c.task, *d, rejectedMark, batch)
		}
		return nil
	})
}

// runFallback runs what follows a timer or a send which came to nothing.
func (*claim) runFallback(a *attempt, d *detail) error {
	return a.runMessage(d.Message, func(err error) error { return terminalIfRefused(d.Message.Target, err) })
}

func terminalIfRefused(target app.Target, err error) error {
	if app.CodeOf(err).Refusal() && isFinal(app.AsError(err, app.HandlerFailed)) {
		return terminal("%s: %v", target, err)
	}
	return err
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

// giveUpTimer starts the timer's fallback now, so that a retry of the dead letter has none.
func (c *claim) giveUpTimer(s *shard.Shard, g *givenUp) {
	c.runner.engine.meter.TimerMissed(app.HandlerFailed)
	miss(s, g.task, g.detail, givenUpMark, &g.batch)
	if orElse := g.detail.OrElse; orElse != nil {
		g.letter.Error += "; its fallback, " + orElse.Target.String() + ", was started"
		g.detail.OrElse = nil
		g.letter.Detail = encode(&g.detail)
	}
}
