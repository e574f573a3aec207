package readmodel

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// freshTime is how long after its start queries wait for a new build, so that
// a small tenant answers with new code right after a deploy.
const freshTime = 200 * time.Millisecond

// Question is a query with a payload that it has accepted.
type Question struct {
	Tenant  string
	Query   *catalog.Endpoint
	Payload []byte
	Caller  app.Caller
	// Eventual takes the model as it is, even if it is behind.
	Eventual bool
}

// Answer is a query's result, and the position of the last event that it saw.
type Answer struct {
	Result        []byte
	Position, Era int64
}

// errMoved means that the file closed or a build was swapped, and the query starts again.
var errMoved = errors.New("the read model has moved")

// asking is one query in progress. It is the app.Host of its handler.
type asking struct {
	*Question
	ctx      context.Context
	deadline time.Time
	limits   *app.Limits
	// wanted is the position that the answer must include, or -1 until that is known.
	wanted int64

	// These are what it reads.
	tenant *tenant
	build  store.Build
	model  *catalog.Model
	runner statements.Runner
	fault  error
}

// Ask answers a query.
func (m *Models) Ask(ctx context.Context, question *Question) (answer Answer, err error) {
	err = m.ask(ctx, question, func(a *asking) error {
		if a.Query.Tables != nil {
			return a.askTables(&answer)
		}
		return a.askModel(&answer)
	})
	return answer, err
}

// ask runs try until the tenant's file stays open for it.
func (m *Models) ask(ctx context.Context, question *Question, try func(*asking) error) (err error) {
	a := &asking{Question: question, ctx: ctx, deadline: time.Now().Add(m.config.Limits.QueryTime), limits: m.config.Limits, wanted: -1}
	for err = errMoved; errors.Is(err, errMoved); {
		if m.ctx.Err() != nil || time.Now().After(a.deadline) {
			return app.Errorf(app.Unavailable, "the tenant's file did not stay open for the query")
		}
		if a.tenant, err = m.wake(question.Tenant); err == nil {
			err = try(a)
		}
	}
	return err
}

// awaitModel picks the build to read once it has come far enough, and notes in answer how far that is.
func (a *asking) awaitModel(answer *Answer) error {
	t := a.tenant
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.wanted < 0 {
		if a.wanted = t.position; a.Eventual {
			a.wanted = 0
		}
	}
	for {
		t.project()
		if t.closed {
			return errMoved
		}
		b, patience, err := a.choose(t.models.config.Catalog())
		if patience == 0 && err == nil {
			a.build, answer.Position, answer.Era = b.Build, b.reached, t.era
			return nil
		}
		if patience = min(patience, time.Until(a.deadline)); patience <= 0 || a.ctx.Err() != nil {
			if err == nil {
				err = a.tooLate(b)
			}
			return err
		}
		if t.waiting >= a.limits.QueuedCommands {
			return app.Errorf(app.Unavailable, "too many queries wait for read model %s", a.Query.Model.Name)
		}
		t.wait(a.ctx, patience)
	}
}

// choose returns the build to read now, or else how long to wait and for which.
func (a *asking) choose(deployed *catalog.Catalog) (b *build, patience time.Duration, err error) {
	t, name := a.tenant, a.Query.Model.Name
	if _, err := deployed.Model(name); err != nil {
		return nil, 0, err
	}
	var live, fresh *build
	for _, each := range t.builds {
		if each.Model == name && !each.Live {
			fresh = each
		} else if model := codeFor(deployed, each); each.Model == name && model != nil && (a.Query.Name == "" || model.Query(a.Query.Name) != nil) {
			live, a.model = each, model
		}
	}
	switch {
	case t.misaligned(deployed):
		return nil, a.limits.QueryTime, nil
	case fresh != nil && fresh.err == nil && live != nil && live.Definition != fresh.Definition && time.Since(fresh.began) < freshTime:
		return fresh, max(freshTime-time.Since(fresh.began), 1), nil
	case live != nil && live.reached >= a.wanted:
		return live, 0, nil
	}
	// A stuck build will not catch up in time, unless it is being tried again just now.
	for _, each := range []*build{live, fresh} {
		if each != nil && !each.waits(t.models, deployed) {
			return each, a.limits.QueryTime, nil
		} else if each != nil {
			err = each.err
		}
	}
	return nil, 0, app.Errorf(app.HandlerFailed, "%v", cmp.Or(err, t.err, errors.New("the read model has no tables")))
}

func (a *asking) tooLate(b *build) error {
	var reached int64
	if b != nil {
		reached = b.reached
	}
	return app.Errorf(app.Timeout, "read model %s did not catch up within %v: it is at position %d of %d",
		a.Query.Model.Name, a.limits.QueryTime, reached, a.tenant.position)
}

// enter takes a place in limited.
func (a *asking) enter(limited chan struct{}) error {
	select {
	case limited <- struct{}{}:
		return nil
	default:
	}
	timeout := time.NewTimer(time.Until(a.deadline) / 2)
	defer timeout.Stop()
	select {
	case limited <- struct{}{}:
		return nil
	case <-timeout.C:
		return app.Errorf(app.Unavailable, "too many queries are running")
	}
}

// read runs f on one moment of the tenant's file.
func (a *asking) read(f func(*sqlitewriter.Reader) error) (err error) {
	t, pool := a.tenant, &a.tenant.models.readers
	a.deadline = a.deadline.Add(t.beginReading())
	defer t.endReading()
	for _, limited := range []chan struct{}{t.queries, pool.inUse} {
		if err := a.enter(limited); err != nil {
			return err
		}
		defer func() { <-limited }()
	}
	r := pool.take(t)
	defer pool.put(r)
	r.Snapshot(func() { err = f(r.Reader) })
	if failure := r.Err(); failure != nil {
		return describeFault(failure, 0)
	}
	return err
}

// isOpen reports whether the writer still has the file open. If it has after a read, all that the read saw is durable.
func (t *tenant) isOpen() bool { return t.models.find(t.name) == t }

func (a *asking) askModel(answer *Answer) error {
	if err := a.awaitModel(answer); err != nil {
		return err
	}
	query := a.model.Query(a.Query.Name)
	if query != a.Query {
		// A deploy came between, or the tables are still an earlier deploy's.
		if _, err := query.Accept(a.Payload); err != nil {
			return app.Errorf(app.Unavailable, "read model %s is being rebuilt, and the old one cannot answer this: %v", a.model.Name, err)
		}
	}
	return a.read(func(r *sqlitewriter.Reader) (err error) {
		checkpoint, found := store.Checkpoint(r, a.build.ID)
		if !found || !a.tenant.isOpen() {
			return errMoved
		}
		answer.Position = max(answer.Position, checkpoint)
		a.runner = statements.Runner{Database: r, Declared: a.model.SQL, Guard: sqlitewriter.Guard{Prefix: a.build.Prefix()}}
		answer.Result, err = a.invoke(query)
		return err
	})
}

func (a *asking) invoke(query *catalog.Endpoint) ([]byte, error) {
	config := &a.tenant.models.config
	guard := &a.runner.Guard
	a.runner.Limit, guard.Deadline, guard.MaxBytes, guard.Now = a.limits.QueryTime, a.deadline, a.limits.StateBytes, config.Clock.Now()
	request := &app.Request{Kind: app.Query, Target: app.Target{Tenant: a.Tenant, Name: query.Name}, Payload: a.Payload}
	if !query.SameForAll {
		request.Caller = a.Caller
	}
	response, err := query.Module.Invoke(context.Background(), time.Until(a.deadline), request, a)
	if err = cmp.Or(a.fault, err); err != nil {
		return nil, catalog.Report(config.Log, a.Tenant, query.Name, err)
	}
	err = query.CheckResult(response)
	return response.Result, err
}

// Do implements app.Host. A failure may have ended the snapshot, so it fails the query.
func (a *asking) Do(effect *app.Effect) (answer *app.Answer, _ error) {
	onTables := a.Query.Tables != nil
	switch {
	case a.fault != nil:
	case effect.Kind == app.Select && !onTables, effect.Kind == app.Execute && onTables:
		answer, _, a.fault = a.runner.Execute(effect)
	case effect.Kind == app.Prepare && onTables:
		answer, a.fault = a.runner.Prepare(effect.Message.Payload)
	default:
		a.fault = app.Errorf(app.HandlerFailed, "a query can only run SELECT statements, and on a read model only those that it declares")
	}
	return answer, a.fault
}
