package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// mounting returns a program that is actord with a mount of its own, which no other process sees.
func mounting(t *testing.T, mount string) string {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "unshare", "-Urm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		t.Skipf("this system gives no private mounts: %v: %s", err, output)
	}
	script := fmt.Sprintf("#!/bin/sh\nexec unshare -Urm sh -c 'mount %s && exec %s \"$@\"' sh \"$@\"\n", mount, binary)
	path := writeFile(t, "actord", script)
	require.NoError(t, os.Chmod(path, 0o700))
	return path
}

func TestOnAFullDiskReadsBackupsAndDeletesWorkAndReadinessSaysWhy(t *testing.T) {
	// The data folder is the third argument.
	d := startBinary(t, mounting(t, `-t tmpfs -o size=32m tmpfs "$3"`), "serve")
	d.data = fmt.Sprintf("/proc/%d/root%s", d.process.Process.Pid, d.data)
	d.readToken()
	d.deploy("examples/bank")
	d.Patience = 0
	for _, tenant := range []string{"awake", "asleep", "doomed"} {
		d.run(deposit(tenant, "a", 7))
	}
	file := filepath.Join(t.TempDir(), "asleep.db")
	d.cli("tenants", "backup", "asleep", file)
	filler := filepath.Join(d.data, "filler")
	// A file that is put there now has no log yet, like that of a tenant which sleeps.
	d.cli("tenants", "delete", "asleep", "--yes")
	backup, err := os.ReadFile(file)
	require.NoError(t, err)
	backup[18], backup[19] = 2, 2 // which says that it uses a log
	require.NoError(t, os.WriteFile(filepath.Join(d.data, "tenants", "asleep.db"), backup, 0o600))
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, 32<<20), 0o600), syscall.ENOSPC)

	status, why := d.get("/readyz")
	require.Equal(t, http.StatusInsufficientStorage, status)
	require.Contains(t, why, "the data disk is full")
	_, err = d.Run(t.Context(), deposit("new", "a", 1))
	Fails(t, err, app.StorageFull)
	for _, tenant := range []string{"awake", "asleep"} {
		d.awaitBalance(tenant, "a", 7)
	}
	dir := filepath.Join(t.TempDir(), "backup")
	require.Contains(t, d.cli("backup", dir), "3 tenants")
	require.Contains(t, d.cli("check", dir), "no faults")
	d.cli("tenants", "delete", "doomed", "--yes")

	require.NoError(t, os.Remove(filler))
	d.run(deposit("asleep", "a", 1))
	d.awaitBalance("asleep", "a", 8)
	status, _ = d.get("/readyz")
	require.Equal(t, http.StatusOK, status)
}

func TestCheckReadsAReadOnlyMount(t *testing.T) {
	readOnly := mounting(t, `--bind -o ro "$2" "$2"`)
	d := serving(t, "examples/bank")
	check := func(dir string) (string, error) {
		output, err := exec.CommandContext(t.Context(), readOnly, "check", dir).CombinedOutput()
		return string(output), err
	}
	requireSound := func(dir string) {
		t.Helper()
		output, err := check(dir)
		require.NoError(t, err, output)
		require.Contains(t, output, "no faults")
	}
	d.run(deposit("acme", "a", 1))
	backup := filepath.Join(t.TempDir(), "backup")
	d.cli("backup", backup)
	requireSound(backup)
	require.Error(t, d.stop(syscall.SIGKILL))
	requireSound(d.data)
	require.NoError(t, os.Remove(filepath.Join(d.data, "tenants", "acme.db-shm")))
	requireSound(d.data)
	d.start()
	require.NoError(t, d.stop(syscall.SIGTERM))
	requireSound(d.data)

	require.NoError(t, os.Truncate(filepath.Join(backup, "tenants", "acme.db"), 8192))
	output, err := check(backup)
	require.Error(t, err)
	require.Contains(t, output, "acme.db")
}
