package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
)

var errUnsound = errors.New("its backup is not sound, and was not kept")

// backUp saves a tenant, if a restore would accept what the server gives.
func backUp(ctx context.Context, server *client.Client, tenant, path string, replace bool) error {
	return save(path, func(file *os.File) error {
		if err := server.Backup(ctx, tenant, file); err != nil {
			return err
		}
		if err := store.Check(file.Name()); err != nil {
			return fmt.Errorf("%w: %w", errUnsound, err)
		}
		// The download took a while, in which another backup may have taken the name.
		return checkTarget(path, replace)
	})
}

// checkWhole refuses a file whose log is beside it.
func checkWhole(path string) error {
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("%s has changes in %[1]s-wal; open and close it with sqlite3 first, or use `actord tenants backup`", path)
	}
	return nil
}

func withFile(path string, use func(*os.File) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (r *remote) done(t *terminal, format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if r.JSON {
		return printJSON(t, map[string]string{"done": text})
	}
	_, err := fmt.Fprintln(t.out, text)
	return err
}

type tenantsBackup struct {
	onTenant
	File    string `arg:"" help:"The file to write."`
	Replace bool   `aliases:"force" help:"Replace the file if it exists, once the new one is whole."`
}

func (c *tenantsBackup) Run(t *terminal) error {
	if err := checkTarget(c.File, c.Replace); err != nil {
		return err
	}
	if err := backUp(t.ctx, c.client(), c.Tenant, c.File, c.Replace); err != nil {
		return fmt.Errorf("tenant %s: %w", c.Tenant, err)
	}
	return c.done(t, "wrote %s to %s", c.Tenant, c.File)
}

type tenantsRestore struct {
	onTenant
	File    string `arg:""`
	Replace bool   `aliases:"force" help:"Replace the tenant if it exists, and lose what it has now."`
	Rename  bool   `help:"Accept a backup of another tenant."`
	Alone   bool   `help:"Accept that other tenants keep their side of the calls and sends since the backup, which can make or lose money."`
}

func (c *tenantsRestore) Run(t *terminal) error {
	if err := checkLocal(c.File); err != nil {
		return err
	}
	if err := checkWhole(c.File); err != nil {
		return err
	}
	var status client.Status
	err := withFile(c.File, func(file *os.File) (err error) {
		status, err = c.client().RestoreWith(t.ctx, c.Tenant, file, client.RestoreOptions{Replace: c.Replace, Rename: c.Rename, Alone: c.Alone})
		return err
	})
	if err != nil {
		return err
	}
	return c.done(t, "restored %s at position %d", c.Tenant, status.Position)
}

type tenantsDelete struct {
	onTenant
	Yes bool `aliases:"force" help:"Confirm that its data is to go for good."`
}

func (c *tenantsDelete) Run(t *terminal) error {
	if !c.Yes {
		return fmt.Errorf("this removes all of %s for good; repeat it with --yes if that is meant", c.Tenant)
	}
	if err := c.client().Delete(t.ctx, c.Tenant); err != nil {
		return err
	}
	return c.done(t, "deleted %s", c.Tenant)
}
