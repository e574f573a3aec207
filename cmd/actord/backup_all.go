package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/shard"
)

// contents is the node.BackupFile. It is written last, so that a backup which broke off is not taken for whole.
type contents struct {
	Format  int `json:"format"`
	Tenants int `json:"tenants"`
	// Missing holds the error of each tenant that could not be backed up.
	Missing map[string]string `json:"missing"`
	Deleted []client.Deleted  `json:"deleted,omitempty"`
}

const backupFormat = 1

func (c contents) lacks() (text string) {
	const shown = 10
	names := slices.Sorted(maps.Keys(c.Missing))
	for _, name := range names[:min(len(names), shown)] {
		text += fmt.Sprintf("\n  %s: %s", name, c.Missing[name])
	}
	if len(names) > shown {
		text += "\n  and more; see " + node.BackupFile + " and `actord check`"
	}
	return fmt.Sprintf("lacks %d of the tenants:%s", len(names), text)
}

type backupCommand struct {
	Dir string `arg:"" help:"A new folder."`
	remote
}

// eachAtOnce runs f for a few tenants at a time, with a progress bar.
func eachAtOnce(ctx context.Context, t *terminal, what string, names []string, f func(ctx context.Context, tenant string) error) error {
	bar := newProgressBar(t, int64(len(names))+1, what)
	defer func() { _ = bar.Finish() }()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := f(ctx, names[i]); err != nil {
				return fmt.Errorf("tenant %s: %w", names[i], err)
			}
			return bar.Add(1)
		})
	}
	return cmp.Or(group.Wait(), t.ctx.Err())
}

func (c *backupCommand) Run(t *terminal) error {
	server, folder := c.client(), node.TenantsFolder(c.Dir)
	if err := checkLocal(c.Dir); err != nil {
		return err
	}
	switch entries, err := os.ReadDir(c.Dir); {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty; give a new folder", c.Dir)
	case node.Uses(string(folder)) || err != nil && node.Uses(filepath.Clean(c.Dir)):
		return fmt.Errorf("%s is in the part of a data folder that the server uses; write the backup elsewhere", c.Dir)
	}
	// Nothing is written for a server that cannot be reached.
	modules, err := server.Modules(t.ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(string(folder), 0o700), os.Mkdir(filepath.Join(c.Dir, "modules"), 0o700)); err != nil {
		return err
	}
	var written contents
	err = server.Holding(t.ctx, func(ctx context.Context) (err error) {
		written, err = saveTenants(ctx, t, server, folder)
		return err
	})
	// Modules come last, since code reads older events but not newer ones.
	if err == nil {
		modules, err = server.Modules(t.ctx)
	}
	for i := 0; i < len(modules) && err == nil; i++ {
		name := modules[i].Name
		err = save(filepath.Join(c.Dir, "modules", name+".wasm"), func(to *os.File) error { return server.ModuleFile(t.ctx, name, to) })
	}
	if err == nil {
		err = save(filepath.Join(c.Dir, node.BackupFile), func(to *os.File) error { return json.MarshalWrite(to, written) })
	}
	if err != nil {
		return err
	}
	if len(written.Missing) > 0 {
		return fmt.Errorf("%s has %d tenants, but %s", c.Dir, written.Tenants, written.lacks())
	}
	return c.done(t, "wrote %d modules and %d tenants to %s", len(modules), written.Tenants, c.Dir)
}

// saveTenants goes on past a tenant that the server cannot give, so that one damaged file costs the others no backup.
func saveTenants(ctx context.Context, t *terminal, server *client.Client, folder shard.Folder) (contents, error) {
	written := contents{Format: backupFormat, Missing: map[string]string{}}
	var names []string
	for tenant, err := range server.Tenants(ctx) {
		if names = append(names, tenant.Name); err != nil {
			return written, err
		}
	}
	var mu sync.Mutex
	err := eachAtOnce(ctx, t, "backing up", names, func(ctx context.Context, tenant string) error {
		err := backUp(ctx, server, tenant, folder.Path(tenant), false)
		mu.Lock()
		defer mu.Unlock()
		switch _, refused := errors.AsType[*client.Problem](err); {
		case err == nil:
			written.Tenants++
		case app.CodeOf(err) == app.NotFound: // it was deleted meanwhile
		case refused || errors.Is(err, errUnsound):
			written.Missing[tenant] = err.Error()
		default:
			return err
		}
		return nil
	})
	if err != nil {
		return written, err
	}
	// These come last, so that they include a tenant that was deleted meanwhile.
	written.Deleted, err = client.Collect(server.Deleted(ctx))
	return written, err
}
