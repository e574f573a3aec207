package shard

import (
	"sync"

	"github.com/actord/actord/internal/storage/store"
)

// Present is a tenant that is about to be restored or deleted.
type Present struct {
	Exists    bool
	Tombstone Tombstone
	// Summary reads the whole file, once. It is incomplete if the file is damaged or missing.
	Summary func() store.Summary
}

// Guard may refuse a restore or a delete.
type Guard struct {
	// Allowed is asked before Check, and again by a Journal that others share.
	Allowed func() error
	// Check runs last while the tenant is closed.
	Check func(Present) error
}

// Restore makes the backup at path all of a tenant, in a new era. birth is the backup's.
func (all *Shards) Restore(tenant, path string, birth int64, guard Guard) error {
	return all.replace(tenant, guard, func(present Present) error {
		tombstone := present.Tombstone
		if tombstone.DeletedAt != 0 && present.Exists {
			// The backup may be of an earlier tenant of this name, whose data the present one's tokens must not reach.
			if other := present.Summary().Birth; other != 0 && other != birth {
				tombstone = all.ended(present)
			}
		}
		tombstone.Era = all.Eras.next()
		if err := store.Stamp(path, store.Place{}, store.Owner(tenant), store.Mark{Name: store.EraMark, Value: tombstone.Era}); err != nil {
			return err
		}
		return all.swap(tombstone, path, guard)
	})
}

// Delete removes all of a tenant but its tombstone.
func (all *Shards) Delete(tenant string, guard Guard) error {
	return all.replace(tenant, guard, func(present Present) error {
		if unpublish := all.config.Unpublish; unpublish != nil {
			if err := unpublish(tenant); err != nil {
				return err
			}
		}
		if !present.Exists {
			return all.swap(present.Tombstone, "", guard)
		}
		return all.swap(all.ended(present), "", guard)
	})
}

func (all *Shards) ended(present Present) Tombstone {
	era := all.Eras.next()
	return Tombstone{Past{present.Tombstone.Tenant, era, era, all.config.Clock.Now()}, present.Summary().Abridged()}
}

// swap stores the tombstone first, so that a crash cannot leave a deleted tenant's tokens valid.
func (all *Shards) swap(tombstone Tombstone, path string, guard Guard) error {
	if err := all.keep(tombstone); err != nil {
		return err
	}
	all.damaged.Delete(tombstone.Tenant)
	all.copies.end(func(tenant string) bool { return tenant == tombstone.Tenant })
	return all.config.Journal.Replace(tombstone.Tenant, path, guard.Allowed)
}

// replace checks twice: a refusal must not disturb the tenant, and a check before the eviction could be out of date.
func (all *Shards) replace(tenant string, guard Guard, then func(Present) error) error {
	look := func(summarize func(tenant string) store.Summary) (present Present, err error) {
		if err := guard.Allowed(); err != nil {
			return present, err
		}
		if present.Exists, err = all.Exists(tenant); err != nil {
			return present, err
		}
		if present.Tombstone, err = all.config.Journal.Tombstone(tenant); err != nil {
			return present, err
		}
		present.Summary = sync.OnceValue(func() store.Summary { return summarize(tenant) })
		return present, guard.Check(present)
	}
	if _, err := look(all.summarizeLive); err != nil {
		return err
	}
	return all.Evict(tenant, func() error {
		present, err := look(all.summarizeClosed)
		if err != nil {
			return err
		}
		return then(present)
	})
}

func (all *Shards) summarizeLive(tenant string) (summary store.Summary) {
	c, err := all.Copy(tenant, func(*Shard) {})
	if err == nil {
		defer c.Close()
		_ = c.use(func(image *store.Image) error {
			summary = image.Summary()
			return nil
		})
	}
	return summary
}

func (all *Shards) summarizeClosed(tenant string) store.Summary {
	db, err := all.config.Journal.Open(tenant)
	if err != nil {
		return store.Summary{}
	}
	defer func() { all.config.Journal.Closed(tenant, db, db.Close()) }()
	return db.Summary()
}
