package cluster

import (
	"strings"
	"sync"
	"time"

	"github.com/actord/actord/shard"
)

// tenure is this node's hold on one tenant's log and file.
type tenure struct {
	all    *tenures
	tenant string
	// users belongs to tenures.
	users int

	mu sync.Mutex
	// last is the log's last record, if held is set.
	last       record
	held, open bool
	// nextSnapshot is when one may be begun. It is far off while one is being made.
	nextSnapshot time.Time
	// untidy says that an earlier owner may have left a snapshot half made.
	untidy bool
}

// tenures holds the tenures that are in use.
type tenures struct {
	logs *logs

	mu       sync.Mutex
	byTenant map[string]*tenure
}

// lock returns a tenant's tenure, locked.
func (all *tenures) lock(tenant string) *tenure {
	all.mu.Lock()
	t := all.byTenant[tenant]
	if t == nil {
		t = &tenure{all: all, tenant: strings.Clone(tenant)}
		all.byTenant[t.tenant] = t
	}
	t.users++
	all.mu.Unlock()
	t.mu.Lock()
	return t
}

func (all *tenures) has(tenant string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byTenant[tenant] != nil
}

func (t *tenure) unlock() {
	t.mu.Unlock()
	t.use(-1)
}

// use counts those who need the tenure to stay.
func (t *tenure) use(n int) {
	t.all.mu.Lock()
	defer t.all.mu.Unlock()
	if t.users += n; t.users == 0 {
		delete(t.all.byTenant, t.tenant)
	}
}

// extend appends the next record. After a failure nobody knows where the log ends.
func (t *tenure) extend(change func(*record)) error {
	if !t.held {
		return shard.ErrMoved
	}
	next := t.last.next()
	change(&next)
	err := t.all.logs.append(t.tenant, &next)
	if t.held = err == nil; t.held {
		t.last = next
	}
	return err
}
