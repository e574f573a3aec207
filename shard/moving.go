package shard

import (
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/sqlitewriter"
)

// ErrMoved is the outcome of jobs whose tenant was taken from this node before they were known to commit.
var ErrMoved = app.Errorf(app.Moved, "the tenant has moved, so the outcome is unknown; repeat the request with the same key")

// Evict closes a tenant's file, and fails the jobs of that turn with ErrMoved.
// Then it runs then on the actor, so that nothing opens the file meanwhile.
func (all *Shards) Evict(tenant string, then func() error) error {
	done := make(chan error, 1)
	err := all.submit(tenant, Engine, control(func(s *Shard) {
		s.failure = ErrMoved
		s.evictions = append(s.evictions, eviction{then, done})
	}))
	if err != nil {
		return err
	}
	return <-done
}

type eviction struct {
	then func() error
	done chan error
}

// Copy writes a tenant's open file to path while commands go on. see is shown
// the store as it is copied.
func (all *Shards) Copy(tenant, path string, see func(*store.Store)) error {
	var source *sqlitewriter.Reader
	var copies *sync.WaitGroup
	err := all.Apart(tenant, func(s *Shard) error {
		see(s.store)
		source, copies = sqlitewriter.OpenReader(all.Path(tenant)), &s.copies
		source.Freeze()
		copies.Add(1)
		return nil
	})
	if source == nil {
		return err
	}
	defer copies.Done()
	defer source.Close()
	if err != nil {
		return err
	}
	return source.CopyTo(path)
}

// Replace has the Keeper replace a tenant, between two of its turns. check may refuse, given whether the tenant exists.
func (all *Shards) Replace(tenant, path string, check func(exists bool) error) error {
	// A refusal must not disturb the tenant, and a check before the eviction could be out of date.
	allowed := func() error {
		exists, err := all.Exists(tenant)
		if err != nil {
			return err
		}
		return check(exists)
	}
	if err := allowed(); err != nil {
		return err
	}
	return all.Evict(tenant, func() error {
		if err := allowed(); err != nil {
			return err
		}
		all.damaged.Delete(tenant)
		return all.config.Keeper.Replace(tenant, path)
	})
}
