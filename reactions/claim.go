package reactions

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// claim is a task that this process runs. It implements work.
type claim struct {
	runner *runner
	task   *store.Task
	kind   *kind
	input
	era int64
	ctx context.Context

	// revision is the deploy that the last run used.
	revision int64
	// finish adds the kind's own writes to the batch of a run that succeeded.
	finish func(*shard.Shard, *store.Batch)
	// hold is the context of the last Hold.
	hold atomic.Pointer[context.Context]

	// These belong to the actor.
	queue       string
	place       place
	reruns      int
	cancelLease func()
}

// input is what is read for a task in the turn that claims it. Only that task can change it meanwhile.
type input struct {
	// claimed is what the shard's clock said then.
	claimed int64
	// event is the task's trigger, if it has one. The rest is read by the kinds that need it.
	event     *app.Event
	instance  *store.Instance
	lane      []*store.Task
	published int64
}

func (r *runner) newClaim(task *store.Task) *claim {
	c := &claim{runner: r, task: task, kind: kindOf(&task.Work), queue: task.Queue, ctx: r.ctx, cancelLease: func() {}}
	c.era, c.claimed = r.engine.Shards.Eras.Current(), r.shard.Now()
	if task.Position > 0 {
		c.event = r.shard.Store().Event(task.Position)
		c.event.Time = r.triggerTime(task, c.event, c.claimed)
	}
	if c.kind.read != nil {
		c.kind.read(c, r.shard)
	}
	return c
}

// triggerTime is the time that a reaction is told of its event, and counts deadlines from. That is the event's
// own, unless the clock was set back and it lies ahead. Then it is what the clock said when the task was stored.
func (r *runner) triggerTime(task *store.Task, event *app.Event, now int64) int64 {
	stored := task.At
	if event.Time <= now {
		return event.Time
	}
	if reaction := r.engine.catalog().Reaction(task.Handler); reaction != nil && reaction.Policy != nil {
		stored -= reaction.Policy.DelayMillis * 1000
	}
	return min(stored, now)
}

// start begins the lease, so that waiting in the pool uses none of it.
func (c *claim) start() {
	c.renewLease()
	go c.perform()
}

func (c *claim) perform() {
	e, s := c.runner.engine, c.runner.shard
	defer e.running.Done()
	if err := e.perform(s.Tenant(), c); err != nil {
		// The file may still show the claim. Loading it anew releases that.
		s.Post(func() {
			c.drop()
			schedulerOf(s).loaded = nil
		})
	}
}

func (c *claim) kindName() string { return c.task.Kind }

func (c *claim) run(a *attempt) error {
	e, task := a.engine, c.task
	ctx, cancel := e.withTimeout(context.WithValue(c.ctx, claimKey{}, c), e.limits.AttemptTime)
	defer cancel()
	a.ctx, a.catalog, a.handler, a.number = ctx, e.catalog(), task.Handler, task.Attempts+1
	a.era, c.revision, c.finish = c.era, a.catalog.Revision, func(*shard.Shard, *store.Batch) {}
	d, err := decode[detail](task.Detail)
	if err != nil {
		return err
	}
	if c.event != nil {
		d.Cause, d.Time = reactionTo(c.event), c.event.Time
	}
	a.key = c.key(&d)
	a.lineageRoot = a.key
	if a.cause = d.Cause; !c.kind.untraced {
		a.trace()
	}
	return c.kind.run(c, a, &d)
}

// key is the idempotency key of the task's attempts.
func (c *claim) key(d *detail) string {
	trigger := d.Trigger
	if c.event != nil {
		trigger = cmp.Or(c.event.Lineage, c.event.ID)
	}
	return hexID(shard.Identity("attempt", c.runner.shard.Tenant(), c.task.Handler, trigger, c.task.Salt))
}

func reactionTo(event *app.Event) app.Cause {
	cause := event.Cause
	cause.CausationID, cause.Depth = event.ID, event.Depth+1
	return cause
}

func (c *claim) runPolicy(a *attempt, _ *detail) error {
	reaction := a.catalog.Reaction(a.handler)
	if reaction == nil || reaction.Policy == nil {
		return terminal("the policy %s is no longer deployed", a.handler)
	}
	a.cause.Caller = a.self()
	_, err := a.invoke(reaction.Module, &app.Request{
		Kind: app.React, Caller: c.event.Caller, Time: c.event.Time, Run: &app.Run{Event: c.event},
	})
	return err
}

// goingOutside makes room for another attempt while this one waits.
func (c *claim) goingOutside(*attempt) { c.runner.shard.Post(c.deactivate) }

func (c *claim) deactivate() { c.runner.pool(c.queue).leave(c) }

// drop frees what the claim takes up in memory. The caller must update or delete the stored task.
func (c *claim) drop() {
	r := c.runner
	if r.claims[c.task.Claim] == c {
		delete(r.claims, c.task.Claim)
		c.cancelLease()
		c.deactivate()
		r.engine.slots.give(r.shard.Tenant(), c.queue, 1)
	}
}

func (c *claim) owned(s *shard.Shard) bool {
	owned := c.runner.claims[c.task.Claim] == c && s.Store().StillClaimed(c.task)
	if !owned {
		c.drop()
	}
	return owned
}

// renewLease fails the attempt if it has not ended by twice its time limit, so that a stuck one cannot block its lane for good.
func (c *claim) renewLease() {
	e := c.runner.engine
	c.cancelLease()
	reruns := c.reruns
	c.cancelLease = e.clock.After(2*e.limits.AttemptTime, func() {
		_ = e.Shards.Tell(c.runner.shard.Tenant(), func(s *shard.Shard) {
			if s == c.runner.shard && reruns == c.reruns && c.owned(s) {
				c.fail(s, app.Errorf(app.Timeout, "the attempt outlived its lease"), true)
			}
		})
	})
}

func (c *claim) succeeded(s *shard.Shard, a *attempt, batch *store.Batch) {
	c.drop()
	batch.Done = append(batch.Done, c.task)
	c.finish(s, batch)
	if c.kind.timed {
		a.engine.chains.restart(a.cause.CorrelationID)
	}
}
