package cluster

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/shard"
)

const (
	// tombstonePrefix starts the keys of the settings that hold a shard.Tombstone.
	tombstonePrefix = "tombstone."
	// tombstonesKey is set once every deleted tenant has one. Format 1 marked those only in their logs.
	tombstonesKey = "tombstones"
)

// Tombstone implements shard.Journal.
func (c *Cluster) Tombstone(tenant string) (shard.Tombstone, error) {
	tombstone := shard.Tombstone{Tenant: tenant}
	err := c.insist("give the tenant's tombstone", func(ctx context.Context) error {
		entry, err := c.settings.Get(ctx, tombstonePrefix+tenant)
		if err == nil {
			return json.Unmarshal(entry.Value(), &tombstone)
		} else if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	return tombstone, err
}

// SetTombstone implements shard.Journal.
func (c *Cluster) SetTombstone(tombstone shard.Tombstone) error {
	text, err := json.Marshal(tombstone)
	if err != nil {
		return err
	}
	return c.insist("store the tenant's tombstone", func(ctx context.Context) error {
		_, err := c.settings.Put(ctx, tombstonePrefix+tombstone.Tenant, text)
		return err
	})
}

func (c *Cluster) addTombstone(added shard.Tombstone) error {
	kept, err := c.Tombstone(added.Tenant)
	if err != nil {
		return err
	}
	return c.SetTombstone(kept.Join(added))
}

// learnEra does at once for one tenant what followTombstones does soon.
func (c *Cluster) learnEra(tenant string) error {
	tombstone, err := c.Tombstone(tenant)
	c.node.Shards.Eras.Learn(tombstone.Past)
	return err
}

// followTombstones returns when the node knows of all restores and deletes so far, and keeps it informed.
func (c *Cluster) followTombstones() error {
	if err := c.completeTombstones(); err != nil {
		return err
	}
	watcher, err := c.settings.Watch(c.ctx, tombstonePrefix+"*")
	if err != nil {
		return failed("give the tombstones", err)
	}
	if !c.learnFrom(watcher) {
		return failed("give the tombstones", errors.New("the list broke off"))
	}
	c.running.Go(func() {
		for ; c.ctx.Err() == nil; pause(c.ctx, retryPause) {
			for err == nil && c.learnFrom(watcher) {
				continue
			}
			watcher, err = c.settings.Watch(c.ctx, tombstonePrefix+"*")
		}
	})
	return nil
}

// learnFrom returns true at the end of the entries that were there when the watcher began, and false if it has ended.
func (c *Cluster) learnFrom(watcher jetstream.KeyWatcher) bool {
	for entry := range watcher.Updates() {
		if entry == nil {
			return true
		}
		var past shard.Past
		if json.Unmarshal(entry.Value(), &past) == nil {
			c.node.Shards.Eras.Learn(past)
		}
	}
	return false
}

func (c *Cluster) completeTombstones() error {
	if _, err := c.settings.Get(c.ctx, tombstonesKey); !errors.Is(err, jetstream.ErrKeyNotFound) {
		return failed("give the settings", err)
	}
	names, err := c.tenantNames(c.ctx)
	if err != nil {
		return err
	}
	err = eachTenant(names, func(name string) error {
		message, err := c.logs[streamOf(name)].GetLastMsgForSubject(c.ctx, logSubject(name))
		if err != nil {
			return failed("give the log", err)
		}
		if last, _ := parseRecord(message.Header.Get(recordHeader)); !last.Gone {
			return nil
		}
		return c.addTombstone(shard.Tombstone{Tenant: name, DeletedAt: message.Time.UnixMicro()})
	})
	if err != nil {
		return err
	}
	_, err = c.settings.PutString(c.ctx, tombstonesKey, "complete")
	return failed("store the settings", err)
}

// bringTombstones gives the cluster those of a folder that joins it.
func (c *Cluster) bringTombstones() error {
	tombstones, err := c.Tombstones()
	for i := 0; i < len(tombstones) && err == nil; i++ {
		// Only the tokens of the folder that founded the cluster stay valid, and need its eras.
		if !bytes.Equal(c.Secrets.Admin.Secret, c.node.Secret) {
			tombstones[i] = tombstones[i].Foreign()
		}
		err = c.addTombstone(tombstones[i])
	}
	return err
}
