package reactions

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// quickReruns is how many conflicts in a row lead to another run without a delay.
	quickReruns = 3
	// suspectLosses is the number of crashes during a task after which it backs off and runs alone.
	suspectLosses = 2
)

// These delays follow setbacks that are no fault of the handler, and so count as no attempt.
var (
	conflictDelay = app.Retry{FirstMillis: 50, MaxMillis: 60_000}
	stallDelay    = app.Retry{FirstMillis: 1000, MaxMillis: 30_000}
)

func (c *claim) conflicted(s *shard.Shard, _ *attempt, conflict error) (rerun bool) {
	if c.reruns++; c.reruns <= quickReruns {
		c.renewLease()
		return true
	}
	c.stuck(s, conflict)
	return false
}

// stuck puts off a task that keeps meeting conflicts.
func (c *claim) stuck(s *shard.Shard, conflict error) {
	c.drop()
	task := *c.task
	task.Conflicts++
	task.Error = "stuck on conflicts: " + conflict.Error()
	release(s, task, backOff(conflictDelay, task.Conflicts))
}

func (c *claim) failed(s *shard.Shard, a *attempt, err error) {
	switch {
	case c.kind.failed != nil && c.kind.failed(c, s, err):
	case app.CodeOf(err).Environmental():
		c.drop()
		switch {
		case a.engine.ctx.Err() != nil:
			release(s, *c.task, 0)
		case errors.Is(err, errPaused):
			// A backup's pause can end at any moment and trying is cheap, so the delay does not grow.
			release(s, *c.task, backOff(stallDelay, 1))
		default:
			stall(s, *c.task)
		}
	default:
		failure := catalog.Verdict(err)
		if a.askedWait > 0 && !isFinal(failure) {
			// A service can lengthen the delay. If it could shorten it, it could use up the attempts.
			failure.RetryAfter = max(a.askedWait, cmp.Or(failure.RetryAfter, backOff(a.engine.retryOf(&c.task.Work), c.task.Attempts+1)))
		}
		// A deploy retries failed tasks at once. One that came during this run has missed it, so it does not wait.
		c.fail(s, failure, c.revision == a.engine.catalog().Revision)
	}
}

// stall puts off a task whose run was undone by storage or overload, for longer each time.
func stall(s *shard.Shard, task store.Task) {
	task.Stalls++
	release(s, task, backOff(stallDelay, task.Stalls))
}

// isFinal reports whether running the handler again cannot help: it said so, or
// it was refused something and did not ask for a retry.
func isFinal(failure *app.Error) bool {
	return failure.Terminal || failure.Code.Refusal() && failure.RetryAfter <= 0
}

// fail counts an attempt, and retries or gives up.
func (c *claim) fail(s *shard.Shard, failure *app.Error, wait bool) {
	c.drop()
	e, task := c.runner.engine, *c.task
	task.Attempts, task.Conflicts, task.Stalls, task.Error, task.Queue = task.Attempts+1, 0, 0, failure.Message, queueOf(&task.Work)
	retry := e.retryOf(&task.Work)
	if isFinal(failure) || task.Attempts >= retry.Attempts {
		c.giveUp(s, &task, failure)
		return
	}
	e.log.Warn("attempt failed", "tenant", s.Tenant(), "handler", task.Handler, "attempt", task.Attempts,
		"error", failure.Message, "stack", failure.Stack)
	switch {
	case failure.RetryAfter > 0:
		setReady(s, &task, failure.RetryAfter)
		task.Asked = true
		s.Append(&store.Batch{Tasks: []*store.Task{&task}})
	case wait:
		release(s, task, backOff(retry, task.Attempts))
	default:
		release(s, task, 0)
	}
}

// recoverClaims releases the file's claims that no attempt of this process is behind.
func (r *runner) recoverClaims() {
	for _, task := range r.shard.Store().Claims() {
		switch {
		case task.Holder != r.engine.holder:
			r.recoverLoss(task)
		case r.claims[task.Claim] != nil:
		case r.leaving:
			release(r.shard, *task, 0)
		default:
			task.Error = "its commit failed; the server's log says why"
			stall(r.shard, *task)
		}
	}
}

// recoverLoss handles a task whose process died while it ran. Only one that ran alone can be blamed, and given up.
func (r *runner) recoverLoss(task *store.Task) {
	ranAlone := task.Queue == suspectQueue
	task.Attempts++
	task.Losses++
	task.Error = "the server died while the handler ran"
	switch retry := r.engine.retryOf(&task.Work); {
	case ranAlone && task.Attempts >= retry.Attempts:
		r.newClaim(task).giveUp(r.shard, task, app.Errorf(app.HandlerFailed, "%s", task.Error))
	case task.Losses >= suspectLosses:
		task.Queue = suspectQueue
		release(r.shard, *task, backOff(retry, task.Losses-1))
	default:
		release(r.shard, *task, 0)
	}
}

func (e *Engine) retryOf(work *store.Work) app.Retry {
	k := kindOf(work)
	if reaction := e.catalog().Reaction(work.Handler); reaction != nil && k.queue == "" {
		return reaction.Retry
	}
	if k.ownRetry {
		d, _ := decode[detail](work.Detail)
		return d.Retry.Or(e.limits.Retry)
	}
	return e.limits.Retry
}

// release makes a claimed task ready again after delay.
func release(s *shard.Shard, task store.Task, delay time.Duration) {
	setReady(s, &task, delay)
	s.Append(&store.Batch{Tasks: []*store.Task{&task}})
}

func setReady(s *shard.Shard, task *store.Task, delay time.Duration) {
	now := s.Now()
	task.State, task.Holder, task.Claim = store.Ready, 0, 0
	task.WaitFor(now, now+delay.Microseconds())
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
