package node

import (
	"context"
	"errors"

	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
)

// Watcher is one client's interest in a watch.
type Watcher struct {
	// question has the client's own caller, which a shared watch lacks.
	question readmodel.Question
	watch    *watch
	// since is how often the watch's source had been raised when it joined. It gets no result from before.
	since int64
	last  *readmodel.Answer
}

// Begin waits until the query has run for the watcher, and returns its failure. exists is false while the tenant does not.
func (r *Watcher) Begin(ctx context.Context) (exists bool, err error) {
	for {
		answer, fresh, more, err := r.look()
		if fresh || err != nil {
			return answer != nil, err
		}
		select {
		case <-more:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// Next returns the result if that is not the one it gave last, and else a channel that is closed when it may be.
func (r *Watcher) Next() (answer *readmodel.Answer, more <-chan struct{}, err error) {
	answer, _, more, err = r.look()
	if answer == nil {
		return nil, more, err
	}
	last := r.last
	if r.last = answer; sameResult(last, answer) {
		return nil, more, nil
	}
	return answer, nil, nil
}

// look is watch.look on the watch that the watcher belongs to by the present deploy.
func (r *Watcher) look() (answer *readmodel.Answer, fresh bool, more <-chan struct{}, err error) {
	for {
		if answer, fresh, more, err = r.watch.look(r.since); !errors.Is(err, errRegrouped) {
			return answer, fresh, more, err
		}
		all, question := r.watch.all, r.question
		if question.Query, err = all.catalog().Query(question.Query.Name, catalog.For(question.Caller.Role)); err == nil {
			_, err = question.Query.Accept(question.Payload)
		}
		if err != nil {
			return nil, false, nil, err
		}
		r.Close()
		r.watch, r.since = all.join(question)
	}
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
