// Package reactions runs attempts: policies, process steps, timers, sends,
// operations and the retries of dead letters.
//
// All take one path. The handler runs on a goroutine of its own, holding no
// transaction, and what it decides is staged. One message to the shard's actor
// then checks that the claim still stands and that no loaded stream has moved,
// and stores the staged writes and deletes the task in one batch, or stores nothing.
//
// Work that outlives a request is a task: a row that is written in the same
// batch as its cause and deleted in the same batch as its effects. Nothing but
// running attempts is in memory, and nothing polls. A task waits in a queue, which
// shares out concurrency, and in a lane, whose tasks run one at a time and in order.
// It is claimed, durably, before it runs, so that a crash during it is noticed. One
// that keeps failing becomes a dead letter. kinds.go lists the kinds of task.
//
// Requests from clients and from other tenants enter at Engine.Deliver.
package reactions

import (
	"context"
	"encoding/hex"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Config describes a node's engine.
type Config struct {
	Shards shard.Config
	// Catalog returns what is deployed now.
	Catalog  func() *catalog.Catalog
	Services Services
	Wake     WakeIndex
	Models   *readmodel.Models
	// Router and Publisher may be nil.
	Router    Router
	Publisher Publisher
	Tracer    observe.Tracer
	// WithTimeout, if set, stands in for context.WithTimeout where an attempt gets its time limit.
	WithTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)
}

// Engine is a node's shards together with their reactions.
type Engine struct {
	Shards *shard.Shards
	Models *readmodel.Models

	catalog   func() *catalog.Catalog
	services  Services
	wake      WakeIndex
	router    Router
	publisher Publisher
	limits    *app.Limits
	clock     clock.Clock
	log       *slog.Logger

	meter  observe.Meter
	tracer observe.Tracer
	// backlog sums the awake tenants' pending work.
	backlog     atomic.Int64
	backupPause backupPause
	chains      chains
	operations  identityLocks
	// stopWatching ends watchClock.
	stopWatching func()
	withTimeout  func(context.Context, time.Duration) (context.Context, context.CancelFunc)
	// everHeld is set by the first Hold.
	everHeld atomic.Bool

	// holder tells this process's claims from those of a dead one.
	holder int64
	claims atomic.Int64
	slots  *slots
	// ctx ends when Close stops waiting for the running attempts.
	ctx    context.Context
	cancel context.CancelFunc

	// mu guards stopping, so that running counts no new attempt once Close waits for it.
	mu       sync.Mutex
	stopping bool
	running  sync.WaitGroup
}

// New returns an engine whose shards all sleep.
func New(config Config) *Engine {
	e := &Engine{
		Models: config.Models, catalog: config.Catalog, services: config.Services, wake: config.Wake,
		router: config.Router, publisher: config.Publisher, meter: config.Shards.Meter, tracer: config.Tracer,
		limits: config.Shards.Limits, clock: config.Shards.Clock, log: config.Shards.Log,
		holder: rand.Int64(), slots: newSlots(config.Shards.Limits.Attempts),
		operations: identityLocks{unlocked: map[store.ID]chan struct{}{}},
	}
	if e.withTimeout = config.WithTimeout; e.withTimeout == nil {
		e.withTimeout = context.WithTimeout
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	config.Shards.Reactor = e.newScheduler
	config.Shards.Observers = append([]shard.Observer{e.Models}, config.Shards.Observers...) // others may have a query asked at once
	e.Shards = shard.New(config.Shards)
	e.Models.Attach(e.Shards)
	e.chains, e.stopWatching = newChains(e.limits), e.watchClock()
	return e
}

// Close starts no more attempts and waits for the running ones. When ctx ends
// it interrupts them, which counts against none. Then it closes the shards.
func (e *Engine) Close(ctx context.Context) {
	e.stopWatching()
	e.mu.Lock()
	e.stopping = true
	e.mu.Unlock()
	defer context.AfterFunc(ctx, e.cancel)()
	e.running.Wait()
	e.cancel()
	e.Models.Close()
	e.Shards.Close()
	e.services.close()
}

// enter counts n attempts as running, unless the engine is stopping.
func (e *Engine) enter(n int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stopping {
		e.running.Add(n)
	}
	return !e.stopping
}

// Wake has a tenant look for work that is due, and tell the WakeIndex when it sleeps again.
func (e *Engine) Wake(tenant string) error {
	return e.Shards.Do(tenant, shard.Engine, func(s *shard.Shard) error {
		schedulerOf(s).alarm.tasksChanged, schedulerOf(s).counter.lettersChanged = true, true
		return nil
	})
}

// Claims counts the attempts that this process has claimed.
func (e *Engine) Claims() int64 { return e.claims.Load() }

// Settle waits until a tenant has nothing running and nothing due.
func (e *Engine) Settle(ctx context.Context, tenant string) error {
	idle := make(chan struct{})
	err := e.Shards.Do(tenant, shard.Engine, func(s *shard.Shard) error {
		scheduler := schedulerOf(s)
		scheduler.watchers = append(scheduler.watchers, idle)
		return nil
	})
	if err == nil {
		select {
		case <-idle:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// newID returns a unique id. Later ones sort after earlier ones, which keeps
// their index appending.
func newID() string { return uuid.NewV7().String() }

func hexID(id store.ID) string { return hex.EncodeToString(id[:]) }

func parseID(text string) (id store.ID) {
	decoded, _ := hex.DecodeString(text)
	copy(id[:], decoded)
	return id
}

// terminal returns a failure that no retry can mend, so that its task becomes a dead letter at once.
func terminal(format string, args ...any) error {
	err := app.Errorf(app.HandlerFailed, format, args...)
	err.Terminal = true
	return err
}
