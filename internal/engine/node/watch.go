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
		return answer, app.Errorf(app.Moved, "a deploy has changed the query, so watch it anew")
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

func sameResult(a, b *readmodel.Answer) bool {
	return a == b || a != nil && b != nil && bytes.Equal(a.Result, b.Result)
}

// Watcher is one client's interest in a watch.
type Watcher struct {
	watch *watch
	// since is how often the watch's source had been raised when it began. It gets no result from before.
	since int64
	last  *readmodel.Answer
}

// Begin waits until the query has run for the watcher, and returns its failure.
func (r *Watcher) Begin(ctx context.Context) error {
	for w := r.watch; ; {
		w.mu.Lock()
		_, ran := w.ran.look()
		fresh, err := w.asOf >= r.since, w.err
		if w.mu.Unlock(); fresh || err != nil {
			return err
		}
		select {
		case <-ran:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Next follows Begin. It returns the result if that is not the one it gave last, and else a channel that is closed when it may be.
func (r *Watcher) Next() (answer *readmodel.Answer, more <-chan struct{}, err error) {
	w := r.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return nil, nil, w.err
	}
	last := r.last
	if r.last = w.answer; sameResult(last, w.answer) {
		_, more = w.changed.look()
		return nil, more, nil
	}
	return w.answer, nil, nil
}

// Close ends the interest, and with the last one the watch.
func (r *Watcher) Close() {
	w := r.watch
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	if w.watchers--; w.watchers == 0 {
		w.all.forget(w)
		w.stop()
	}
}
