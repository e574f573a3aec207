package reactions

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/shard"
)

const (
	// quickReruns is how many conflicts in a row are answered at once.
	quickReruns = 3
	// suspectLosses is from how many crashes on a task backs off and runs alone.
	suspectLosses = 2
)

// Waits that count no attempt.
var (
	conflictPause = app.Retry{FirstMillis: 50, MaxMillis: 60_000}
	overloadPause = app.Retry{FirstMillis: 1000, MaxMillis: 1000}
)

// claim is a task that this process runs. It implements work.
type claim struct {
	scheduler *scheduler
	task      *store.Task
	// These are read with the claim. Only this task can change them meanwhile.
	event     *app.Event
	instance  *store.Instance
	lane      []*store.Task
	published int64
	ctx       context.Context

	// revision is the deploy that the last run used.
	revision int64
	// finish adds the kind's own writes to the batch of a run that succeeded.
	finish func(*shard.Shard, *store.Batch)

	// These belong to the actor.
	queue       string
	place       place
	reruns      int
	cancelLease func()
}

func (s *scheduler) newClaim(task *store.Task) *claim {
	db := s.shard.Store()
	c := &claim{scheduler: s, task: task, queue: task.Queue, ctx: s.ctx, published: s.published, cancelLease: func() {}}
	if task.Position > 0 {
		c.event = db.Event(task.Position)
	}
	if isProcess(&task.Work) {
		c.instance = db.Instance(task.Handler, instanceOf(&task.Work))
	}
	if task.Kind == sendKind {
		c.lane = db.Lane(task.Lane, sendsPerAttempt)
	}
	return c
}

// start begins the lease, so that waiting in the crew uses none of it.
func (c *claim) start() {
	c.renewLease()
	c.scheduler.engine.workers.run(c.perform)
}

func (c *claim) perform() {
	s := c.scheduler
	defer s.engine.running.Done()
	if err := s.engine.perform(s.shard.Tenant(), c); err != nil {
		// The file may still show the claim, which then has to be released.
		s.shard.Post(func() {
			c.drop()
			s.checked = nil
		})
	}
}

func (c *claim) kind() string { return c.task.Kind }

func (c *claim) run(a *attempt) error {
	e, task := a.engine, c.task
	ctx, cancel := context.WithTimeout(c.ctx, e.limits.AttemptTime)
	defer cancel()
	a.ctx, a.catalog, a.handler, a.number = ctx, e.catalog(), task.Handler, task.Attempts+1
	c.revision, c.finish = a.catalog.Revision, func(*shard.Shard, *store.Batch) {}
	d, err := decode[detail](task.Detail)
	if err != nil {
		return err
	}
	if c.event != nil {
		d.Trigger, d.Cause, d.Time = cmp.Or(c.event.Lineage, c.event.ID), reactionTo(c.event), c.event.Time
	}
	a.key = hexID(shard.Identity("attempt", a.tenant, task.Handler, d.Trigger, task.Salt))
	a.root = a.key
	// A send has no span, since it travels with others and carries its own cause.
	if a.cause = d.Cause; task.Kind != sendKind && task.Kind != publishKind {
		a.trace()
	}
	switch task.Kind {
	case policyKind:
		return c.runPolicy(a)
	case stepKind, deadlineKind, resumeKind:
		return c.runStep(a, &d)
	case timerKind, fallbackKind:
		return c.runCommand(a, &d)
	case sendKind:
		return c.runSends(a)
	case operationKind:
		return c.runOperation(a, &d)
	case publishKind:
		return c.runPublishing(a)
	default:
		return terminal("the task is of the unknown kind %q", task.Kind)
	}
}

func reactionTo(event *app.Event) app.Cause {
	cause := event.Cause
	cause.CausationID, cause.Depth = event.ID, event.Depth+1
	return cause
}

func (c *claim) runPolicy(a *attempt) error {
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
func (c *claim) goingOutside(*attempt) { c.scheduler.shard.Post(c.deactivate) }

func (c *claim) deactivate() { c.scheduler.crew(c.queue).leave(c) }

// drop forgets the claim. The caller sees to the file.
func (c *claim) drop() {
	s := c.scheduler
	if s.running[c.task.Claim] == c {
		delete(s.running, c.task.Claim)
		c.cancelLease()
		c.deactivate()
		s.engine.slots.give(s.shard.Tenant(), c.queue, 1)
	}
}

func (c *claim) holds(s *shard.Shard) bool {
	held := c.scheduler.running[c.task.Claim] == c && s.Store().Holds(c.task)
	if !held {
		c.drop()
	}
	return held
}

func (c *claim) renewLease() {
	e := c.scheduler.engine
	c.cancelLease()
	reruns := c.reruns
	c.cancelLease = e.clock.After(2*e.limits.AttemptTime, func() {
		_ = e.Shards.Tell(c.scheduler.shard.Tenant(), func(s *shard.Shard) {
			if s == c.scheduler.shard && reruns == c.reruns && c.holds(s) {
				c.fail(s, app.Errorf(app.Timeout, "the attempt outlived its lease"), true)
			}
		})
	})
}

func (c *claim) succeeded(s *shard.Shard, _ *attempt, batch *store.Batch) {
	c.drop()
	batch.Done = append(batch.Done, c.task)
	c.finish(s, batch)
}

func (c *claim) conflicted(s *shard.Shard, _ *attempt, conflict error) (rerun bool) {
	if c.reruns++; c.reruns <= quickReruns {
		c.renewLease()
		return true
	}
	c.stuck(s, conflict)
	return false
}

func (c *claim) stuck(s *shard.Shard, conflict error) {
	c.drop()
	task := *c.task
	task.Conflicts++
	task.Error = "stuck on conflicts: " + conflict.Error()
	release(s, task, backOff(conflictPause, task.Conflicts))
}

func (c *claim) failed(s *shard.Shard, a *attempt, err error) {
	switch code := app.CodeOf(err); {
	case c.task.Kind == publishKind:
		c.putOffPublishing(s, err)
	case code.Environmental():
		c.drop()
		pause := backOff(overloadPause, 1)
		if a.engine.ctx.Err() != nil {
			pause = 0
		}
		release(s, *c.task, pause)
	case code == app.Conflict && c.task.Kind == sendKind:
		c.stuck(s, err)
	default:
		// If a deploy came while it ran, the retry that the deploy owes it is now.
		c.fail(s, catalog.Verdict(err), c.revision == a.engine.catalog().Revision)
	}
}

// fail counts an attempt, and retries or gives up.
func (c *claim) fail(s *shard.Shard, failure *app.Error, wait bool) {
	c.drop()
	e, task := c.scheduler.engine, *c.task
	task.Attempts, task.Conflicts, task.Error, task.Queue = task.Attempts+1, 0, failure.Message, queueOf(&task.Work)
	retry := e.retryOf(&task.Work)
	if failure.Terminal || task.Attempts >= retry.Attempts {
		c.giveUp(s, &task, failure)
		return
	}
	e.log.Warn("attempt failed", "tenant", s.Tenant(), "handler", task.Handler, "attempt", task.Attempts,
		"error", failure.Message, "stack", failure.Stack)
	var pause time.Duration
	if wait {
		pause = backOff(retry, task.Attempts)
	}
	release(s, task, pause)
}

// recoverClaims releases the file's claims that no attempt of this process is behind.
func (s *scheduler) recoverClaims() {
	for _, task := range s.shard.Store().Claims() {
		switch {
		case task.Holder != s.engine.holder:
			s.recoverLoss(task)
		case s.running[task.Claim] == nil:
			release(s.shard, *task, 0)
		}
	}
}

func (s *scheduler) recoverLoss(task *store.Task) {
	ranAlone := task.Queue == suspectQueue
	task.Attempts++
	task.Losses++
	task.Error = "the server died while the handler ran"
	switch retry := s.engine.retryOf(&task.Work); {
	case ranAlone && task.Attempts >= retry.Attempts:
		s.newClaim(task).giveUp(s.shard, task, app.Errorf(app.HandlerFailed, "%s", task.Error))
	case task.Losses >= suspectLosses:
		task.Queue = suspectQueue
		release(s.shard, *task, backOff(retry, task.Losses-1))
	default:
		release(s.shard, *task, 0)
	}
}

func (e *Engine) retryOf(work *store.Work) app.Retry {
	if reaction := e.catalog().Reaction(work.Handler); reaction != nil && queueOf(work) == work.Handler {
		return reaction.Retry
	}
	return e.limits.Retry
}

// release makes a claimed task ready again after pause.
func release(s *shard.Shard, task store.Task, pause time.Duration) {
	task.State, task.Holder, task.Claim, task.Due = store.Ready, 0, 0, s.Now()+pause.Microseconds()
	s.Append(&store.Batch{Tasks: []*store.Task{&task}})
}

// backOff is the wait after the nth failure: doubling, and then cut by up to a
// quarter at random so that tasks which failed together part.
func backOff(retry app.Retry, n int64) time.Duration {
	millis := retry.FirstMillis
	for ; n > 1 && millis < retry.MaxMillis; n-- {
		millis *= 2
	}
	wait := time.Duration(min(millis, retry.MaxMillis)) * time.Millisecond
	return wait - rand.N(wait/4+1)
}
