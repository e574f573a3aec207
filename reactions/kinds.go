package reactions

import (
	"cmp"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// The names of the kinds, which are stored with each task and dead letter.
const (
	policyKind    = "policy"
	stepKind      = "process"
	deadlineKind  = "deadline"
	resumeKind    = "resume"
	timerKind     = "timer"
	sendKind      = "send"
	fallbackKind  = "fallback"
	operationKind = "operation"
	publishKind   = "publish"
)

// kind is all that sets one kind of task apart. Claiming, leases, commits, retries
// and dead letters are the same for every kind. Only name and run are required.
type kind struct {
	name string
	// queue is shared by all tasks of the kind, and is stored with them. If it is empty, the
	// task's handler is a deployed reaction, with a queue and retry settings of its own.
	queue string

	// read fills in the claim's input. It is called on the actor, in the turn that claims the task.
	read func(*claim, *shard.Shard)
	// run is one attempt, on a goroutine of its own. It may set the claim's finish.
	run func(*claim, *attempt, *detail) error
	// failed sees a run's error first. If it has rescheduled the task, the run counts as no attempt.
	failed func(*claim, *shard.Shard, error) (rescheduled bool)
	// giveUp adds to the batch that stores the task's dead letter. The task is then deleted, unless it was parked.
	giveUp func(*claim, *shard.Shard, *givenUp)
	// skip does what must still happen when an operator skips a parked task.
	skip func(*step, *shard.Shard, *detail, *store.Batch)
	// replan returns when the task is due after the clock was set back, or 0 to leave that as it is.
	replan func(*store.Task) int64

	// ofInstance says that the task's lane is that of a process instance.
	ofInstance bool
	// timed tasks fire at a moment. That orders them in their lane, and they begin a chain anew.
	timed bool
	// firstInFirstOut orders a lane by the tasks' ids alone, whatever the clock does.
	firstInFirstOut bool
	// ownRetry says that the task's detail may override the server's retry settings.
	ownRetry bool
	// fixedKey refuses a dead letter's retry under a new key, with which it could apply twice.
	fixedKey bool
	// untraced runs get no span, since they carry the work of many causes.
	untraced bool
	// housekeeping has no trigger, and never becomes a dead letter.
	housekeeping bool
}

var kinds []kind

// The functions in the table refer back to it, which Go does not allow of an initializer.
func init() {
	kinds = []kind{
		{name: policyKind, run: (*claim).runPolicy},
		{name: stepKind, read: (*claim).readInstance, run: (*claim).runStep, giveUp: (*claim).park, ofInstance: true},
		{name: deadlineKind, read: (*claim).readInstance, run: (*claim).runStep, giveUp: (*claim).park, skip: (*step).skipDeadline, ofInstance: true, timed: true},
		{name: resumeKind, read: (*claim).readInstance, run: (*claim).runResumption, giveUp: (*claim).park, ofInstance: true},
		{name: timerKind, queue: timerQueue, run: (*claim).runTimer, giveUp: (*claim).giveUpTimer, replan: replanCron, timed: true, ownRetry: true},
		{name: sendKind, queue: ":send", read: (*claim).readSends, run: (*claim).runSends, failed: (*claim).sendFailed, firstInFirstOut: true, fixedKey: true, untraced: true},
		{name: fallbackKind, queue: ":fallback", run: (*claim).runFallback, ownRetry: true},
		{name: operationKind, queue: ":operation", run: (*claim).runOperation, giveUp: (*claim).giveUpOperation, fixedKey: true},
		{name: publishKind, queue: ":publish", read: (*claim).readPublished, run: (*claim).runPublishing, failed: (*claim).publishingFailed, untraced: true, housekeeping: true},
	}
}

// kindOf never returns nil: a task of an unknown kind becomes a dead letter when it runs.
func kindOf(work *store.Work) *kind {
	for i := range kinds {
		if kinds[i].name == work.Kind {
			return &kinds[i]
		}
	}
	return &kind{name: work.Kind, queue: ":" + work.Kind, run: func(c *claim, _ *attempt, _ *detail) error {
		return terminal("the task is of the unknown kind %q", c.task.Kind)
	}}
}

func queueOf(work *store.Work) string { return cmp.Or(kindOf(work).queue, work.Handler) }

// checkKind checks the kind by which an operator filters dead letters.
func checkKind(name string) error {
	var names []string
	for _, k := range kinds {
		if !k.housekeeping {
			names = append(names, k.name)
		}
	}
	if name != "" && !slices.Contains(names, name) {
		return app.Errorf(app.Invalid, "kind: %.40q is not one of %v", name, names)
	}
	return nil
}
