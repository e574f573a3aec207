package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
)

const (
	// wakesAtOnce bounds the tenants that are being woken at one time.
	wakesAtOnce = 32
	// failurePause is the wait after the wake index could not be read or written.
	failurePause = time.Second
)

// DueTenants is the waker's side of a wake index.
type DueTenants interface {
	// TakeDue returns up to limit tenants that are due, and does not return them again.
	// If there are none, next is when the first will be, or store.Never.
	TakeDue(now int64, limit int) (tenants []string, next int64, err error)
	// PutBack returns a tenant that was taken and could not be woken.
	PutBack(tenant string, cause error)
	// ClockSetBack makes due the tenants that fell asleep at a time which is now in the future.
	ClockSetBack()
	// Changed is raised when a tenant may be due sooner than TakeDue last said.
	Changed() Signal
}

// Signal tells a loop to run again. It needs a capacity of one.
type Signal chan struct{}

// Raise never blocks. Calls that the loop has not seen yet count as one.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// waker wakes sleeping tenants when their work is due, with one alarm for all.
type waker struct {
	index DueTenants
	wake  func(tenant string) error
	clock clock.Clock
	log   *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu          sync.Mutex
	waking      errgroup.Group
	cancelAlarm func()
}

func newWaker(index DueTenants, wake func(tenant string) error, config *Config) *waker {
	w := &waker{index: index, wake: wake, clock: config.Clock, log: config.Log, cancelAlarm: func() {}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.waking.SetLimit(wakesAtOnce)
	return w
}

func (w *waker) start() {
	stopWatching := w.clock.OnSetBack(w.index.ClockSetBack)
	w.running.Go(func() {
		defer stopWatching()
		for {
			w.mu.Lock()
			_, err := w.wakeDue()
			if w.mu.Unlock(); err != nil {
				w.log.Error("waking tenants failed", "error", err)
			}
			select {
			case <-w.index.Changed():
			case <-w.ctx.Done():
				return
			}
		}
	})
}

func (w *waker) stop() {
	w.cancel()
	w.running.Wait()
	_ = w.settle() // which takes no more tenants, and cancels the alarm
}

// settle returns when every tenant that is due has been woken or put back, and the alarm is set for the next.
func (w *waker) settle() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for began := true; began && err == nil; began, err = w.wakeDue() {
		_ = w.waking.Wait()
	}
	return err
}

// wakeDue begins to wake all tenants that are due, reports whether there were any, and sets the alarm.
// It does not wait for them, so that a slow tenant delays no other. The caller holds mu.
func (w *waker) wakeDue() (began bool, _ error) {
	// The old alarm stays until the new one is set, so that a test's clock never passes the moment unseen.
	defer w.cancelAlarm()
	w.cancelAlarm = func() {}
	for ; w.ctx.Err() == nil; began = true {
		tenants, next, err := w.index.TakeDue(w.clock.Now(), wakesAtOnce)
		if err != nil {
			w.cancelAlarm = w.clock.After(failurePause, w.index.Changed().Raise)
			return began, err
		}
		if len(tenants) == 0 {
			if next != store.Never {
				w.cancelAlarm = w.clock.At(next, w.index.Changed().Raise)
			}
			break
		}
		for _, tenant := range tenants {
			w.waking.Go(func() error {
				err := w.ctx.Err()
				if err == nil {
					err = w.wake(tenant)
				}
				if err != nil {
					w.index.PutBack(tenant, err)
				}
				return nil
			})
		}
	}
	return began, nil
}
