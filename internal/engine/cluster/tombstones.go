package cluster

import (
	"context"
	"encoding/json/v2"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/shard"
)

const (
	// tombstonePrefix starts the keys of the settings that hold a shard.Tombstone.
	tombstonePrefix = "tombstone."
	// tombstonesKey is set once every deleted tenant has a tombstone.
	tombstonesKey = "tombstones"
)

// tombstones stores what outlasts a restore or a delete of a tenant, and tells the node of other nodes' changes.
type tombstones struct {
	*env
	settings *bucket
	logs     *logs
	learn    func(shard.Past)
}

// Tombstone implements shard.Journal.
func (t *tombstones) Tombstone(tenant string) (shard.Tombstone, error) {
	tombstone := shard.Tombstone{Tenant: tenant}
	err := t.retry("give the tenant's tombstone", func(ctx context.Context) error {
		entry, err := t.settings.Get(ctx, tombstonePrefix+tenant)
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
func (t *tombstones) SetTombstone(tombstone shard.Tombstone) error {
	text, err := json.Marshal(tombstone)
	if err != nil {
		return err
	}
	return t.retry("store the tenant's tombstone", func(ctx context.Context) error {
		_, err := t.settings.Put(ctx, tombstonePrefix+tombstone.Tenant, text)
		return err
	})
}

func (t *tombstones) add(added shard.Tombstone) error {
	kept, err := t.Tombstone(added.Tenant)
	if err != nil {
		return err
	}
	return t.SetTombstone(kept.Join(added))
}

// learnEra reads one tenant's tombstone now, without waiting for the watcher in follow.
func (t *tombstones) learnEra(tenant string) error {
	tombstone, err := t.Tombstone(tenant)
	t.learn(tombstone.Past)
	return err
}

// follow returns when the node knows of all restores and deletes so far, and keeps it informed.
func (t *tombstones) follow() error {
	if err := t.complete(); err != nil {
		return err
	}
	watcher, err := t.settings.Watch(t.ctx, tombstonePrefix+"*")
	if err != nil {
		return unavailable("give the tombstones", err)
	}
	if !t.learnFrom(watcher) {
		return unavailable("give the tombstones", errors.New("the list broke off"))
	}
	t.running.Go(func() {
		for ; t.ctx.Err() == nil; pause(t.ctx, retryPause) {
			for err == nil && t.learnFrom(watcher) {
				continue
			}
			watcher, err = t.settings.Watch(t.ctx, tombstonePrefix+"*")
		}
	})
	return nil
}

// learnFrom returns true at the end of the entries that were there when the watcher began, and false if it has ended.
func (t *tombstones) learnFrom(watcher jetstream.KeyWatcher) bool {
	for entry := range watcher.Updates() {
		if entry == nil {
			return true
		}
		var past shard.Past
		if json.Unmarshal(entry.Value(), &past) == nil {
			t.learn(past)
		}
	}
	return false
}

// complete gives a tombstone to each tenant that was deleted in format 1, which marked a delete only in the log.
func (t *tombstones) complete() error {
	if _, err := t.settings.Get(t.ctx, tombstonesKey); !errors.Is(err, jetstream.ErrKeyNotFound) {
		return unavailable("give the settings", err)
	}
	names, err := t.logs.tenantNames(t.ctx)
	if err != nil {
		return err
	}
	err = eachTenant(names, func(name string) error {
		message, err := t.logs.streams[t.logs.streamOf(name)].GetLastMsgForSubject(t.ctx, t.logs.subject(name))
		if err != nil {
			return unavailable("give the log", err)
		}
		if last, _ := parseRecord(message.Header.Get(recordHeader)); !last.Deleted {
			return nil
		}
		return t.add(shard.Tombstone{Tenant: name, DeletedAt: message.Time.UnixMicro()})
	})
	if err != nil {
		return err
	}
	_, err = t.settings.PutString(t.ctx, tombstonesKey, "complete")
	return unavailable("store the settings", err)
}
