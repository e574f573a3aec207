package cluster

import (
	"errors"
	"os"
	"time"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// Replace implements shard.Journal.
func (j *journal) Replace(tenant, path string, allowed func() error) error {
	t := j.ownerships.lock(tenant)
	err := j.restartLog(t, path, allowed)
	first := t.last
	if t.unlock(); err != nil {
		return err
	}
	if path == "" {
		j.wakes.drop(tenant)
	}
	_, _ = callPeers[none](j.ctx, j.peers, forgetPath, tenant)
	return errors.Join(j.removeFiles(tenant), j.logs.trim(tenant, first.sequence), j.snapshots.sweep(tenant, first.Snapshot))
}

// restartLog appends a record that needs none before it: one that names the file at path as its snapshot or, without a path, a deletion.
func (j *journal) restartLog(t *ownership, path string, allowed func() error) error {
	err := j.acquire(t, func(r *record) error {
		r.Deleted = !r.exists()
		// By now the node has the app under which the log was last written.
		return allowed()
	})
	first := record{Tag: newTag(), Deleted: true}
	if err == nil && path != "" {
		first, err = j.snapshots.startLog(t.tenant, path)
	}
	if err != nil {
		return err
	}
	return t.extend(func(r *record) {
		first.sequence, first.Base = r.sequence, r.sequence
		*r = first
	})
}

// removeFiles removes this node's copies of a tenant, also those that were set aside, unless the tenant is open.
func (j *journal) removeFiles(tenant string) error {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	if t.open {
		return nil
	}
	return errors.Join(sqlitewriter.Remove(j.files.Path(tenant)), os.RemoveAll(j.files.setAsideFolder(tenant)))
}

// removeStaleFiles runs until the cluster closes. It removes the copies of
// tenants that were deleted or restored while this node was down or cut off.
func (j *journal) removeStaleFiles() {
	for {
		names, _ := j.files.Names()
		aside, _ := os.ReadDir(j.files.setAsideFolder(""))
		for _, entry := range aside {
			names = append(names, entry.Name())
		}
		for i := 0; i < len(names) && j.ctx.Err() == nil; i++ {
			if last, err := j.logs.read(names[i], 0); err == nil && last.Deleted {
				_ = j.removeFiles(names[i])
			} else if err == nil && last.Base > 0 && !j.peers.Owns(names[i]) {
				j.removeIfOutdated(names[i], last.Base)
			}
		}
		select {
		case <-j.ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

// removeIfOutdated removes a copy from before the sequence base, where the log now starts. It may be of an earlier tenant of that name.
func (j *journal) removeIfOutdated(tenant string, base uint64) {
	t := j.ownerships.lock(tenant)
	defer t.unlock()
	if place, err := store.ReadPlace(j.files.Path(tenant)); !t.open && err == nil && uint64(place.Sequence) < base {
		_ = sqlitewriter.Remove(j.files.Path(tenant))
	}
}
