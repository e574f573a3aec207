package node

import (
	"errors"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// Backup writes a tenant to a new file, as it is between two turns.
func (n *Node) Backup(tenant, path string) (err error) {
	// A busy node may close the file again at once.
	for range 8 {
		if err = n.Shards.Do(tenant, shard.Reader, func(*shard.Shard) error { return nil }); err == nil {
			err = n.Shards.Copy(tenant, path, func(*store.Store) {})
		}
		if !errors.Is(err, shard.ErrFileClosed) {
			break
		}
	}
	if err != nil {
		return err
	}
	return store.Seal(path, tenant)
}

// Restore makes the backup at path, which is in a Scratch folder, a tenant. One that exists is replaced only if that is asked.
func (n *Node) Restore(tenant, path string, replace bool) error {
	if err := store.Check(path); err != nil {
		return app.Errorf(app.Invalid, "that is no sound backup of a tenant: %v", err)
	}
	if err := store.Unseal(path, tenant); errors.Is(err, store.ErrForeignWork) {
		return app.Errorf(app.Conflict, "%v; restore it under its own name", err)
	} else if err != nil {
		return err
	}
	if err := sqlitewriter.Sync(path); err != nil {
		return err
	}
	err := n.replace(tenant, path, func(exists bool) error {
		if exists && !replace {
			return app.Errorf(app.Conflict, "tenant %s exists; pass --replace to lose what it has now", tenant)
		}
		// Its tasks must be found also after a crash right now.
		return n.Index.Awake(tenant)
	})
	if err == nil && n.Wake(tenant) != nil {
		n.Index.Abandoned(tenant)
	}
	return err
}

// Delete removes a tenant with all its data. Repeating it finishes one that broke off.
func (n *Node) Delete(tenant string) error {
	err := n.replace(tenant, "", func(exists bool) error {
		if !exists && !n.Config.Keeper.Deleted(tenant) {
			return app.Errorf(app.NotFound, "no tenant %q", tenant)
		}
		return nil
	})
	if err == nil {
		n.Index.NoteLetters(tenant, 0)
		n.Index.Abandoned(tenant)
	}
	return err
}

func (n *Node) replace(tenant, path string, check func(exists bool) error) error {
	var refusal error
	err := n.Shards.Replace(tenant, path, func(exists bool) error {
		refusal = check(exists)
		return refusal
	})
	// Also a replacement that failed may have taken effect.
	if refusal == nil {
		n.Forget(tenant)
	}
	return err
}

// Forget drops what the node has in memory of a tenant that was restored or deleted.
func (n *Node) Forget(tenant string) {
	n.EndFeeds(func(each string) bool { return each == tenant })
	n.host.Forget(tenant)
}
