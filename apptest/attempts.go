package apptest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/reactions"
)

// attempts puts the time limits of handlers on the test's clock, and knows which of them have met a Hang.
type attempts struct {
	clock clock.Clock

	mu      sync.Mutex
	changed sync.Cond
	// holds has the last hold of each run that has had one and has not ended. A hold lasts as long as its context.
	holds map[run]context.Context
}

// run identifies an attempt together with the operations that it calls.
type run *context.Context

type runKey struct{}

func newAttempts(c clock.Clock) *attempts {
	a := &attempts{clock: c, holds: map[run]context.Context{}}
	a.changed.L = &a.mu
	return a
}

// withTimeout also keeps the limit in real time, for a stand-in that blocks without a Hang.
func (a *attempts) withTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	id := run(&parent)
	ctx, cancel := context.WithTimeout(parent, limit)
	if parent.Value(runKey{}) == nil {
		ctx = context.WithValue(ctx, runKey{}, id)
	}
	ctx, expire := context.WithCancelCause(ctx)
	stopAlarm := a.clock.After(limit, func() { expire(context.DeadlineExceeded) })
	return expiring{ctx}, func() {
		stopAlarm()
		cancel()
		a.change(func() { delete(a.holds, id) })
	}
}

// expiring has the error of a deadline if it was cancelled for one, which is how the engine tells a timeout from a stop.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	err := e.Context.Err()
	if err != nil && errors.Is(context.Cause(e.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// hold has the attempt behind a call count as idle until ctx, which derives from the call's, ends.
func (a *attempts) hold(ctx context.Context) {
	a.change(func() { a.holds[ctx.Value(runKey{}).(run)] = ctx })
	reactions.Hold(ctx)
}

func (a *attempts) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
	a.changed.Broadcast()
}

// awaitResumed returns when each run whose hold is over has ended or is held again.
// The engine waits for tasks by itself, but not for a client's operation.
func (a *attempts) awaitResumed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.anyResumed() {
		a.changed.Wait()
	}
}

func (a *attempts) anyResumed() bool {
	for _, hold := range a.holds {
		if hold.Err() != nil {
			return true
		}
	}
	return false
}
