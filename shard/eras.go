package shard

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
)

// FirstEra is that of a tenant which was never restored or deleted.
const FirstEra = 1

// Past says when a tenant was last restored or deleted.
type Past struct {
	Tenant string `json:"tenant"`
	// Era is the one that began with its last restore or delete.
	Era int64 `json:"era,omitzero"`
	// DeletedIn is the era that began with its last delete. It is 0 if that was on another server.
	DeletedIn int64 `json:"deleted_in,omitzero"`
	// DeletedAt is the time of its last delete, or 0 if there was none.
	DeletedAt int64 `json:"deleted_at,omitzero"`
}

// Join returns the later of each part.
func (p Past) Join(other Past) Past {
	return Past{p.Tenant, max(p.Era, other.Era), max(p.DeletedIn, other.DeletedIn), max(p.DeletedAt, other.DeletedAt)}
}

// Eras orders work against restores and deletes. Each of those begins an era,
// whose number is higher than all before it. Work notes an era when it begins,
// and a tenant whose own era is later refuses it. A request notes that of its
// tenant. An attempt, which may call any tenant, notes the current one.
//
// It is safe for concurrent use.
type Eras struct {
	current, lastDelete atomic.Int64

	mu    sync.RWMutex
	pasts map[string]Past
}

func newEras() *Eras {
	e := &Eras{pasts: map[string]Past{}}
	e.current.Store(FirstEra)
	return e
}

// Current is the era of work that begins now. It is never 0.
func (e *Eras) Current() int64 { return e.current.Load() }

// LastDelete is the era of the latest delete of any tenant. Unlike Current it
// survives a restart, so it is what tokens and stored sends note.
func (e *Eras) LastDelete() int64 { return e.lastDelete.Load() }

// next begins an era. Following the time keeps its number apart from those of
// earlier processes and other servers, which ETags and backups may hold.
func (e *Eras) next() int64 {
	raise(&e.current, time.Now().UnixMicro())
	return e.current.Add(1)
}

func raise(number *atomic.Int64, to int64) {
	for old := number.Load(); old < to && !number.CompareAndSwap(old, to); {
		old = number.Load()
	}
}

// Learn takes note of a restore or a delete, here or on another node. Their order does not matter.
func (e *Eras) Learn(past Past) {
	e.mu.Lock()
	defer e.mu.Unlock()
	past.Tenant = strings.Clone(past.Tenant)
	e.pasts[past.Tenant] = past.Join(e.pasts[past.Tenant])
	raise(&e.current, past.Era)
	raise(&e.lastDelete, past.DeletedIn)
}

// Past returns what is known of a tenant, which is zero if it was never restored or deleted.
func (e *Eras) Past(tenant string) Past {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.pasts[tenant]
}

// Deleted lists, in order, the names under which a tenant was ever deleted.
func (e *Eras) Deleted() (names []string) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for name, past := range e.pasts {
		if past.DeletedAt != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Check refuses work that began in an era before the tenant's: with NotFound if
// the tenant was deleted since, and with Conflict if it was only restored.
func (e *Eras) Check(tenant string, began int64) error {
	if began == e.current.Load() {
		return nil
	}
	// Work from a node whose clock is ahead must still be older than the next era here.
	raise(&e.current, began)
	switch past := e.Past(tenant); {
	case past.DeletedIn > began:
		return app.Errorf(app.NotFound, "tenant %s was deleted after this work began", tenant)
	case past.Era > began:
		return app.Errorf(app.Conflict, "tenant %s was restored after this work began; read its state again", tenant)
	}
	return nil
}

// CheckSend refuses a send whose tenant was deleted while it waited, so that it
// does not reach a later one of that name. A tenant that is restored gets its sends.
func (e *Eras) CheckSend(tenant string, lastDelete int64) error {
	if past := e.Past(tenant); past.DeletedIn > lastDelete && past.Era == past.DeletedIn {
		return app.Errorf(app.NotFound, "tenant %s was deleted after this was sent", tenant)
	}
	return nil
}
