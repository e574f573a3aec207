// Package readmodel keeps read models up to date and answers queries on them and on modules' tables.
//
// A model's tables are derived from the log, in transactions of their own:
// they need no journal, and their failure must never take commands with it. Rows
// and checkpoint commit together, so a crash repeats no event and skips none.
//
// One goroutine per busy tenant has the guest turn events into writes, and
// hands them to the tenant's actor in short slices. Queries use read
// connections, and need the actor only to open the file.
package readmodel

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Config describes a node's read models.
type Config struct {
	// Catalog returns what is deployed now.
	Catalog func() *catalog.Catalog
	Limits  *app.Limits
	Clock   clock.Clock
	Log     *slog.Logger
	// Swapped is told when a tenant's queries begin to read another build. It must not block.
	Swapped func(tenant string)
}

// Models is the read models of all tenants. It implements shard.Observer.
type Models struct {
	config  Config
	shards  *shard.Shards
	readers readers
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.RWMutex
	// open holds the tenants whose file is open.
	open map[string]*tenant
}

// tenant is what is known of the read models in one open file.
type tenant struct {
	models *Models
	name   string
	// hurry ends the projector's wait for more events.
	hurry   chan struct{}
	queries chan struct{}
	log     logWatch

	mu sync.Mutex
	// position is the last committed event's.
	position, era int64
	builds        []*build
	tables        tableState
	// revision is the deploy that builds was last brought in line with.
	revision int64
	// rebuilds holds the models that an operator wants built anew.
	rebuilds []string
	// setback is why builds could not be brought in line.
	setback
	// changed, if someone waits, is closed at the next progress or failure.
	changed            chan struct{}
	waiting            int
	projecting, closed bool
}

// build is a store.Build in use. Only the projector changes it, under the tenant's lock.
type build struct {
	store.Build
	// reached may be ahead of the checkpoint by events that wrote nothing.
	reached int64
	began   time.Time
	// stride is how many events are read at once.
	stride int64
	setback
}

// New returns Models that Attach must connect before use.
func New(config Config) *Models {
	m := &Models{config: config, open: map[string]*tenant{}, readers: readers{inUse: make(chan struct{}, maxReaders)}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Attach gives the models the shards that they observe.
func (m *Models) Attach(shards *shard.Shards) { m.shards = shards }

// Close stops all projections. They resume when their tenants are next used.
func (m *Models) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
}

func (m *Models) find(name string) *tenant {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.open[name]
}

// wake returns a tenant whose file was open just now.
func (m *Models) wake(name string) (*tenant, error) {
	t := m.find(name)
	if t != nil {
		return t, nil
	}
	err := m.shards.Do(name, shard.Reader, func(s *shard.Shard) error {
		t = m.track(s)
		return nil
	})
	return t, err
}

func (m *Models) track(s *shard.Shard) *tenant {
	t := m.find(s.Tenant())
	if t == nil {
		t = &tenant{models: m, name: s.Tenant(), revision: -1, hurry: make(chan struct{}, 1), queries: make(chan struct{}, queriesPerTenant)}
		t.position, t.era = s.Store().Committed(), s.Store().Era()
		t.tables.committed = s.Store().TableEdits()
		t.adopt(s.Store().Builds())
		m.mu.Lock()
		m.open[t.name] = t
		m.mu.Unlock()
	}
	return t
}

// adopt takes the file's builds, and keeps what is known of those it has already.
func (t *tenant) adopt(stored []store.Build) {
	var builds []*build
	for _, each := range stored {
		b := &build{Build: each, reached: each.Checkpoint, began: time.Now(), stride: maxStride}
		for _, known := range t.builds {
			if known.ID == each.ID {
				b = known
			}
		}
		builds = append(builds, b)
	}
	t.builds = builds
}

// Committed implements shard.Observer.
func (m *Models) Committed(s *shard.Shard) {
	t := m.track(s)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.position, t.era, t.tables.committed = s.Store().Position(), s.Store().Era(), s.Store().TableEdits()
	t.project()
}

// Closing implements shard.Observer.
func (m *Models) Closing(s *shard.Shard) {
	m.mu.Lock()
	t := m.open[s.Tenant()]
	delete(m.open, s.Tenant())
	m.mu.Unlock()
	if t != nil {
		t.mu.Lock()
		t.closed = true
		t.announce()
		t.mu.Unlock()
		m.readers.closeIdle(t)
	}
}

// Busy implements shard.Observer.
func (m *Models) Busy(s *shard.Shard) bool {
	t := m.find(s.Tenant())
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.projecting
}

func (t *tenant) announce() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// wait lets go of the tenant's lock until something changes.
func (t *tenant) wait(ctx context.Context, patience time.Duration) {
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	changed := t.changed
	t.waiting++
	t.mu.Unlock()
	select {
	case t.hurry <- struct{}{}:
	default:
	}
	timeout := time.NewTimer(patience)
	select {
	case <-changed:
	case <-timeout.C:
	case <-ctx.Done():
	}
	timeout.Stop()
	t.mu.Lock()
	t.waiting--
}

// codeFor returns the version of a model that has b's tables, or nil.
func codeFor(deployed *catalog.Catalog, b *build) *catalog.Model {
	for _, model := range deployed.Models {
		for ; model != nil && model.Name == b.Model; model = model.Previous {
			if model.Layout == b.Layout {
				return model
			}
		}
	}
	return nil
}

// look runs f on the actor, if the file is still the one that t describes.
func (t *tenant) look(f func(*store.View) error) error {
	return t.models.shards.Between(t.name, func(s *shard.Shard) error {
		if !t.isOpen() {
			return shard.ErrFileClosed
		}
		return f(s.Store())
	})
}

// derive is look for writing.
func (t *tenant) derive(f func(store.Derived) error) error {
	return t.models.shards.Derive(t.name, func(_ *shard.Shard, db store.Derived) error {
		if !t.isOpen() {
			return shard.ErrFileClosed
		}
		return f(db)
	})
}
