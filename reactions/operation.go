package reactions

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

var rerunPause = app.Retry{FirstMillis: 2, MaxMillis: 500}

// operation is one delivery of an operation. It implements work.
type operation struct {
	*shard.Call
	catalog *catalog.Catalog
	Errand
	// era is the one in which the work began that it belongs to.
	era int64
	// creates is set for a client that may create the tenant, and resuming for the retry of a letter.
	creates, resuming bool
	// forClient is set unless an attempt has called or sent it.
	forClient bool

	ctx context.Context
	// fresh means that identity was made up here.
	fresh bool
	// parent is what the identities of its calls derive from.
	parent string
	// root is its attempts'.
	root string
	// pinned means that the identity and payload are stored, and inherited that an earlier delivery did so.
	pinned, inherited bool
	// keyTime is Began by the clock of keys, and age how far that clock had moved on when this delivery began.
	keyTime, age int64
	// onlyCall is as in the pin's detail.
	onlyCall     string
	called       bool
	result       []byte
	conflicts    int64
	lastConflict error
}

func (e *Engine) operateForClient(op *operation) {
	call, tenant, queue := op.Call, op.Target.Tenant, op.Target.Name
	var exists bool
	if exists, call.Err = e.Shards.Exists(tenant); call.Err != nil {
		return
	} else if !exists && !op.creates {
		call.Err = app.Errorf(app.NotFound, "no tenant %q", tenant)
		return
	} else if !exists {
		// A payload that the handler refuses must create no tenant.
		if call.Err = call.Endpoint.Validate(call.Target, call.Payload); call.Err != nil {
			return
		}
	}
	if !e.enter(1) {
		call.Err = app.Errorf(app.Unavailable, "the server is stopping")
		return
	}
	defer e.running.Done()
	// Only the first operation of a chain takes a slot, so chains cannot wait on each other.
	if n, _ := e.slots.take(tenant, queue, 1, nil); n == 0 {
		call.Err = app.Errorf(app.Unavailable, "too many attempts are running; the node's limit is %d", e.limits.Attempts)
		return
	}
	defer e.slots.give(tenant, queue, 1)
	e.operate(e.ctx, op)
}

func (e *Engine) operate(ctx context.Context, op *operation) {
	if op.fresh = op.Identity == (store.ID{}); op.fresh {
		_, _ = rand.Read(op.Identity[:])
		if op.Endpoint.Once != nil {
			op.Once = &shard.Once{ID: op.Identity, Digest: shard.Digest(op.Payload), Window: op.Endpoint.Window}
		}
	}
	if op.Once != nil {
		if op.Err = e.takeOff(ctx, op.Identity); op.Err != nil {
			return
		}
		defer e.land(op.Identity)
	}
	var cancel context.CancelFunc
	op.ctx, cancel = context.WithTimeout(ctx, e.limits.AttemptTime)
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
		op.Outcome = shard.Outcome{Err: err}
	}
}

// takeOff waits until no other delivery of identity is running.
func (e *Engine) takeOff(ctx context.Context, identity store.ID) error {
	for {
		e.mu.Lock()
		landed := e.inFlight[identity]
		if landed == nil {
			e.inFlight[identity] = make(chan struct{})
		}
		e.mu.Unlock()
		if landed == nil {
			return nil
		}
		select {
		case <-landed:
		case <-ctx.Done():
			return app.Errorf(app.Timeout, "an earlier delivery of the call is still running")
		}
	}
}

func (e *Engine) land(identity store.ID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.inFlight[identity])
	delete(e.inFlight, identity)
}

// begin answers a repetition, or else picks up what earlier deliveries left.
func (op *operation) begin(s *shard.Shard) (answered bool) {
	if op.Outcome, answered = s.Recall(op.Once); answered {
		return true
	}
	op.parent, op.root = hexID(op.Identity), s.Root(op.Once)
	if op.Once == nil || op.fresh {
		return false
	}
	op.keyTime = s.KeyTime()
	op.parent += generation(s, op.Identity)
	return op.inherit(s)
}

// isSend reports whether the operation was sent, and so gets a receipt.
func (op *operation) isSend() bool { return op.Once.ForGood() }

func (op *operation) run(a *attempt) error {
	if op.conflicts > quickReruns {
		select {
		case <-time.After(backOff(rerunPause, op.conflicts-quickReruns)):
		case <-op.ctx.Done():
		}
	}
	a.ctx, a.catalog, a.handler, a.number, a.operation = op.ctx, op.catalog, op.Target.Name, 1, op
	a.key = hexID(shard.Identity("attempt", a.tenant, a.handler, hexID(op.Identity)))
	a.cause, a.root, a.era = op.Cause, op.root, op.era
	a.cause.CorrelationID, a.cause.CausationID = cmp.Or(a.cause.CorrelationID, a.key), cmp.Or(a.cause.CausationID, a.key)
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
	op.result = response.Result
	return err
}

func (*operation) kindName() string { return operationKind }

func (*operation) goingOutside(*attempt) {}

// holds looks for the record again, since the tenant may have been on another node meanwhile.
func (op *operation) holds(s *shard.Shard) bool {
	outcome, found := s.Recall(op.Once)
	if found {
		op.Outcome = outcome
	}
	return !found
}

func (op *operation) succeeded(s *shard.Shard, a *attempt, batch *store.Batch) {
	op.Outcome = shard.Outcome{
		Reply: slices.Concat([]byte(`{"result":`), op.result, []byte("}")),
		Wrote: op.CallWrote || len(batch.Events) > 0 || len(batch.Tasks) > 0 || len(batch.Done) > 0,
	}
	s.Remember(batch, op.Once, &op.Outcome)
	op.unpin(s, batch)
	if !op.fresh && (len(a.sends) > 0 || op.Once != nil && op.CallWrote) {
		endGeneration(s, op.Identity, batch)
	}
}

func (op *operation) conflicted(s *shard.Shard, a *attempt, conflict error) (rerun bool) {
	if op.Endpoint.Concurrency == app.ConcurrencyNone {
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
	op.settlePin(s, failure, &batch)
	if op.Outcome = (shard.Outcome{Err: failure}); op.isSend() && failure.Code.Refusal() && (op.CallWrote || op.pinned) {
		// A refusal would have the sender undo what has partly happened.
		op.Err = terminal("%s is half done: a call of it wrote, and then: %v", a.handler, failure)
	}
	s.Remember(&batch, op.Once, &op.Outcome)
	s.Append(&batch)
}
