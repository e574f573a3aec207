package reactions

import (
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// park leaves a failed step at the head of its lane, where it holds back the
// instance's later events and deadlines, unless there is no run of the instance to hold back.
func (c *claim) park(_ *shard.Shard, g *givenUp) {
	trigger, _ := triggerOf(c.runner.engine.catalog().Reaction(c.task.Handler), c.event)
	if c.instance.Status != running && !trigger.Starts {
		return
	}
	task, letter, d, batch := g.task, g.letter, &g.detail, &g.batch
	cause, about := d.Cause, lifecycle{Letter: letter.ID, Error: letter.Error}
	if c.event != nil {
		about.Event, about.Type = c.event.ID, c.event.Type
		cause = reactionTo(c.event)
	}
	st, _ := newStep(c.instance, cause)
	st.instance.Letter = letter.ID
	st.progress.Failures++
	st.record(app.ProcessFailed, about)
	shard.SetLineages(fmt.Sprint(c.key(d), " failure ", st.progress.Failures), st.events)
	st.store(batch)
	task.State, task.Holder, task.Claim, task.Error = store.Parked, 0, 0, ""
	letter.Parked = task.ID
	batch.Tasks = append(batch.Tasks, task)
}

// unpark takes the letter off its instance, and deletes any task that an earlier retry left to record its resumption.
func unpark(s *shard.Shard, letter *store.Letter, batch *store.Batch) *step {
	if old := s.Store().Named(resumeKind, letter.Lane); old != nil {
		batch.Done = append(batch.Done, old)
	}
	st, _ := newStep(s.Store().Instance(letter.Handler, instanceOf(&letter.Work)), app.Cause{})
	st.instance.Letter = ""
	return st
}

// resumeLater puts the task that records the instance's resumption at the end of its lane.
func (st *step) resumeLater(s *shard.Shard, letter *store.Letter, batch *store.Batch) {
	d := detail{Trigger: letter.ID, Cause: app.Cause{CorrelationID: st.progress.CorrelationID, CausationID: letter.ID}}
	batch.Tasks = append(batch.Tasks, newResumption(s, store.Work{Kind: resumeKind, Handler: letter.Handler, Lane: letter.Lane, Detail: encode(&d)}))
}

func newResumption(s *shard.Shard, work store.Work) *store.Task {
	task := newTask(work, s.Now())
	task.Name = work.Lane
	return task
}

// runResumption records that the instance has caught up. If more has come for it meanwhile, that goes first.
func (c *claim) runResumption(a *attempt, _ *detail) error {
	st, err := newStep(c.instance, a.cause)
	if err != nil || st.instance.Status != running {
		return err
	}
	c.finish = func(s *shard.Shard, batch *store.Batch) {
		if lane := s.Store().Lane(c.task.Lane, 2); len(lane) > 1 && lane[1].At <= s.Now() {
			batch.Tasks = append(batch.Tasks, newResumption(s, c.task.Work))
			return
		}
		st.record(app.ProcessResumed, lifecycle{})
		st.store(batch)
	}
	return nil
}

// SkipLetter settles the letter of a process without running its step, and lets the instance go on.
// A skipped event changes nothing. A skipped deadline or timeout counts as reached.
func (e *Engine) SkipLetter(tenant, id string) (client.Letter, error) {
	return e.withLetter(tenant, id, func(s *shard.Shard, letter *store.Letter) error {
		if err := e.checkOpen(letter); err != nil {
			return err
		}
		if letter.Parked == 0 {
			return app.Errorf(app.Invalid, "letter %s holds back no process instance, so there is no step to skip; discard it", letter.ID)
		}
		d, err := decode[detail](letter.Detail)
		if err != nil {
			return err
		}
		letter.Status = skipped
		batch := store.Batch{Letters: []*store.Letter{letter}, Done: []*store.Task{{ID: letter.Parked, Work: letter.Work}}}
		st := unpark(s, letter, &batch)
		if skip := kindOf(&letter.Work).skip; skip != nil {
			skip(st, s, &d, &batch)
		}
		st.resumeLater(s, letter, &batch)
		st.store(&batch)
		s.Append(&batch)
		return nil
	})
}
