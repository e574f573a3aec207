package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// journal is the shard.Journal of a cluster: it acquires tenants from their earlier owners, and appends their commits to their logs.
type journal struct {
	*env
	*tombstones
	peers      *peers
	ownerships *ownerships
	logs       *logs
	files      *localFiles
	snapshots  *snapshots
	app        *sharedApp
	wakes      *wakeIndex
}

// Exists implements shard.Journal.
func (j *journal) Exists(tenant string) (bool, error) {
	if !j.peers.Owns(tenant) {
		return false, shard.ErrMoved
	}
	if j.ownerships.has(tenant) {
		t := j.ownerships.lock(tenant)
		defer t.unlock()
		if t.open {
			return true, nil
		}
	}
	last, err := j.logs.read(tenant, 0)
	if err == nil && !last.exists() {
		err = j.logs.confirm(tenant, last.sequence)
	}
	return last.exists(), err
}

// Open implements shard.Journal.
func (j *journal) Open(tenant string) (*store.Store, error) {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	err := j.acquire(t, func(r *record) error {
		if r.Deleted {
			*r = record{Tag: r.Tag, Base: r.sequence, sequence: r.sequence}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	db, err := j.files.catchUp(tenant, &t.last)
	// A log with a Base and no snapshot follows a delete, so the new tenant of this name must not start in the first era.
	if err == nil && t.last.Snapshot == "" && t.last.Base > 0 && db.Era() == 0 {
		newEra := &store.Batch{Marks: []store.Mark{{Name: store.EraMark, Value: int64(t.last.Base)}}}
		if err = db.Replay([]*store.Batch{newEra}, db.Place()); err != nil {
			db.Abandon()
			return nil, err
		}
	}
	if t.open = err == nil; t.open {
		t.use(1)
	}
	return db, err
}

// acquire makes this node the tenant's owner by appending a record, which fences all earlier owners. change may alter the record first.
func (j *journal) acquire(t *ownership, change func(*record) error) error {
	t.owned = false
	for asked, tries := false, 0; tries < 32 && j.peers.Owns(t.tenant); tries++ {
		last, err := j.logs.read(t.tenant, 0)
		if err != nil {
			return err
		}
		if foreign := last.Owner != j.id; foreign && !asked && j.peers.view.Load().has(last.Owner) {
			// Ask a live owner to hand over first. Fencing it unasked would fail its requests, and use up retries of its running attempts.
			ctx, cancel := context.WithTimeout(j.ctx, time.Second)
			_, _ = callPeer[none](ctx, j.peers.tunnels.to(last.Owner), handOverPath, t.tenant)
			cancel()
			asked = true
			continue
		} else if foreign && last.ReplayCost >= j.snapshots.threshold(&last) {
			t.sweepNeeded = true
		}
		if err := j.app.awaitRevision(j.ctx, last.Revision); err != nil {
			return err
		}
		t.last = last.next()
		if err := change(&t.last); err != nil {
			return err
		}
		if err := j.logs.append(t.tenant, &t.last); !errors.Is(err, shard.ErrMoved) {
			t.owned = err == nil
			return err
		}
	}
	return shard.ErrMoved
}

// Append implements shard.Journal.
func (j *journal) Append(tenant string, db *store.Store, commit store.Commit) (_ store.Place, err error) {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	body := []byte(commit)
	for part := 0; err == nil && len(body) > 0; part++ {
		err = t.extend(func(r *record) {
			size := min(len(body), partBytes, int(j.nc.MaxPayload())*3/4)
			r.body, body = body[:size], body[size:]
			if r.Part, r.More = part, len(body) > 0; !r.More {
				r.Position, r.Bytes = db.Position(), db.Bytes()
			}
		})
	}
	if err == nil {
		j.snapshots.startIfDue(t)
	}
	return t.last.place(), err
}

// Confirm implements shard.Journal.
func (j *journal) Confirm(tenant string) error {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	if !t.owned {
		return shard.ErrMoved
	}
	// Each Open appends a record, so the log of a tenant that is only read needs trimming too.
	defer j.snapshots.startIfDue(t)
	return j.logs.confirm(tenant, t.last.sequence)
}

// Closed implements shard.Journal.
func (j *journal) Closed(tenant string, _ *store.Store, _ error) {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	t.open = false
	t.use(-1)
}

// Discard implements shard.Journal.
func (j *journal) Discard(tenant string, cause error) bool {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	return !files.Exists(j.files.Path(tenant)) || j.files.setAside(tenant, cause) == nil
}

// prefetch brings a tenant's file up to date without acquiring the tenant.
func (j *journal) prefetch(tenant string) error {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	last, err := j.logs.read(tenant, 0)
	if err != nil || t.open || !last.exists() {
		return err
	}
	db, err := j.files.catchUp(tenant, &last)
	if err != nil {
		return err
	}
	return db.Close()
}
