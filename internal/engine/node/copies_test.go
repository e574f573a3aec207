package node_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestCommandsNeverWaitForASlowBackup(t *testing.T) {
	// With one open file at a time, each command to the other tenant closes this one's.
	w := New(t, Limits(func(l *app.Limits) { l.IdleTime, l.OpenShards = time.Millisecond, 1 }))
	w.AddMany("a", 500)
	backup, err := w.Node.Backups.Backup("acme")
	require.NoError(t, err)
	defer backup.Close()
	var saved bytes.Buffer
	for err == nil {
		_, err = io.CopyN(&saved, backup, 10_000)
		w.Add("a", 1)
		w.In("other").Add("a", 1)
	}
	require.ErrorIs(t, err, io.EOF)
	require.EqualValues(t, backup.Bytes, saved.Len())
	require.NoError(t, restore(w, saved.Bytes(), client.RestoreOptions{}))
	w.Totals(map[string]int64{"a": 500})
}

func TestADeleteEndsABackupThatIsUnderWay(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	backup, err := w.Node.Backups.Backup("acme")
	require.NoError(t, err)
	defer backup.Close()
	deleteAndReuse(w)
	_, err = io.ReadAll(backup)
	Fails(t, err, app.Unavailable, "deleted")
}

func TestNoDamagedPageGetsIntoABackupUnnoticed(t *testing.T) {
	const pageBytes = 4096
	w := New(t)
	w.AddMany("a", 300)
	sound := backupOf(w)
	for page := range len(sound) / pageBytes {
		damaged := bytes.Clone(sound)
		clear(damaged[page*pageBytes:][:pageBytes])
		w := w.In("page" + JSON(page))
		require.NoError(t, os.WriteFile(w.File(), damaged, 0o600))
		backup, err := w.Node.Backups.Backup(w.Tenant)
		if err == nil {
			backup.Close()
			path := filepath.Join(t.TempDir(), "backup.db")
			require.NoError(t, os.WriteFile(path, backupOf(w), 0o600))
			require.NoError(t, store.Check(path), "the backup with page %d zeroed", page)
		} else {
			Fails(t, err, app.Unavailable, "damaged")
		}
	}
}

func TestABackupRestoresUnderAnotherNameOnlyIfAsked(t *testing.T) {
	w := New(t)
	w.Add("a", 7)
	backup, twin := backupOf(w), w.In("twin")
	Fails(t, restore(twin, backup, client.RestoreOptions{}), app.Conflict, "--rename")
	require.False(t, twin.Exists(), "the twin exists")
	require.NoError(t, restore(twin, backup, client.RestoreOptions{Rename: true}))
	twin.Totals(map[string]int64{"a": 7})
	require.NoError(t, restore(twin, backupOf(twin), client.RestoreOptions{}))
}
