package node

import (
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	feedPage = 512
	// batchBytes is about the most that Subscription.Next returns at once, and so what a client that stops reading keeps in memory.
	batchBytes = 256 << 10
	// A hub caches at most so many of the newest events, and so many bytes of them, for all its subscribers.
	recentEvents = 2048
	recentBytes  = 2 << 20
	// backlogReaders bounds the subscribers of one tenant that read older events at once.
	backlogReaders = 2
	// rendersAtOnce bounds the feed handlers that run at once for one tenant.
	rendersAtOnce = 4
)

// Cursor is a position in a tenant's events, with the era in which it was read. A restore or a delete begins a new era. Era may be shard.Any.
type Cursor struct{ Position, Era int64 }

// check refuses a cursor into a history that the tenant no longer has.
func (c Cursor) check(head Cursor) error {
	if c.Position > 0 && (c.Era != shard.Any && c.Era != head.Era || head.Era != 0 && c.Position > head.Position) {
		return app.Errorf(app.Gone, "the position is from before the tenant was restored or deleted, or lacks its era; "+
			"read anew, and pass each position with the era that came with it, which is now %d", head.Era)
	}
	return nil
}

// Events lists up to limit of a tenant's events after a cursor. It returns none only at the end of the log.
func (f *Feeds) Events(tenant string, filter store.EventFilter, after Cursor, limit int64) (page client.EventPage, err error) {
	for {
		events, through, err := f.scan(tenant, filter, after, limit)
		if len(events) > 0 || through.Position == after.Position || err != nil {
			return client.EventPage{Events: describe(events), Era: through.Era}, err
		}
		after = through
	}
}

func (f *Feeds) scan(tenant string, filter store.EventFilter, after Cursor, limit int64) (events []*app.Event, through Cursor, err error) {
	err = f.shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		db := s.Store()
		through.Era = db.Era()
		events, through.Position = db.Scan(filter, after.Position, limit)
		return after.check(Cursor{db.Position(), db.Era()})
	})
	if err != nil {
		return nil, after, err
	}
	return events, through, nil
}

// Feeds serves tenants' events to readers, and tells subscribers of commits. It implements shard.Observer. A commit
// only moves a number and signals: subscribers fetch events themselves, at
// their own pace, so none can slow a shard or keep it awake.
type Feeds struct {
	shards  *shard.Shards
	catalog func() *catalog.Catalog
	log     *slog.Logger

	mu     sync.RWMutex
	hubs   map[string]*hub
	onMove map[*func()]string
}

// hub is what the subscribers of one tenant share: where its events end, limits on their work, and a cache of the newest events.
type hub struct {
	subscribers int
	head        atomic.Pointer[head]
	// These are semaphores for backlogReaders and rendersAtOnce.
	backlog, rendering chan struct{}

	mu sync.Mutex
	// recent holds consecutive events, from the position after+1 on. bytes is the size of their payloads.
	recent []*entry
	after  int64
	bytes  int
}

// head is a committed position. moved is closed when there is a later one.
type head struct {
	position, era int64
	moved         chan struct{}
}

// Committed implements shard.Observer.
func (f *Feeds) Committed(s *shard.Shard) {
	f.mu.RLock()
	h := f.hubs[s.Tenant()]
	f.mu.RUnlock()
	if h == nil {
		return
	}
	if old := h.head.Load(); s.Store().Position() > old.position && h.head.CompareAndSwap(old, &head{s.Store().Position(), s.Store().Era(), make(chan struct{})}) {
		// Waking thousands of subscribers takes time, and this runs on the tenant's actor.
		go close(old.moved)
	}
}

// ended is the head of a hub that End has dropped. Its subscribers must subscribe again.
var ended = &head{position: math.MaxInt64}

// OnMove has End call moved for a tenant, until it is stopped. moved must not block.
func (f *Feeds) OnMove(tenant string, moved func()) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onMove[&moved] = tenant
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.onMove, &moved)
	}
}

// End ends the subscriptions to the tenants that gone picks.
func (f *Feeds) End(gone func(tenant string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for moved, tenant := range f.onMove {
		if gone(tenant) {
			(*moved)()
		}
	}
	for tenant, h := range f.hubs {
		if gone(tenant) {
			delete(f.hubs, tenant)
			close(h.head.Swap(ended).moved)
		}
	}
}

// Closing implements shard.Observer.
func (*Feeds) Closing(*shard.Shard) {}

// Busy implements shard.Observer.
func (*Feeds) Busy(*shard.Shard) bool { return false }
