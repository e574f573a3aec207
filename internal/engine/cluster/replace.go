package cluster

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// Replace implements shard.Journal.
func (c *Cluster) Replace(tenant, path string) (err error) {
	fresh := record{Tag: newTag(), Gone: true}
	if path != "" {
		if fresh, err = c.seed(tenant, path); err != nil {
			return err
		}
	}
	t := c.lock(tenant)
	err = t.take(func(r *record) {
		fresh.sequence, fresh.Base = r.sequence, r.sequence
		*r = fresh
	})
	first := t.last.sequence
	if t.unlock(); err != nil {
		return err
	}
	if path == "" {
		_ = c.wakes.Purge(c.ctx, tenant, jetstream.PurgeTTL(time.Hour)) // an entry too many does no harm
	}
	_, _ = askAll[none](c.ctx, c, forgetPath, tenant)
	return errors.Join(c.forget(tenant), c.trim(tenant, first), c.sweepObjects(tenant, fresh.Snapshot))
}

// forget removes this node's copies of a tenant, unless it is in use.
func (c *Cluster) forget(tenant string) error {
	t := c.lock(tenant)
	defer t.unlock()
	if t.open {
		return nil
	}
	return errors.Join(sqlitewriter.Remove(c.Path(tenant)), os.RemoveAll(c.asideFolder(tenant)))
}

// dropDeleted keeps removing the copies of tenants that were deleted while the node was away or cut off.
func (c *Cluster) dropDeleted() {
	for {
		names, _ := c.Names()
		aside, _ := os.ReadDir(c.asideFolder(""))
		for _, entry := range aside {
			names = append(names, entry.Name())
		}
		for i := 0; i < len(names) && c.ctx.Err() == nil; i++ {
			if last, err := c.read(names[i], 0); err == nil && last.Gone {
				_ = c.forget(names[i])
			} else if err == nil && last.Base > 0 && !c.Owns(names[i]) {
				c.dropOutdated(names[i], last.Base)
			}
		}
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

// dropOutdated removes a copy that the log no longer continues, such as one of an earlier tenant of that name.
func (c *Cluster) dropOutdated(tenant string, base uint64) {
	t := c.lock(tenant)
	defer t.unlock()
	if place, err := store.ReadPlace(c.Path(tenant)); !t.open && err == nil && uint64(place.Sequence) < base {
		_ = sqlitewriter.Remove(c.Path(tenant))
	}
}

// Unpublish removes what the streams of events and of commands have of a tenant.
func (l *Link) Unpublish(tenant string) (err error) {
	if err := l.reachable(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	defer cancel()
	for name, subject := range map[string]string{
		eventsStream: eventsSubject + tenant + ".>", commandsStream: commandsSubject + tenant, refusedStream: refusedSubject + tenant,
	} {
		stream, failure := l.js.Stream(ctx, name)
		if failure == nil {
			failure = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if !errors.Is(failure, jetstream.ErrStreamNotFound) {
			err = cmp.Or(err, failed("purge "+name, failure))
		}
	}
	return err
}
