package node

import (
	"log/slog"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// watchesAtOnce bounds the watched queries that run at once for one tenant, which leaves room for those that are asked.
const watchesAtOnce = 2

// Watches runs queries again when what they read may have changed. It implements shard.Observer.
// A commit only signals, so no watcher can slow a shard or keep it awake.
type Watches struct {
	models  *readmodel.Models
	shards  *shard.Shards
	catalog func() *catalog.Catalog
	log     *slog.Logger

	mu      sync.RWMutex
	tenants map[string]*watchedTenant
}

// watchedTenant is the watches of one tenant.
type watchedTenant struct {
	watches map[watchKey]*watch
	// events and tables are raised when those change, and opened when the file opens.
	events, tables, opened beacon
	running                chan struct{}

	// These belong to the tenant's actor: the file that it last committed to, and how far that had come.
	file                 *store.View
	position, tableEdits int64
}

// watchKey is the same for the watchers that share a result.
type watchKey struct {
	query   string
	payload store.ID
	caller  app.Caller
	// A deploy can change these.
	onTables, sameForAll bool
	// era keeps the result of a deleted or restored tenant from those who come afterwards.
	era int64
}

// Watch begins to watch a query, whose payload it has accepted. The tenant need not exist yet.
func (ws *Watches) Watch(question readmodel.Question) *Watcher {
	w, since := ws.join(question)
	return &Watcher{question: question, watch: w, since: since}
}

// join adds a watcher to the question's watch, and returns how often its source has been raised.
func (ws *Watches) join(question readmodel.Question) (w *watch, since int64) {
	if question.Query.SameForAll {
		question.Caller = app.Caller{Role: question.Caller.Role}
	}
	key := watchKey{
		query: question.Query.Name, payload: shard.Digest(question.Payload), caller: question.Caller,
		onTables: question.Query.Tables != nil, sameForAll: question.Query.SameForAll, era: ws.shards.Eras.Past(question.Tenant).Era,
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	t := ws.tenants[question.Tenant]
	if t == nil {
		t = &watchedTenant{watches: map[watchKey]*watch{}, running: make(chan struct{}, watchesAtOnce)}
		ws.tenants[question.Tenant] = t
	}
	w = t.watches[key]
	if w == nil {
		w = startWatch(ws, t, key, question)
		t.watches[key] = w
	}
	w.watchers++
	since, _ = w.source.look()
	return w, since
}

// forget lets nobody else join a watch. The lock is held.
func (ws *Watches) forget(w *watch) {
	if t := w.tenant; t.watches[w.key] == w {
		if delete(t.watches, w.key); len(t.watches) == 0 {
			delete(ws.tenants, w.question.Tenant)
		}
	}
}

func (ws *Watches) find(tenant string) *watchedTenant {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	return ws.tenants[tenant]
}

// Committed implements shard.Observer.
func (ws *Watches) Committed(s *shard.Shard) {
	t := ws.find(s.Tenant())
	if t == nil {
		return
	}
	db := s.Store()
	if t.file != db {
		t.opened.raise()
	}
	if db.Position() != t.position {
		t.events.raise()
	}
	if db.TableEdits() != t.tableEdits {
		t.tables.raise()
	}
	t.file, t.position, t.tableEdits = db, db.Position(), db.TableEdits()
}

// Closing implements shard.Observer. A turn that failed may have been stored all the same, and shows when the file opens again.
func (ws *Watches) Closing(s *shard.Shard) {
	if t := ws.find(s.Tenant()); t != nil {
		if s.Store().TableEdits() != t.tableEdits {
			t.tables.raise()
		}
		t.file, t.tableEdits = nil, 0
	}
}

// Busy implements shard.Observer.
func (*Watches) Busy(*shard.Shard) bool { return false }

// swapped is for a read model whose queries now read other tables.
func (ws *Watches) swapped(tenant string) {
	if t := ws.find(tenant); t != nil {
		t.events.raise()
	}
}

// deployed has all queries run again with their new code.
func (ws *Watches) deployed() {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	for _, t := range ws.tenants {
		t.events.raise()
		t.tables.raise()
	}
}
