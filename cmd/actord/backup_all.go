package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/node"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/shard"
)

// contents is the node.BackupFile. It is written last, so that a backup which broke off is not taken for whole.
type contents struct {
	Format  int `json:"format"`
	Tenants int `json:"tenants"`
	// Missing holds the error of each tenant that could not be backed up.
	Missing map[string]string `json:"missing"`
}

const backupFormat = 1

func (c contents) lacks() (text string) {
	const shown = 10
	names := slices.Sorted(maps.Keys(c.Missing))
	for _, name := range names[:min(len(names), shown)] {
		text += fmt.Sprintf("\n  %s: %s", name, c.Missing[name])
	}
	return fmt.Sprintf("lacks %d of the tenants, which %s lists:%s", len(names), node.BackupFile, text)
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
	// Nothing is written for a server that cannot be reached.
	modules, err := server.Modules(t.ctx)
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(c.Dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give a new folder", c.Dir)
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
		err = save(filepath.Join(c.Dir, "modules", name+".wasm"), func(to io.Writer) error { return server.ModuleFile(t.ctx, name, to) })
	}
	if err == nil {
		err = save(filepath.Join(c.Dir, node.BackupFile), func(to io.Writer) error { return json.MarshalWrite(to, written) })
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
		err := save(folder.Path(tenant), func(to io.Writer) error { return server.Backup(ctx, tenant, to) })
		mu.Lock()
		defer mu.Unlock()
		switch _, refused := errors.AsType[*client.Problem](err); {
		case err == nil:
			written.Tenants++
		case app.CodeOf(err) == app.NotFound: // it was deleted meanwhile
		case refused:
			written.Missing[tenant] = err.Error()
		default:
			return err
		}
		return nil
	})
	return written, err
}

type restoreCommand struct {
	Dir     string `arg:"" help:"A folder that 'actord backup' wrote."`
	Replace bool   `aliases:"force" help:"Replace the tenants and modules that exist, and lose what they have now."`
	Partial bool   `help:"Accept a backup that lacks tenants which could not be read when it was made."`
	Others  string `enum:"refuse,keep,delete" default:"refuse" help:"What to do if the server has tenants that the backup lacks: refuse, keep or delete."`
	remote
}

func (c *restoreCommand) Run(t *terminal) error {
	server, folder := c.client(), node.TenantsFolder(c.Dir)
	names, _ := folder.Names()
	var held contents
	text, _ := os.ReadFile(filepath.Join(c.Dir, node.BackupFile))
	switch err := json.Unmarshal(text, &held); {
	case held.Format > backupFormat:
		return fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade actord", c.Dir, held.Format, backupFormat)
	case err != nil || held.Tenants != len(names):
		return fmt.Errorf("%s is no complete backup by `actord backup`; for one tenant's file, use `actord tenants restore`", c.Dir)
	case len(held.Missing) > 0 && !c.Partial:
		return fmt.Errorf("%s %s\nPass --partial to restore the rest", c.Dir, held.lacks())
	}
	// Nothing changes before all is known to be sound, and to fit.
	if err := eachAtOnce(t.ctx, t, "checking", names, func(_ context.Context, tenant string) error { return store.Check(folder.Path(tenant)) }); err != nil {
		return err
	}
	var modules int
	var changed bool
	err := server.Holding(t.ctx, func(ctx context.Context) error {
		doomed, err := c.tenantsToDelete(ctx, server, names, held.Missing)
		if err != nil {
			return err
		}
		if modules, err = c.deployModules(ctx, server); err != nil {
			return err
		}
		changed = true
		return eachAtOnce(ctx, t, "restoring", append(doomed, names...), func(ctx context.Context, tenant string) error {
			if _, found := slices.BinarySearch(names, tenant); !found {
				return server.Delete(ctx, tenant)
			}
			_, err := restoreFile(ctx, server, tenant, folder.Path(tenant), c.Replace)
			return err
		})
	})
	if err != nil && changed {
		return fmt.Errorf("%w\nThe tenants may not fit together now; run it again with --replace", err)
	} else if err != nil {
		return err
	}
	return c.done(t, "restored %d modules and %d tenants", modules, len(names))
}

// tenantsToDelete compares the server's tenants with the backup's, and refuses what the flags do not allow.
func (c *restoreCommand) tenantsToDelete(ctx context.Context, server *client.Client, names []string, missing map[string]string) (doomed []string, _ error) {
	for tenant, err := range server.Tenants(ctx) {
		switch _, found := slices.BinarySearch(names, tenant.Name); {
		case err != nil:
			return nil, err
		case found && !c.Replace:
			return nil, fmt.Errorf("tenant %s exists; pass --replace to lose what it has now", tenant.Name)
		case missing[tenant.Name] != "": // the server may have its only copy
		case !found && c.Others == "refuse":
			return nil, fmt.Errorf("tenant %s is not in the backup, and may hold what the others sent since; pass --others keep or --others delete", tenant.Name)
		case !found && c.Others == "delete":
			doomed = append(doomed, tenant.Name)
		}
	}
	return doomed, nil
}

// deployModules goes round, since a module can be deployed only after those whose events it follows.
func (c *restoreCommand) deployModules(ctx context.Context, server *client.Client) (count int, err error) {
	entries, err := os.ReadDir(filepath.Join(c.Dir, "modules"))
	deployed, errList := server.Modules(ctx)
	if err := cmp.Or(err, errList); err != nil {
		return 0, err
	}
	for before := -1; count > before && len(entries) > 0; {
		before = count
		entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
			failure := c.deployModule(ctx, server, filepath.Join(c.Dir, "modules", entry.Name()), deployed)
			if err = cmp.Or(failure, err); failure == nil {
				count++
			}
			return failure == nil
		})
	}
	if len(entries) > 0 {
		return count, err
	}
	return count, nil
}

func (c *restoreCommand) deployModule(ctx context.Context, server *client.Client, path string, deployed []client.Module) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	trial, err := server.Deploy(ctx, file, client.DeployOptions{DryRun: true})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !c.Replace && slices.ContainsFunc(deployed, func(m client.Module) bool { return m.Name == trial.Name && m.Hash != trial.Hash }) {
		return fmt.Errorf("the server has module %s with other code; pass --replace to deploy the backup's", trial.Name)
	}
	_, err = server.Deploy(ctx, file, client.DeployOptions{Force: c.Replace})
	return err
}
