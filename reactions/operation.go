package reactions

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

var rerunDelay = app.Retry{FirstMillis: 2, MaxMillis: 500}

// operation is one delivery of an operation: a first arrival, a repeat, or the retry of its dead letter. It implements work.
type operation struct {
	// Call is a copy, whose Once and Payload a delivery may replace.
	shard.Call
	catalog *catalog.Catalog
	Invocation
	result shard.Result
	// era is the one in which the operation began, or the work that called it.
	era int64
	// forClient is set unless an attempt has called or sent it, and creates if that client may create the tenant.
	forClient, creates bool
	// resuming is set for the retry of a dead letter.
	resuming bool

	ctx context.Context
	// fresh says that Identity was made up for this delivery, so that no other can repeat it.
	fresh bool
	// callSeed is what the identities of its calls derive from, and lineageRoot what the lineages of its events do.
	callSeed, lineageRoot string
	// hasIntent says that its intent is stored, and inherited that an earlier delivery stored it.
	hasIntent, inherited bool
	// keyTime is the shard's KeyTime when the identity first ran, and age how much of that time had passed when this delivery began.
	keyTime, age int64
	// onlyCall is the intent's detail.OnlyCall, and called says that this delivery has made a call.
	onlyCall string
	called   bool
	// value is what the last run of the handler returned.
	value []byte
	// conflicts counts the runs that were undone because a stream had moved.
	conflicts    int64
	lastConflict error
}

// operateForClient runs an operation that no attempt is behind, and which must thus be admitted first.
func (e *Engine) operateForClient(op *operation) shard.Result {
	tenant, queue := op.Target.Tenant, op.Target.Name
	exists, err := e.Shards.Exists(tenant)
	switch {
	case err != nil || exists:
	case op.creates:
		// A payload that the handler refuses must create no tenant.
		err = op.Endpoint.Validate(op.Target, op.Payload)
	default:
		err = app.Errorf(app.NotFound, "no tenant %q", tenant)
	}
	if err != nil {
		return shard.Result{Err: err}
	}
	if !e.enter(1) {
		return shard.Result{Err: app.Errorf(app.Unavailable, "the server is stopping")}
	}
	defer e.running.Done()
	// Only the first operation of a chain takes a slot, so chains cannot wait on each other.
	if n, _ := e.slots.take(tenant, queue, 1, nil); n == 0 {
		return shard.Result{Err: app.Errorf(app.Unavailable, "too many attempts are running; the node's limit is %d", e.limits.Attempts)}
	}
	defer e.slots.give(tenant, queue, 1)
	return e.operate(e.ctx, op)
}

// operate runs op as an attempt, unless it repeats a delivery that has finished.
func (e *Engine) operate(ctx context.Context, op *operation) shard.Result {
	if op.identify(); op.fresh && op.Endpoint.Once != nil {
		op.Once = &shard.Once{ID: op.Identity, Digest: shard.Digest(op.Payload), Window: op.Endpoint.Window}
	}
	if op.Once != nil {
		if err := e.operations.lock(ctx, op.Identity); err != nil {
			return shard.Result{Err: err}
		}
		defer e.operations.unlock(op.Identity)
	}
	var cancel context.CancelFunc
	op.ctx, cancel = e.withTimeout(ctx, e.limits.AttemptTime)
	defer cancel()

	from, answered := shard.Engine, false
	if op.creates {
		from = shard.Writer
	}
	op.Began = cmp.Or(op.Began, e.clock.Now())
	err := e.Shards.DoSince(op.era, op.Target.Tenant, from, func(s *shard.Shard) error {
		if op.forClient {
			op.era = e.Shards.Eras.Current()
		}
		answered = op.begin(s)
		return nil
	})
	if err == nil && !answered {
		err = e.perform(op.Target.Tenant, op)
	}
	if err != nil {
		return shard.Result{Err: err}
	}
	return op.result
}

// identify makes up an identity if the operation has none.
func (op *operation) identify() {
	if op.fresh = op.Identity == (store.ID{}); op.fresh {
		_, _ = rand.Read(op.Identity[:])
	}
}

// begin answers a repetition, or else picks up what earlier deliveries left.
func (op *operation) begin(s *shard.Shard) (answered bool) {
	if op.result, answered = s.Recall(op.Once); answered {
		return true
	}
	op.callSeed, op.lineageRoot = hexID(op.Identity), s.LineageRoot(op.Once)
	if op.Once == nil || op.fresh {
		return false
	}
	op.keyTime = s.KeyTime()
	op.callSeed += generation(s, op.Identity)
	return op.inherit(s)
}

// isSend reports whether the operation was sent, and so gets a receipt.
func (op *operation) isSend() bool { return op.Once.ForGood() }

func (op *operation) prepare(a *attempt) {
	a.ctx, a.catalog, a.handler, a.number, a.operation = op.ctx, op.catalog, op.Target.Name, 1, op
	a.key = hexID(shard.Identity("attempt", a.tenant, a.handler, hexID(op.Identity)))
	a.cause, a.lineageRoot, a.era = op.Cause, op.lineageRoot, op.era
	a.cause.CorrelationID, a.cause.CausationID = cmp.Or(a.cause.CorrelationID, a.key), cmp.Or(a.cause.CausationID, a.key)
}

func (op *operation) run(a *attempt) error {
	if op.conflicts > quickReruns {
		select {
		case <-time.After(backOff(rerunDelay, op.conflicts-quickReruns)):
		case <-op.ctx.Done():
		}
	}
	op.prepare(a)
	a.trace()
	if err := a.expired(); err != nil {
		return err
	}
	response, err := a.invoke(op.Endpoint.Module, &app.Request{
		Kind: app.Operate, Caller: op.Cause.Caller, Time: op.Began, Payload: op.Payload, Run: &app.Run{},
	})
	if err != nil {
		return err
	}
	err = op.Endpoint.CheckResult(response)
	op.value = response.Result
	return err
}

func (*operation) kindName() string { return operationKind }

func (*operation) goingOutside(*attempt) {}

// owned looks for the once record again, since a repeat may have finished on another node meanwhile.
func (op *operation) owned(s *shard.Shard) bool {
	result, found := s.Recall(op.Once)
	if found {
		op.result = result
	}
	return !found
}

func (op *operation) succeeded(s *shard.Shard, a *attempt, batch *store.Batch) {
	op.result = shard.Result{
		Reply: shard.Reply{Value: op.value},
		Wrote: op.CallWrote || len(batch.Events) > 0 || len(batch.Tables) > 0 || len(batch.Tasks) > 0 || len(batch.Done) > 0,
	}
	s.Remember(batch, op.Once, &op.result)
	op.removeIntent(s, batch)
	if !op.fresh && (len(a.sends) > 0 || op.Once != nil && op.CallWrote) {
		endGeneration(s, op.Identity, batch)
	}
}

func (op *operation) conflicted(s *shard.Shard, a *attempt, conflict error) (rerun bool) {
	if op.Endpoint.Concurrency == app.ConcurrencyNone || op.Endpoint.Tables != nil {
		op.failed(s, a, conflict)
		return false
	}
	op.conflicts, op.lastConflict = op.conflicts+1, conflict
	return true
}

func (op *operation) failed(s *shard.Shard, a *attempt, err error) {
	if app.CodeOf(err) == app.Timeout && op.lastConflict != nil {
		err = op.lastConflict
	}
	failure := catalog.Report(a.engine.log, a.tenant, a.handler, err)
	failure.RetryAfter = max(failure.RetryAfter, a.askedWait)
	var batch store.Batch
	op.settleIntent(s, failure, &batch)
	if op.result = (shard.Result{Err: failure}); op.isSend() && failure.Code.Refusal() && (op.CallWrote || op.hasIntent) {
		// A refusal would have the sender undo what has partly happened.
		op.result.Err = terminal("%s is half done: a call of it wrote, and then: %v", a.handler, failure)
	}
	s.Remember(&batch, op.Once, &op.result)
	s.Append(&batch)
}
