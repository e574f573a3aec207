package reactions

import (
	"cmp"
	"context"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// A transaction runs on the tenant's actor, as the last part of an attempt's commit. One that is
// invoked by itself is an operation that stages only that, and so needs no goroutine of its own.

// transactor returns what runs the transactions of a request.
func (e *Engine) transactor(reach Reach, deployed *catalog.Catalog) shard.Transactor {
	return func(s *shard.Shard, stage *shard.Stage, call *shard.Call) shard.Result {
		op := &operation{Call: *call, catalog: deployed, Reach: reach, era: e.Shards.Eras.Current(), lineageRoot: s.LineageRoot(call.Once)}
		if call.Once != nil {
			op.Identity = call.Once.ID
		}
		op.identify()
		a := &attempt{engine: e, tenant: s.Tenant(), work: op, stage: stage, transactions: []*shard.Call{call}}
		op.prepare(a)
		a.settle(s, e.chains.admit(a))
		return op.result
	}
}

// stageTransaction has a transaction run when the attempt commits.
func (a *attempt) stageTransaction(m app.Message) error {
	call, err := a.local(m)
	if err != nil {
		return err
	}
	if call.Endpoint.Tables == nil {
		return app.Errorf(app.Invalid, "%s is a command, and only a transaction can be staged", call.Endpoint)
	}
	a.transactions = append(a.transactions, call)
	return a.stage.Charge(catalog.FactBytes(&app.Fact{Payload: call.Payload}))
}

// seal runs the staged transactions, and returns all that the run is to store. After an error nothing of them is left.
func (a *attempt) seal() (batch *store.Batch, err error) {
	if err = a.runTransactions(); err == nil {
		batch, err = a.stage.Seal()
	}
	if err != nil {
		a.stage.Discard()
		a.sends, a.sent, a.timers = nil, nil, nil
	}
	if a.judge != nil && !a.stage.Parked() {
		if err = a.judge(err); batch == nil {
			batch = &store.Batch{}
		}
	}
	return batch, err
}

// runTransactions gives them one time limit together, since one may stage others.
func (a *attempt) runTransactions() error {
	limits := a.engine.limits
	deadline, left := time.Now().Add(limits.CommandTime), limits.CommandTime
	// Nothing interrupts the actor, and the attempt's own time has ended.
	a.ctx = context.Background()
	for i := 0; i < len(a.transactions); i++ {
		call := a.transactions[i]
		tables := call.Endpoint.Tables
		began := time.Now()
		db, err := a.stage.Tables(tables)
		if err != nil {
			return err
		}
		deadline = deadline.Add(time.Since(began)) // a migration has its own limit
		t := &transaction{attempt: a, runner: statements.Runner{
			Database: db, Declared: tables.Statements, Limit: limits.CommandTime,
			Guard: sqlitewriter.Guard{Scope: tables.Scope, May: sqlitewriter.MayWrite, Deadline: deadline, MaxBytes: limits.StateBytes, Now: a.stage.Time()},
		}}
		if err := t.run(call, left); err != nil {
			return err
		}
		if left = time.Until(deadline); left <= 0 && i+1 < len(a.transactions) {
			return app.Errorf(app.Timeout, "the staged transactions ran past their time limit of %v", limits.CommandTime)
		}
	}
	return nil
}

// transaction is one run of a transaction's handler, and its app.Host.
type transaction struct {
	attempt *attempt
	runner  statements.Runner
}

func (t *transaction) run(call *shard.Call, limit time.Duration) error {
	a := t.attempt
	request := &app.Request{Kind: app.Transact, Target: call.Target, Caller: call.Cause.Caller, Time: a.stage.Time(), Payload: call.Payload}
	response, err := call.Endpoint.Module.Invoke(a.ctx, limit, request, t)
	if err = cmp.Or(a.fault, err); err != nil {
		return catalog.Verdict(err)
	}
	if err = call.Endpoint.CheckResult(response); a.operation != nil && a.operation.value == nil {
		a.operation.value = response.Result
	}
	return err
}

// Do implements app.Host.
func (t *transaction) Do(effect *app.Effect) (answer *app.Answer, err error) {
	a := t.attempt
	if a.fault != nil {
		return nil, a.fault
	}
	var goesOn bool
	switch effect.Kind {
	case app.Dispatch, app.Load, app.Stage, app.Send, app.Schedule, app.Cancel:
		return a.Do(effect)
	case app.Execute:
		answer, goesOn, err = t.runner.Execute(effect)
	case app.Prepare:
		answer, err = t.runner.Prepare(effect.Message.Payload)
	default:
		err = app.Errorf(app.HandlerFailed, "a transaction cannot reach outside, call or ask")
	}
	if err != nil && !goesOn {
		a.fault = err
	}
	return answer, err
}
