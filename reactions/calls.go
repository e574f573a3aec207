package reactions

import (
	"cmp"
	"errors"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Reach lists the tenants that a client's token names. An operation that runs
// for that client may use any of their handlers.
type Reach []string

// EveryTenant is the entry of a Reach that names all tenants.
const EveryTenant = "*"

// Includes reports whether the Reach names tenant.
func (r Reach) Includes(tenant string) bool {
	return slices.Contains(r, tenant) || slices.Contains(r, EveryTenant)
}

func (a *attempt) reach() Reach {
	if a.operation == nil {
		return nil
	}
	return a.operation.Reach
}

// resolve finds the target of a call or a send, as far as it may be reached.
func (a *attempt) resolve(m app.Message, reach Reach) *shard.Call {
	if err := app.CheckTenant(m.Target.Tenant); err != nil {
		return &shard.Call{Target: m.Target, Refused: err}
	}
	if m.Target.Tenant == a.tenant || reach.Includes(m.Target.Tenant) {
		return shard.Resolve(a.catalog, m, catalog.ForHandlers)
	}
	call := shard.Resolve(a.catalog, m, catalog.ForOtherTenants)
	if app.CodeOf(call.Refused) == app.NotFound {
		call.Refused = app.Errorf(app.Forbidden, "%s is not open to other tenants, and the caller's token does not name tenant %s",
			m.Target, m.Target.Tenant)
	}
	return call
}

// causeFor is the cause of a call or a send to tenant.
func (a *attempt) causeFor(tenant string) app.Cause {
	cause := a.cause
	if cause.Caller = a.self(); tenant != a.tenant {
		cause.Caller.Tenant = a.tenant
	}
	return cause
}

func (a *attempt) call(m app.Message) (*app.Answer, error) {
	call := a.resolve(m, a.reach())
	if call.Refused != nil {
		return nil, call.Refused
	}
	if err := a.checkCall(call); err != nil {
		return nil, err
	}
	if err := a.goOutside(); err != nil {
		return nil, err
	}
	if a.calls == nil {
		a.calls = map[app.Target]int{}
	}
	a.calls[call.Target]++
	op, callee := a.operation, a.request(a.reach(), call)
	if a.repeatsItsCalls() {
		callee.Identity, callee.Began = derive("call", op.callSeed, call.Target, a.calls[call.Target]), op.Began
		if callee.Unkeyed = op.Unkeyed; call.Endpoint.Once != nil || op.Unkeyed {
			// It has no digest: an operation that is delivered again may work out another payload for what is the same call.
			call.Once = &shard.Once{ID: callee.Identity, Window: call.Endpoint.Window}
		}
	}
	if op != nil {
		if err := op.storeIntent(a, call); err != nil {
			return nil, err
		}
	}
	call.Cause = a.causeFor(call.Target.Tenant)
	if call.Target.IsOperation() {
		call.Cause.Depth++
		if call.Target.Tenant == a.tenant {
			call.CallersRead = append(a.stage.Streams(), a.callersRead()...)
		}
	}
	result := a.deliver(callee)[0]
	if result.Wrote && !call.Target.IsOperation() {
		result.Err = cmp.Or(result.Err, a.checkMove(call.Target))
	}
	if code := app.CodeOf(result.Err); op != nil && !errors.Is(result.Err, errPaused) {
		op.called = true
		// After a failure that is no plain refusal, nobody knows what was written.
		op.CallWrote = op.CallWrote || result.Wrote || result.CallWrote || code == app.KeyReused || result.Err != nil && !code.Refusal()
	}
	if result.Err != nil {
		a.askedWait = max(a.askedWait, app.AsError(result.Err, "").RetryAfter)
		return nil, result.Err
	}
	return result.Reply.Answer()
}

func (a *attempt) request(reach Reach, calls ...*shard.Call) Request {
	return Request{
		Tenant: calls[0].Target.Tenant, From: shard.Engine, Calls: calls, StopsAt: shard.AtTransient, Era: a.era,
		Reach: reach, Catalog: a.catalog,
	}
}

// repeatsItsCalls reports whether another delivery of the work makes the same
// calls. A handler that runs again after a conflict makes new ones.
func (a *attempt) repeatsItsCalls() bool {
	return a.operation != nil && a.operation.Endpoint.Concurrency == app.ConcurrencyNone
}

// checkCall refuses a call that could apply twice, or that would conflict with the attempt's own dispatches.
func (a *attempt) checkCall(call *shard.Call) error {
	once := call.Endpoint.Once != nil
	switch {
	case once && !a.repeatsItsCalls():
		return terminal("%s may run again, so its call to %s, which declares once, would apply once per run; "+
			"use dispatch within the tenant, or send", a.handler, call.Endpoint)
	case !call.Target.IsOperation() && a.stage.Loaded(call.Target):
		return terminal("%s has read or dispatched to %s %q, so a call there would conflict with its own attempt; "+
			"use dispatch again, or send", a.handler, call.Target.Aggregate, call.Target.ID)
	case once && max(a.engine.clock.Now()-a.operation.Began, a.operation.age) > call.Endpoint.Window.Microseconds():
		a.fault = terminal("%s first ran more than %v ago, so %s may have forgotten its call and would apply it twice; "+
			"check both sides, then discard the letter", a.handler, call.Endpoint.Window, call.Endpoint)
		return a.fault
	}
	return nil
}

func (a *attempt) callersRead() []store.Key {
	if a.operation == nil {
		return nil
	}
	return a.operation.CallersRead
}

// checkMove fails an attempt that changes a stream under its caller, which would conflict, run again and call again.
func (a *attempt) checkMove(target app.Target) error {
	if target.Tenant != a.tenant || !slices.Contains(a.callersRead(), store.Key{Aggregate: target.Aggregate, ID: target.ID}) {
		return nil
	}
	a.fault = terminal("%s changes %s %q, which its caller has read or dispatched to, so the call would conflict with the caller's own attempt; "+
		"stage or send it, or call before reading", a.handler, target.Aggregate, target.ID)
	return a.fault
}

// storeDepartures notes the other tenants that the attempt reached, so that a correlation id can be followed there.
func (a *attempt) storeDepartures(batch *store.Batch) {
	batch.Marks = append(batch.Marks, a.contacts(a.sent)...)
	for _, messages := range []map[app.Target]int{a.calls, a.sent} {
		for target := range messages {
			if target.Tenant != a.tenant && a.cause.CorrelationID != "" {
				batch.Departures = append(batch.Departures, store.Departure{CorrelationID: a.cause.CorrelationID, Tenant: target.Tenant})
			}
		}
	}
}
