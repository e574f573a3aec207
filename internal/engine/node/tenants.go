package node

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// Tenants lists the tenants after a name that contain a text, without waking any.
func (n *Node) Tenants(_ context.Context, after, containing string, limit int64) ([]client.Tenant, error) {
	names, err := n.Folder.local.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || !strings.Contains(name, containing) })
	awake := n.Shards.Awake()
	var tenants []client.Tenant
	for _, name := range names[:min(int(limit), len(names))] {
		tenant := client.Tenant{Name: name, Awake: slices.Contains(awake, name)}
		for _, suffix := range []string{"", "-wal"} {
			if info, err := os.Stat(n.Folder.tenants().Path(name) + suffix); err == nil {
				tenant.Bytes += info.Size()
			}
		}
		tenants = append(tenants, tenant)
	}
	return tenants, err
}

// Rebuild starts to build a read model anew. After a crash it goes on by itself.
func (n *Node) Rebuild(tenant, model string) error {
	if err := n.Models.Rebuild(tenant, model); err != nil {
		return err
	}
	if err := n.Engine.Wake(tenant); err != nil {
		return err
	}
	// The journal covers neither the new tables nor the wake index, so both are synced here.
	err := n.Shards.Derive(tenant, func(_ *shard.Shard, db store.Derived) error { return db.Sync() })
	if err != nil && !errors.Is(err, shard.ErrFileClosed) {
		return err
	}
	return n.Folder.db.Durably(func(*sqlitewriter.Writer) {})
}

// Create makes an empty tenant, unless it exists.
func (n *Node) Create(tenant string) error {
	return n.Shards.Do(tenant, shard.Writer, func(*shard.Shard) error { return nil })
}
