package cluster

import (
	"errors"
	"os"
	"time"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// Replace implements shard.Journal.
func (j *journal) Replace(tenant, path string, allowed func() error) (err error) {
	fresh := record{Tag: newTag(), Gone: true}
	if path != "" {
		if fresh, err = j.snapshots.seed(tenant, path); err != nil {
			return err
		}
	}
	t := j.tenures.lock(tenant)
	err = j.take(t, func(r *record) error {
		fresh.sequence, fresh.Base = r.sequence, r.sequence
		*r = fresh
		// By now the node has the app under which the log was last written.
		return allowed()
	})
	first := t.last.sequence
	if t.unlock(); err != nil {
		return err
	}
	if path == "" {
		j.wakes.drop(tenant)
	}
	_, _ = askAll[none](j.ctx, j.peers, forgetPath, tenant)
	return errors.Join(j.forget(tenant), j.logs.trim(tenant, first), j.snapshots.sweep(tenant, fresh.Snapshot))
}

// forget removes this node's copies of a tenant, unless it is in use.
func (j *journal) forget(tenant string) error {
	t := j.tenures.lock(tenant)
	defer t.unlock()
	if t.open {
		return nil
	}
	return errors.Join(sqlitewriter.Remove(j.files.Path(tenant)), os.RemoveAll(j.files.asideFolder(tenant)))
}

// dropDeleted keeps removing the copies of tenants that were deleted while the node was away or cut off.
func (j *journal) dropDeleted() {
	for {
		names, _ := j.files.Names()
		aside, _ := os.ReadDir(j.files.asideFolder(""))
		for _, entry := range aside {
			names = append(names, entry.Name())
		}
		for i := 0; i < len(names) && j.ctx.Err() == nil; i++ {
			if last, err := j.logs.read(names[i], 0); err == nil && last.Gone {
				_ = j.forget(names[i])
			} else if err == nil && last.Base > 0 && !j.peers.Owns(names[i]) {
				j.dropOutdated(names[i], last.Base)
			}
		}
		select {
		case <-j.ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

// dropOutdated removes a copy that the log no longer continues, such as one of an earlier tenant of that name.
func (j *journal) dropOutdated(tenant string, base uint64) {
	t := j.tenures.lock(tenant)
	defer t.unlock()
	if place, err := store.ReadPlace(j.files.Path(tenant)); !t.open && err == nil && uint64(place.Sequence) < base {
		_ = sqlitewriter.Remove(j.files.Path(tenant))
	}
}
