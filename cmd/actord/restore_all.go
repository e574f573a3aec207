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

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
)

type restoreCommand struct {
	Dir     string `arg:"" help:"A folder that 'actord backup' wrote."`
	Replace bool   `aliases:"force" help:"Replace the tenants and modules that exist, and lose what they have now."`
	Partial bool   `help:"Restore the other tenants from a backup in which some are missing or damaged."`
	Others  string `enum:"refuse,keep,delete" default:"refuse" help:"What to do if the server has tenants that the backup lacks: refuse, keep or delete."`
	remote
}

func (c *restoreCommand) Run(t *terminal) error {
	server, folder := c.client(), node.TenantsFolder(c.Dir)
	// Nothing changes before all is known to be sound, and to fit.
	held, names, err := c.examine(t)
	if err != nil {
		return err
	}
	var modules int
	var changed bool
	err = server.Holding(t.ctx, func(ctx context.Context) error {
		doomed, err := c.tenantsToDelete(ctx, server, names, held.Missing)
		if err != nil {
			return err
		}
		if modules, err = c.deployModules(ctx, server); err != nil {
			return err
		}
		changed = true
		for _, deleted := range held.Deleted {
			if err := server.NoteDeleted(ctx, deleted); err != nil {
				return fmt.Errorf("deleted tenant %s: %w", deleted.Name, err)
			}
		}
		return eachAtOnce(ctx, t, "restoring", append(doomed, names...), func(ctx context.Context, tenant string) error {
			if _, found := slices.BinarySearch(names, tenant); !found {
				return server.Delete(ctx, tenant)
			}
			_, err := restoreFile(ctx, server, tenant, folder.Path(tenant), client.RestoreOptions{Replace: c.Replace})
			return err
		})
	})
	if err != nil && changed {
		return fmt.Errorf("%w\nThe tenants may not fit together now; run it again with --replace", err)
	} else if err != nil {
		return err
	}
	if len(held.Missing) > 0 {
		return c.done(t, "restored %d modules and %d tenants; the backup %s", modules, len(names), held.lacks())
	}
	return c.done(t, "restored %d modules and %d tenants", modules, len(names))
}

// examine reads the whole backup, and returns its sound tenants in order. The others count as missing.
func (c *restoreCommand) examine(t *terminal) (held contents, sound []string, err error) {
	if err := checkLocal(c.Dir); err != nil {
		return held, nil, err
	}
	folder := node.TenantsFolder(c.Dir)
	names, _ := folder.Names()
	text, _ := os.ReadFile(filepath.Join(c.Dir, node.BackupFile))
	switch err := json.Unmarshal(text, &held); {
	case held.Format > backupFormat:
		return held, nil, fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade actord", c.Dir, held.Format, backupFormat)
	case err != nil || held.Tenants != len(names):
		return held, nil, fmt.Errorf("%s is no complete backup by `actord backup`; for one tenant's file, use `actord tenants restore`", c.Dir)
	}
	var mu sync.Mutex
	faults := map[string]string{}
	err = eachAtOnce(t.ctx, t, "checking", names, func(_ context.Context, tenant string) error {
		if err := checkBackup(folder.Path(tenant), tenant); err != nil {
			mu.Lock()
			defer mu.Unlock()
			faults[tenant] = err.Error()
		}
		return nil
	})
	maps.Copy(faults, held.Missing)
	if held.Missing = faults; err == nil && len(faults) > 0 && !c.Partial {
		err = fmt.Errorf("%s %s\nPass --partial to restore the rest", c.Dir, held.lacks())
	}
	return held, slices.DeleteFunc(names, func(name string) bool { return faults[name] != "" }), err
}

func checkBackup(path, tenant string) error {
	if err := store.Check(path); err != nil {
		return err
	}
	backup, err := store.OpenImage(path)
	if err != nil {
		return err
	}
	defer backup.Close()
	if !backup.IsOf(tenant) {
		return errors.New("its file is a backup of another tenant")
	}
	return nil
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
