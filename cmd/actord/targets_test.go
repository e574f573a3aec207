package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABackupReplacesNoFileUnaskedAndNeverALiveOne(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	d.run(deposit("acme", "a", 1))
	d.run(deposit("globex", "a", 2))
	dir := t.TempDir()
	file, link := filepath.Join(dir, "acme.db"), filepath.Join(dir, "link")
	for _, args := range [][]string{{"backup"}, {"restore"}, {"tenants", "backup", "acme"}, {"tenants", "restore", "acme"}} {
		d.fails("is a URL", append(args, "s3://bucket/x")...)
	}
	require.NoDirExists(t, "s3:")

	d.cli("tenants", "backup", "acme", file)
	d.fails("pass --replace", "tenants", "backup", "globex", file)
	d.cli("tenants", "restore", "acme", file, "--replace")
	d.cli("tenants", "backup", "globex", file, "--replace")
	d.fails("pass --rename", "tenants", "restore", "acme", file, "--replace")

	require.NoError(t, os.Symlink(filepath.Join(d.data, "tenants"), link))
	for _, live := range []string{d.data + "/tenants/acme.db", d.data + "/tenants/new.db", d.data + "/node.db", link + "/acme.db", link + "/../node.db"} {
		d.fails("that the server uses", "tenants", "backup", "globex", live, "--replace")
	}
	d.fails("that the server uses", "backup", d.data+"/tenants/backup")
	d.awaitBalance("acme", "a", 1)
}

func TestADamagedPageCostsOnlyItsTenantInABackup(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	for _, tenant := range []string{"before", "after", "healthy"} {
		d.run(deposit(tenant, "a", 1))
	}
	zeroLastPage := func(dir, tenant string) {
		path := filepath.Join(dir, "tenants", tenant+".db")
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		clear(file[len(file)-4096:])
		require.NoError(t, os.WriteFile(path, file, 0o600))
	}
	require.NoError(t, d.stop(syscall.SIGTERM))
	zeroLastPage(d.data, "before")
	d.start()
	dir := filepath.Join(t.TempDir(), "backup")
	d.fails("lacks 1 of the tenants", "backup", dir)
	zeroLastPage(dir, "after")

	empty := start(t, "serve")
	empty.fails("Pass --partial", "restore", dir)
	require.Contains(t, empty.cli("restore", dir, "--partial"), "lacks 2 of the tenants")
	empty.awaitBalance("healthy", "a", 1)
}
