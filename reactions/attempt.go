package reactions

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// work is anything that runs as an attempt: a claimed task, or an operation. run and
// goingOutside are called on the attempt's goroutine, the rest on the shard's actor.
type work interface {
	kindName() string
	run(a *attempt) error
	// goingOutside is called when a run first waits on something outside its shard.
	goingOutside(a *attempt)
	// owned reports whether the work is still this attempt's to settle. If so, one of the next three follows.
	owned(s *shard.Shard) bool
	// succeeded adds the work's own writes to the staged ones.
	succeeded(s *shard.Shard, a *attempt, batch *store.Batch)
	// conflicted is called if a stream that the run loaded has moved since.
	conflicted(s *shard.Shard, a *attempt, conflict error) (rerun bool)
	failed(s *shard.Shard, a *attempt, err error)
}

// attempt is one run of some work. It is the app.Host of that run's handler.
type attempt struct {
	engine *Engine
	tenant string
	work   work
	stage  *shard.Stage

	// work.run sets these.
	ctx     context.Context
	catalog *catalog.Catalog
	handler string
	// key is the idempotency key that the handler sees, and number counts the attempts under it from 1.
	key    string
	number int64
	// era is the one in which the work began.
	era int64
	// lineageRoot stands for the work, and is the same if that runs again after a restore.
	// The lineages of its events and the triggers of its timers derive from it. It may be empty.
	lineageRoot string
	// cause is what the attempt's events get.
	cause app.Cause
	// operation is nil for a reaction.
	operation *operation

	// These are staged, to be run or stored if the run succeeds.
	transactions []*shard.Call
	timers       []timerChange
	sends        []detail
	// judge, if set, is given the outcome of the transactions, and returns that of the run.
	judge func(error) error
	// calls and sent number the messages to each target.
	calls, sent map[app.Target]int
	// outside is set once the run has waited on anything but its own shard.
	outside bool
	// askedWait is the longest Retry-After that a service has given the run.
	askedWait time.Duration
	// fault fails the attempt, whatever the handler makes of it.
	fault error
	// endSpan is set if the run is traced.
	endSpan func(error)
}

// perform runs w until it is settled. An error means that its outcome is unknown.
func (e *Engine) perform(tenant string, w work) error {
	var stage *shard.Stage
	for rerun := true; rerun; {
		stage = e.Shards.NewStage(tenant, stage)
		a := &attempt{engine: e, tenant: tenant, work: w, stage: stage}
		began := time.Now()
		var failure error
		if panicked := panics.Catch(func() { failure = w.run(a) }); panicked != nil {
			a.fault = panicked
		}
		if failure = cmp.Or(a.fault, failure); failure != nil && e.ctx.Err() != nil {
			failure = app.Errorf(app.Unavailable, "the server is stopping")
		}
		err := stage.Finish(func(s *shard.Shard) error {
			if err := e.Shards.Eras.Check(tenant, a.era); err != nil {
				return err
			}
			if err := a.outdated(); err != nil {
				failure = err
			}
			rerun = w.owned(s) && a.settle(s, failure)
			return nil
		})
		if rerun {
			failure = errRerun
		}
		e.meter.Attempt(w.kindName(), observe.Code(cmp.Or(err, failure)), time.Since(began))
		if a.endSpan != nil {
			a.endSpan(cmp.Or(err, failure))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errRerun = app.Errorf(app.Conflict, "a stream moved, so the handler runs again")

// trace makes the run a span, below its cause and above all that it causes.
func (a *attempt) trace() {
	if tracer := a.engine.tracer; tracer != nil {
		a.cause.Trace, a.endSpan = tracer(a.cause.Trace, observe.Attempt, a.work.kindName()+" "+a.handler,
			"actord.tenant", a.tenant, "actord.key", a.key, "actord.attempt", strconv.FormatInt(a.number, 10))
	}
}

// settle stores all that the run staged, or none of it.
func (a *attempt) settle(s *shard.Shard, failure error) (rerun bool) {
	a.noteCalls(s)
	// A rejection or a giving up is a decision too, and must not rest on a stale stream.
	if failure != nil && app.CodeOf(failure) != app.Rejected && !isFinal(app.AsError(failure, "")) {
		a.work.failed(s, a, failure)
		return false
	}
	var batch *store.Batch
	err := s.Accept(a.stage)
	if err == nil && failure == nil {
		batch, err = a.seal()
	}
	switch {
	case a.stage.Parked():
	case app.CodeOf(err) == app.Conflict:
		return a.work.conflicted(s, a, err)
	case err != nil || failure != nil:
		a.work.failed(s, a, cmp.Or(err, failure))
	default:
		a.storeTimers(s, batch)
		a.storeSends(s, batch)
		a.storeDepartures(batch)
		a.work.succeeded(s, a, batch)
		a.engine.chains.grow(a, batch.Events)
		shard.SetLineages(a.lineageRoot, batch.Events)
		s.Commit(a.stage, batch)
	}
	return false
}

// self is the attempt's handler as a caller.
func (a *attempt) self() app.Caller { return app.Caller{Role: app.Internal, Subject: a.handler} }

// invoke runs the attempt's handler.
func (a *attempt) invoke(module *catalog.Module, request *app.Request) (*app.Response, error) {
	limits := a.engine.limits
	if err := a.engine.chains.admit(a); err != nil {
		return nil, err
	}
	if stored := request.Run.Event; stored != nil {
		request.Run.Event = new(*stored)
		if err := a.catalog.Upcast(a.tenant, request.Run.Event); err != nil {
			return nil, err
		}
	}
	request.Target.Tenant, request.Target.Name = a.tenant, a.handler
	request.Run.Key, request.Run.Number = a.key, a.number
	response, err := module.Invoke(a.ctx, limits.AttemptTime, request, a)
	if err == nil {
		err = a.expired()
	}
	if err != nil {
		return nil, catalog.Verdict(err)
	}
	return response, nil
}

func (a *attempt) expired() error {
	if errors.Is(a.ctx.Err(), context.DeadlineExceeded) {
		return app.Errorf(app.Timeout, "the handler ran past its time limit of %v", a.engine.limits.AttemptTime)
	}
	if a.ctx.Err() != nil {
		return app.Errorf(app.Unavailable, "the attempt was interrupted")
	}
	return nil
}

// Do implements app.Host.
func (a *attempt) Do(effect *app.Effect) (*app.Answer, error) {
	if a.fault == nil {
		a.fault = a.cannotGoOn()
	}
	if a.fault != nil {
		return nil, a.fault
	}
	answer, err := &app.Answer{}, error(nil)
	// A rejection, or a failure of the other side of a fetch or a call, is the handler's to act on. Any other error fails the attempt.
	outside := effect.Kind == app.Fetch || effect.Kind == app.Call
	switch {
	case effect.Kind == app.Dispatch:
		answer, err = a.dispatch(effect.Message)
	case effect.Kind == app.Load:
		answer, err = a.load(effect.Message.Target)
	case effect.Kind == app.Stage:
		err = a.stageTransaction(effect.Message)
	case effect.Kind == app.Call:
		answer, err = a.call(effect.Message)
	case effect.Kind == app.Ask:
		answer, err = a.ask(effect.Message)
	case effect.Kind == app.Send:
		err = a.send(effect.Message, effect.OrElse)
	case effect.Kind == app.Schedule && effect.Timer != nil:
		effect.Timer.OrElse = effect.OrElse
		answer.Body, err = a.schedule(effect.Message, *effect.Timer)
	case effect.Kind == app.Cancel && effect.Timer != nil:
		err = a.cancel(effect.Timer.ID)
	case effect.Kind == app.Fetch && effect.HTTP != nil:
		answer, err = a.fetch(effect.HTTP)
	default:
		outside, err = false, app.Errorf(app.HandlerFailed, "effect %d is unknown or incomplete", effect.Kind)
	}
	if code := app.CodeOf(err); err != nil && code != app.Rejected && (!outside || code.Environmental()) {
		a.fault = err
	}
	return answer, err
}

// local resolves a command or a transaction in the attempt's own tenant.
func (a *attempt) local(m app.Message) (*shard.Call, error) {
	call, err := resolveLocal(a.catalog, a.tenant, m, catalog.ForHandlers)
	if err == nil {
		call.Cause = a.cause
	}
	return call, err
}

func resolveLocal(deployed *catalog.Catalog, tenant string, m app.Message, may catalog.Permission) (*shard.Call, error) {
	m.Target.Tenant = tenant
	call := shard.Resolve(deployed, m, may)
	if call.Operates() {
		return nil, app.Errorf(app.Invalid, "%s is an operation, which can only be called or sent", call.Endpoint)
	}
	return call, call.Refused
}

func (a *attempt) dispatch(m app.Message) (*app.Answer, error) {
	call, err := a.local(m)
	if err != nil {
		return nil, err
	}
	if call.Target.IsOperation() {
		return nil, app.Errorf(app.Invalid, "%s is a transaction, and only a command can be dispatched", call.Endpoint)
	}
	answer, err := a.stage.Dispatch(call)
	if err == nil && len(answer.Events) > 0 {
		err = a.checkMove(call.Target)
	}
	return answer, err
}

func (a *attempt) load(target app.Target) (*app.Answer, error) {
	aggregate, err := a.catalog.Aggregate(target.Aggregate)
	if err = cmp.Or(err, app.CheckID(target.ID)); err != nil {
		return nil, err
	}
	return a.stage.State(aggregate, target.ID)
}

// goOutside unlocks the attempt's streams, and waits until all that it has read is durable.
// It must precede anything that leaves the shard.
func (a *attempt) goOutside() error {
	if !a.outside {
		a.outside = true
		a.work.goingOutside(a)
	}
	return a.stage.Release()
}

func (a *attempt) ask(m app.Message) (*app.Answer, error) {
	query, err := a.catalog.Query(m.Target.Name, catalog.ForHandlers)
	if err == nil {
		m.Payload, err = query.Accept(m.Payload)
	}
	if err == nil {
		err = a.goOutside()
	}
	if err != nil {
		return nil, err
	}
	answer, err := a.engine.Models.Ask(a.ctx, &readmodel.Question{Tenant: a.tenant, Query: query, Payload: m.Payload, Caller: a.cause.Caller})
	return &app.Answer{Body: answer.Result}, err
}
