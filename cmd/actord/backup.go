package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/actord/actord/client"
	"github.com/actord/actord/sqlitewriter"
)

// save makes a file that is either whole or as it was.
func save(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return sqlitewriter.Sync(filepath.Dir(path))
}

func restoreFile(ctx context.Context, server *client.Client, tenant, path string, replace bool) (client.Status, error) {
	// A file whose log is beside it is not whole.
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return client.Status{}, fmt.Errorf("%s has changes in %[1]s-wal; open and close it with sqlite3 first, or use `actord tenants backup`", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return client.Status{}, err
	}
	defer file.Close()
	return server.Restore(ctx, tenant, file, replace)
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
	File string `arg:"" help:"The file to write. One that exists is replaced, once the new one is whole."`
}

func (c *tenantsBackup) Run(t *terminal) error {
	if err := save(c.File, func(to io.Writer) error { return c.client().Backup(t.ctx, c.Tenant, to) }); err != nil {
		return err
	}
	return c.done(t, "wrote %s to %s", c.Tenant, c.File)
}

type tenantsRestore struct {
	onTenant
	File    string `arg:""`
	Replace bool   `aliases:"force" help:"Replace the tenant if it exists, and lose what it has now."`
}

func (c *tenantsRestore) Run(t *terminal) error {
	status, err := restoreFile(t.ctx, c.client(), c.Tenant, c.File, c.Replace)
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
