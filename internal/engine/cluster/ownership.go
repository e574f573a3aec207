package cluster

import (
	"strings"
	"sync"
	"time"

	"github.com/actord/actord/shard"
)

// ownership is what this node knows of one tenant's log. Its lock also guards the tenant's file against being replaced or removed.
type ownership struct {
	all    *ownerships
	tenant string
	// users counts references, under all.mu.
	users int

	mu sync.Mutex
	// last is the log's last record, if owned is set.
	last record
	// owned means that this node made the last append, as far as it knows. open means that a shard has the file open.
	owned, open bool
	// nextSnapshot is the earliest time to begin a snapshot. It is far off while one is being made.
	nextSnapshot time.Time
	// sweepNeeded means that an earlier owner may have died while it uploaded a snapshot, and left objects behind.
	sweepNeeded bool
}

// ownerships holds an ownership for each tenant that is open, locked or being snapshotted.
type ownerships struct {
	logs *logs

	mu       sync.Mutex
	byTenant map[string]*ownership
}

// lock returns a tenant's ownership, locked.
func (all *ownerships) lock(tenant string) *ownership {
	all.mu.Lock()
	t := all.byTenant[tenant]
	if t == nil {
		t = &ownership{all: all, tenant: strings.Clone(tenant)}
		all.byTenant[t.tenant] = t
	}
	t.users++
	all.mu.Unlock()
	t.mu.Lock()
	return t
}

func (all *ownerships) has(tenant string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byTenant[tenant] != nil
}

func (t *ownership) unlock() {
	t.mu.Unlock()
	t.use(-1)
}

// use adds to the count of references. The ownership is dropped with the last.
func (t *ownership) use(n int) {
	t.all.mu.Lock()
	defer t.all.mu.Unlock()
	if t.users += n; t.users == 0 {
		delete(t.all.byTenant, t.tenant)
	}
}

// extend appends the next record. A failed append may have been stored all the same, so the tenant must then be acquired again.
func (t *ownership) extend(change func(*record)) error {
	if !t.owned {
		return shard.ErrMoved
	}
	next := t.last.next()
	change(&next)
	err := t.all.logs.append(t.tenant, &next)
	if t.owned = err == nil; t.owned {
		t.last = next
	}
	return err
}
