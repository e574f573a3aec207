package main

import (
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
	held, names, err := c.examine(t)
	if err != nil {
		return err
	}
	modules, err := os.ReadDir(filepath.Join(c.Dir, "modules"))
	if err != nil {
		return err
	}
	plan := client.RestorePlan{
		Modules: len(modules), Tenants: names, Missing: slices.Sorted(maps.Keys(held.Missing)), Deleted: held.Deleted,
		Replace: c.Replace, Others: client.Others(c.Others),
	}
	err = c.client().RestoreAll(t.ctx, plan, func(upload client.Upload) error { return c.send(t, upload, modules, names) })
	if errors.Is(err, client.ErrRestoreUnknown) {
		return fmt.Errorf("%w\nThe server will serve either everything as before or everything as restored, by itself; its log says which", err)
	} else if err != nil {
		return fmt.Errorf("%w\nNothing was restored", err)
	}
	if len(held.Missing) > 0 {
		return c.done(t, "restored %d modules and %d tenants; the backup %s", len(modules), len(names), held.lacks())
	}
	return c.done(t, "restored %d modules and %d tenants", len(modules), len(names))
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
	if err := checkWhole(path); err != nil {
		return err
	}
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

func (c *restoreCommand) send(t *terminal, upload client.Upload, modules []os.DirEntry, tenants []string) error {
	for i, module := range modules {
		path := filepath.Join(c.Dir, "modules", module.Name())
		if err := withFile(path, func(file *os.File) error { return upload.Module(t.ctx, i, file) }); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return eachAtOnce(t.ctx, t, "uploading", tenants, func(ctx context.Context, tenant string) error {
		return withFile(node.TenantsFolder(c.Dir).Path(tenant), func(file *os.File) error { return upload.Tenant(ctx, tenant, file) })
	})
}
