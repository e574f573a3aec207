package node

import (
	"fmt"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/wasmhost"
)

// Backups copies, restores and deletes one tenant at a time.
type Backups struct {
	config *Config
	folder *Folder
	shards *shard.Shards
	index  Index
	feeds  *Feeds
	host   *wasmhost.Host
	wake   func(tenant string) error
	// serving fails while all tenants are being restored, and removeUploads removes a tenant's copies that wait for that.
	serving       func() error
	removeUploads func(tenant string) error
}

// Backup returns a tenant as it is between two turns, unless its file is damaged. The caller must close it.
func (b *Backups) Backup(tenant string) (*shard.Copy, error) {
	// A file of format 1 does not name its tenant, so add that for a restore to check. A full disk must not stop the backup.
	err := b.shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		if owner := store.Owner(tenant); s.Store().Mark(owner.Name) != owner.Value {
			s.Append(&store.Batch{Marks: []store.Mark{owner}})
		}
		return nil
	})
	if err != nil && app.CodeOf(err) != app.StorageFull {
		return nil, err
	}
	return b.shards.SoundCopy(tenant, func(*shard.Shard) {})
}

// Restore makes the backup at path, which is in a Scratch folder, a tenant.
func (b *Backups) Restore(tenant, path string, options client.RestoreOptions) error {
	return b.restoreTenant(tenant, path, options, b.serving)
}

func (b *Backups) restoreTenant(tenant, path string, options client.RestoreOptions, allowed func() error) error {
	backup, err := checkBackup(path, tenant, options.Rename)
	if err != nil {
		return err
	}
	era := b.shards.Eras.Past(tenant).Era
	err = b.shards.Restore(tenant, path, backup.Birth, shard.Guard{Allowed: allowed, Check: func(present shard.Present) error {
		if present.Exists && !options.Replace {
			return app.Errorf(app.Conflict, "tenant %s exists; pass --replace to lose what it has now", tenant)
		}
		if !options.Alone {
			if err := checkContacts(tenant, present, backup); err != nil {
				return err
			}
		}
		b.forgetGuests(tenant)
		// The backup may have tasks, so the tenant must be woken even if the node crashes now.
		return b.index.Awake(tenant)
	}})
	// Even a restore that failed may have taken effect, or interrupted the tenant's work.
	if b.shards.Eras.Past(tenant).Era != era {
		b.Forget(tenant)
	}
	if b.wake(tenant) != nil {
		b.index.Abandoned(tenant)
	}
	return err
}

// checkBackup refuses a file that is no sound backup, or that may not become tenant.
func checkBackup(path, tenant string, rename bool) (store.Summary, error) {
	if err := store.Check(path); err != nil {
		return store.Summary{}, app.Errorf(app.Invalid, "that is no sound backup of a tenant: %v", err)
	}
	backup, err := store.OpenImage(path)
	if err != nil {
		return store.Summary{}, err
	}
	defer backup.Close()
	switch {
	case backup.IsOf(tenant):
	case backup.HasWork():
		err = app.Errorf(app.Conflict, "the backup is of another tenant and has timers, reactions or dead letters, "+
			"which would run again under new keys; restore it under its own name")
	case !rename:
		err = app.Errorf(app.Conflict, "the backup is of another tenant than %s; pass --rename if %[1]s is to get that tenant's data", tenant)
	}
	return backup.Summary(), err
}

// checkContacts refuses a restore if the tenant has exchanged calls or sends
// with others since the backup, since only its side of them would be undone.
func checkContacts(tenant string, present shard.Present, backup store.Summary) error {
	var latest store.Summary
	var others []string
	if present.Exists {
		latest = present.Summary()
		others = latest.Differences(backup)
	}
	if last := present.Tombstone.Last; len(others) == 0 && present.Tombstone.DeletedAt != 0 && (!present.Exists || last.Birth == backup.Birth && latest.Birth != backup.Birth) {
		latest, others = last, last.Differences(backup)
	}
	if len(others) == 0 {
		return nil
	}
	const shown = 100
	list, has := strings.Join(others[:min(len(others), shown)], ", "), "has"
	if len(others) > shown {
		list += fmt.Sprintf(" and %d more", len(others)-shown)
	}
	if !latest.Complete {
		has = "can no longer be read whole, and may have"
	}
	return app.Errorf(app.Conflict, "tenant %s %s exchanged calls or sends with %s since the backup. Their side would stay, which can "+
		"make or lose money; restore all tenants with `actord restore`, or pass --alone to accept that", tenant, has, list)
}

// Delete removes a tenant with all its data. Repeating it finishes one that broke off.
func (b *Backups) Delete(tenant string) error {
	if err := b.removeUploads(tenant); err != nil {
		return err
	}
	if err := b.deleteTenant(tenant, b.serving); err != nil {
		return err
	}
	if err := b.folder.Flush(); err != nil {
		return app.Errorf(app.Unavailable, "the tenant is deleted, but its last commits are still in the journal; delete it again: %v", err)
	}
	return nil
}

func (b *Backups) deleteTenant(tenant string, allowed func() error) error {
	era := b.shards.Eras.Past(tenant).Era
	err := b.shards.Delete(tenant, shard.Guard{Allowed: allowed, Check: func(present shard.Present) error {
		if !present.Exists && present.Tombstone.DeletedAt == 0 {
			return app.Errorf(app.NotFound, "no tenant %q", tenant)
		}
		b.forgetGuests(tenant)
		return nil
	}})
	if b.shards.Eras.Past(tenant).Era != era {
		b.Forget(tenant)
	}
	if err == nil {
		b.index.NoteLetters(tenant, 0)
		b.index.Abandoned(tenant)
	}
	return err
}

// forgetGuests drops the guest instances that have served a tenant. A restore or a delete calls it while
// the tenant is still closed, since by the time of Forget a waiting command may have run on one of them.
func (b *Backups) forgetGuests(tenant string) { b.host.Forget(tenant) }

// Forget drops what the node has in memory of a tenant that was restored or deleted.
func (b *Backups) Forget(tenant string) {
	b.feeds.End(func(each string) bool { return each == tenant })
	b.forgetGuests(tenant)
}
