package node

import (
	"fmt"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Backup returns a tenant as it is between two turns, unless its file is damaged. The caller must close it.
func (n *Node) Backup(tenant string) (*shard.Copy, error) {
	// A file from format 1 does not say whose it is. On a full disk its backup goes without that.
	err := n.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		if owner := store.Owner(tenant); s.Store().Mark(owner.Name) != owner.Value {
			s.Append(&store.Batch{Marks: []store.Mark{owner}})
		}
		return nil
	})
	if err != nil && app.CodeOf(err) != app.StorageFull {
		return nil, err
	}
	return n.Shards.SoundCopy(tenant, func(*shard.Shard) {})
}

// Restore makes the backup at path, which is in a Scratch folder, a tenant.
func (n *Node) Restore(tenant, path string, options client.RestoreOptions) error {
	return restoreTenant(n, tenant, path, options, n.Restorer.Serving)
}

func restoreTenant(n *Node, tenant, path string, options client.RestoreOptions, allowed func() error) error {
	backup, err := examine(path, tenant, options.Rename)
	if err != nil {
		return err
	}
	era := n.Shards.Eras.Past(tenant).Era
	err = n.Shards.Restore(tenant, path, backup.Birth, shard.Guard{Allowed: allowed, Check: func(present shard.Present) error {
		if present.Exists && !options.Replace {
			return app.Errorf(app.Conflict, "tenant %s exists; pass --replace to lose what it has now", tenant)
		}
		if !options.Alone {
			if err := checkContacts(tenant, present, backup); err != nil {
				return err
			}
		}
		n.forgetGuests(tenant)
		// Its tasks must be found also after a crash right now.
		return n.Index.Awake(tenant)
	}})
	// Also a restore that failed may have taken effect, or interrupted the tenant's work.
	if n.Shards.Eras.Past(tenant).Era != era {
		n.Forget(tenant)
	}
	if n.Wake(tenant) != nil {
		n.Index.Abandoned(tenant)
	}
	return err
}

// examine refuses a file that is no sound backup, or that may not become tenant.
func examine(path, tenant string, rename bool) (store.Summary, error) {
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

// checkContacts refuses to turn back one side of what passed between two tenants.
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
func (n *Node) Delete(tenant string) error {
	if err := n.Restorer.Uploads.removeTenant(tenant); err != nil {
		return err
	}
	if err := deleteTenant(n, tenant, n.Restorer.Serving); err != nil {
		return err
	}
	if err := n.Flush(); err != nil {
		return app.Errorf(app.Unavailable, "the tenant is deleted, but its last commits are still in the journal; delete it again: %v", err)
	}
	return nil
}

func deleteTenant(n *Node, tenant string, allowed func() error) error {
	era := n.Shards.Eras.Past(tenant).Era
	err := n.Shards.Delete(tenant, shard.Guard{Allowed: allowed, Check: func(present shard.Present) error {
		if !present.Exists && present.Tombstone.DeletedAt == 0 {
			return app.Errorf(app.NotFound, "no tenant %q", tenant)
		}
		n.forgetGuests(tenant)
		return nil
	}})
	if n.Shards.Eras.Past(tenant).Era != era {
		n.Forget(tenant)
	}
	if err == nil {
		n.Index.NoteLetters(tenant, 0)
		n.Index.Abandoned(tenant)
	}
	return err
}

// forgetGuests is for the check of a restore or a delete, which runs last while the tenant is closed.
// Forget alone would come too late for a command that waits to be the first of the new era.
func (n *Node) forgetGuests(tenant string) { n.host.Forget(tenant) }

// Forget drops what the node has in memory of a tenant that was restored or deleted.
func (n *Node) Forget(tenant string) {
	n.EndFeeds(func(each string) bool { return each == tenant })
	n.forgetGuests(tenant)
}
