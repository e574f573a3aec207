package node

import (
	"encoding/json/v2"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/shard"
)

// deletedPage is short, since one entry can take some hundred kilobytes.
const deletedPage = 64

// Deleted lists some of the names after one that have had a tenant deleted.
func (b *Backups) Deleted(after string, limit int64) (page []client.Deleted, _ error) {
	names := slices.DeleteFunc(b.shards.Eras.Deleted(), func(name string) bool { return name <= after })
	for _, name := range names[:min(len(names), int(limit), deletedPage)] {
		tombstone, err := b.folder.journal.Tombstone(name)
		if err != nil {
			return nil, err
		}
		summary, err := json.Marshal(tombstone.Last)
		if err != nil {
			return nil, err
		}
		page = append(page, client.Deleted{Name: name, Time: client.Time(tombstone.DeletedAt), Summary: summary})
	}
	return page, nil
}

// AddDeleted takes an entry of another server's list of deleted tenants.
func (b *Backups) AddDeleted(deleted client.Deleted) error {
	tombstone, err := tombstoneOf(deleted)
	if err != nil {
		return err
	}
	tombstone.DeletedAt = min(tombstone.DeletedAt, b.config.Clock.Now())
	return b.shards.AddTombstone(tombstone)
}

func tombstoneOf(deleted client.Deleted) (shard.Tombstone, error) {
	tombstone := shard.Tombstone{Tenant: deleted.Name, DeletedAt: deleted.Time.UnixMicro()}
	if !deleted.Time.After(time.Unix(0, 0)) {
		return tombstone, app.Errorf(app.Invalid, "time: must be when the tenant was deleted")
	}
	if len(deleted.Summary) > 0 {
		if err := json.Unmarshal(deleted.Summary, &tombstone.Last); err != nil {
			return tombstone, app.Errorf(app.Invalid, "summary: %v", err)
		}
	}
	return tombstone, nil
}
