package node

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/shard"
)

const (
	// A watch rests after each run for as long as that took, and at least watchRest, so that changes gather.
	watchRest = 5 * time.Millisecond
	// watchRetry is its rest after a failure that may pass.
	watchRetry = 250 * time.Millisecond
)

// errRegrouped ends a watch whose key a deploy has changed. Its watchers go on under their new keys.
var errRegrouped = errors.New("a deploy has changed who shares the query")

// watch is one query with its arguments. A goroutine of its own runs it for all who watch it.
type watch struct {
	all      *Watches
	tenant   *watchedTenant
	key      watchKey
	question readmodel.Question
	// source is raised when the result may have changed.
	source *beacon
	stop   context.CancelFunc
	// watchers is guarded by the lock of all.
	watchers int

	mu     sync.Mutex
	answer *readmodel.Answer
	// err ends the watch.
	err error
	// asOf is how often source had been raised when the last run began, or -1.
	asOf int64
	// ran is raised after each run, and changed after one with another result.
	ran, changed beacon
}

func startWatch(all *Watches, tenant *watchedTenant, key watchKey, question readmodel.Question) *watch {
	ctx, stop := context.WithCancel(context.Background())
	w := &watch{all: all, tenant: tenant, key: key, question: question, source: &tenant.events, stop: stop, asOf: -1}
	if key.onTables {
		w.source = &tenant.tables
	}
	go func() {
		err := panics.Try(all.log, question.Tenant, func() error { return w.follow(ctx) })
		all.mu.Lock()
		all.forget(w)
		all.mu.Unlock()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = err
		w.ran.raise()
		w.changed.raise()
	}()
	return w
}

func (w *watch) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		asOf, again := w.source.look()
		_, opened := w.tenant.opened.look()
		began := time.Now()
		answer, err := w.run(ctx)
		code, rest := app.CodeOf(err), max(time.Since(began), watchRest)
		switch {
		case err == nil:
			w.publish(&answer, asOf)
		case errors.Is(err, shard.ErrNoTenant):
			w.publish(nil, asOf)
			again = opened
		case code.Environmental() && code != app.Moved:
			rest, again = max(rest, watchRetry), nil
		default:
			return err
		}
		await(ctx, rest, again)
	}
	return ctx.Err()
}

// await returns when rest has passed and again is closed, unless that is nil.
func await(ctx context.Context, rest time.Duration, again <-chan struct{}) {
	select {
	case <-time.After(rest):
	case <-ctx.Done():
	}
	if again != nil {
		select {
		case <-again:
		case <-ctx.Done():
		}
	}
}

func (w *watch) run(ctx context.Context) (answer readmodel.Answer, err error) {
	select {
	case w.tenant.running <- struct{}{}:
		defer func() { <-w.tenant.running }()
	case <-ctx.Done():
		return answer, ctx.Err()
	}
	// A deploy may remove the query, close it to the caller, or change it.
	question := w.question
	if question.Query, err = w.all.catalog().Query(w.key.query, catalog.For(w.key.caller.Role)); err != nil {
		return answer, err
	}
	if question.Query.SameForAll != w.key.sameForAll || question.Query.Tables != nil != w.key.onTables {
		return answer, errRegrouped
	}
	if question.Query != w.question.Query {
		if _, err := question.Query.Accept(question.Payload); err != nil {
			return answer, err
		}
	}
	return w.all.models.Ask(ctx, &question)
}

// publish gets no answer while the tenant does not exist.
func (w *watch) publish(answer *readmodel.Answer, asOf int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if answer != nil && !sameResult(answer, w.answer) {
		w.answer = answer
		w.changed.raise()
	}
	w.asOf = asOf
	w.ran.raise()
}

// look returns the result if it is fresh, that is from a run as of since or later. more is closed when another look may differ.
func (w *watch) look(since int64) (answer *readmodel.Answer, fresh bool, more <-chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.asOf < since {
		_, more = w.ran.look()
		return nil, false, more, w.err
	}
	_, more = w.changed.look()
	return w.answer, true, more, nil
}

func sameResult(a, b *readmodel.Answer) bool {
	return a == b || a != nil && b != nil && bytes.Equal(a.Result, b.Result)
}
