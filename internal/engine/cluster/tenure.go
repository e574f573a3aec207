package cluster

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// tenure is this node's hold on one tenant's log and file.
type tenure struct {
	*Cluster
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

type tenures struct {
	mu       sync.Mutex
	byTenant map[string]*tenure
}

// lock returns a tenant's tenure, locked.
func (c *Cluster) lock(tenant string) *tenure {
	c.tenures.mu.Lock()
	t := c.tenures.byTenant[tenant]
	if t == nil {
		t = &tenure{Cluster: c, tenant: strings.Clone(tenant)}
		c.tenures.byTenant[t.tenant] = t
	}
	t.users++
	c.tenures.mu.Unlock()
	t.mu.Lock()
	return t
}

func (t *tenure) unlock() {
	t.mu.Unlock()
	t.use(-1)
}

// use counts those who need the tenure to stay.
func (t *tenure) use(n int) {
	t.tenures.mu.Lock()
	defer t.tenures.mu.Unlock()
	if t.users += n; t.users == 0 {
		delete(t.tenures.byTenant, t.tenant)
	}
}

// Exists implements shard.Journal.
func (c *Cluster) Exists(tenant string) (bool, error) {
	if !c.Owns(tenant) {
		return false, shard.ErrMoved
	}
	c.tenures.mu.Lock()
	known := c.tenures.byTenant[tenant] != nil
	c.tenures.mu.Unlock()
	if known {
		t := c.lock(tenant)
		defer t.unlock()
		if t.open {
			return true, nil
		}
	}
	last, err := c.read(tenant, 0)
	if err == nil && !last.exists() {
		err = c.confirm(tenant, last.sequence)
	}
	return last.exists(), err
}

// Open implements shard.Journal.
func (c *Cluster) Open(tenant string) (*store.Store, error) {
	t := c.lock(tenant)
	defer t.unlock()
	err := t.take(func(r *record) {
		if r.Gone {
			*r = record{Tag: r.Tag, Base: r.sequence, sequence: r.sequence}
		}
	})
	if err != nil {
		return nil, err
	}
	db, err := t.bringUp(&t.last)
	// Only a delete leaves a log that starts late and has no snapshot.
	if err == nil && t.last.Snapshot == "" && t.last.Base > 0 && db.Era() == 0 {
		reborn := &store.Batch{Marks: []store.Mark{{Name: store.EraMark, Value: int64(t.last.Base)}}}
		if err = db.Replay([]*store.Batch{reborn}, db.Place()); err != nil {
			db.Abandon()
			return nil, err
		}
	}
	if t.open = err == nil; t.open {
		t.use(1)
	}
	return db, err
}

// take fences all earlier owners with a record, which change may alter first.
func (t *tenure) take(change func(*record)) error {
	t.held = false
	for asked, tries := false, 0; tries < 32 && t.Owns(t.tenant); tries++ {
		last, err := t.read(t.tenant, 0)
		if err != nil {
			return err
		}
		if foreign := last.Owner != t.members.id; foreign && !asked && t.members.view.Load().has(last.Owner) {
			// Fencing alone would fail its requests, and count against its attempts.
			ctx, cancel := context.WithTimeout(t.ctx, time.Second)
			_, _ = ask[none](ctx, t.tunnels.to(last.Owner), handOverPath, t.tenant)
			cancel()
			asked = true
			continue
		} else if foreign && last.Debt >= t.snapshotDebt(&last) {
			t.untidy = true
		}
		if err := t.awaitRevision(t.ctx, last.Revision); err != nil {
			return err
		}
		t.last = last.next()
		change(&t.last)
		if err := t.append(t.tenant, &t.last); !errors.Is(err, shard.ErrMoved) {
			t.held = err == nil
			return err
		}
	}
	return shard.ErrMoved
}

// extend appends the next record. After a failure nobody knows where the log ends.
func (t *tenure) extend(change func(*record)) error {
	if !t.held {
		return shard.ErrMoved
	}
	next := t.last.next()
	change(&next)
	err := t.append(t.tenant, &next)
	if t.held = err == nil; t.held {
		t.last = next
	}
	return err
}

// Append implements shard.Journal.
func (c *Cluster) Append(tenant string, db *store.Store, commit store.Commit) (_ store.Place, err error) {
	t := c.lock(tenant)
	defer t.unlock()
	body := []byte(commit)
	for part := 0; err == nil && len(body) > 0; part++ {
		err = t.extend(func(r *record) {
			size := min(len(body), partBytes, int(c.nc.MaxPayload())*3/4)
			r.body, body = body[:size], body[size:]
			if r.Part, r.More = part, len(body) > 0; !r.More {
				r.Position, r.Bytes = db.Position(), db.Bytes()
			}
		})
	}
	if err == nil {
		t.considerSnapshot()
	}
	return t.last.place(), err
}

// Confirm implements shard.Journal.
func (c *Cluster) Confirm(tenant string) error {
	t := c.lock(tenant)
	defer t.unlock()
	if !t.held {
		return shard.ErrMoved
	}
	// Each wake adds a record, also for a tenant that is only read.
	defer t.considerSnapshot()
	return c.confirm(tenant, t.last.sequence)
}

// Closed implements shard.Journal.
func (c *Cluster) Closed(tenant string, _ *store.Store, _ error) {
	t := c.lock(tenant)
	defer t.unlock()
	t.open = false
	t.use(-1)
}

// Discard implements shard.Journal.
func (c *Cluster) Discard(tenant string, cause error) bool {
	t := c.lock(tenant)
	defer t.unlock()
	return !files.Exists(c.Path(tenant)) || t.setAside(cause) == nil
}
