package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/testkit/simulation/disk"
	"github.com/actord/actord/sqlitewriter"
)

var format = &sqlitewriter.Format{ApplicationID: 1, Migrations: fstest.MapFS{"schema/1.sql": {Data: []byte(`CREATE TABLE rows (data BLOB)`)}}}

// mount returns a disk, and a file on it with one committed row.
func mount(t *testing.T, seed uint64) (d *disk.Disk, w *sqlitewriter.Writer, path string) {
	t.Helper()
	dir := t.TempDir()
	d, err := disk.Mount(dir, seed)
	require.NoError(t, err)
	t.Cleanup(d.Unmount)
	path = filepath.Join(dir, "test.db")
	w, err = sqlitewriter.OpenOrCreate(path, format)
	require.NoError(t, err)
	require.NoError(t, insert(w))
	return d, w, path
}

func insert(w *sqlitewriter.Writer) error {
	w.Write(`INSERT INTO rows VALUES (zeroblob(100))`).Run()
	return w.Sync()
}

func rows(t *testing.T, path string) int64 {
	t.Helper()
	w, err := sqlitewriter.Open(path, format)
	require.NoError(t, err)
	defer w.Close()
	count := w.Read(`SELECT count(*) FROM rows`).Scalar()
	require.NoError(t, w.Err())
	return count
}

func TestPowerLossKeepsWhatWasSyncedAndMayTakeTheRest(t *testing.T) {
	seen, torn := map[int64]bool{}, 0
	for seed := range uint64(30) {
		d, w, path := mount(t, seed)
		d.Arm(disk.Fault{Trouble: disk.Halt, On: disk.Syncs})
		require.Error(t, insert(w), "a commit went through on a halted disk")
		w.Abandon()
		require.NoError(t, d.LosePower())
		seen[rows(t, path)] = true
		torn += d.Counts().Torn
	}
	require.Equal(t, map[int64]bool{1: true, 2: true}, seen, "the counts of rows")
	require.NotZero(t, torn, "torn writes")
}

func TestAKillKeepsWhatWasNotSynced(t *testing.T) {
	d, w, path := mount(t, 0)
	d.Arm(disk.Fault{Trouble: disk.Halt, On: disk.Syncs})
	_ = insert(w)
	w.Abandon()
	require.NoError(t, d.Resume())
	require.Equal(t, int64(2), rows(t, path))
}

func TestAFullDiskRefusesWritesAndServesReads(t *testing.T) {
	d, w, path := mount(t, 0)
	defer w.Close()
	d.Arm(disk.Fault{Trouble: disk.Full, On: disk.Writes, Lasts: 100})
	err := insert(w)
	require.True(t, sqlitewriter.Full(err), "want a full disk, got %v", err)
	reader := sqlitewriter.OpenReader(path)
	defer reader.Close()
	got := reader.Read(`SELECT count(*) FROM rows`).Scalar()
	require.Equal(t, int64(1), got, "the rows; the reader's error is %v", reader.Err())
}

func TestAFailedSyncMayDropWhatNoLaterSyncStores(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(30) {
		d, w, path := mount(t, seed)
		w.Abandon()
		path += ".other"
		file, err := files.Create(path)
		require.NoError(t, err)
		require.NoError(t, files.SyncFolder(filepath.Dir(path)))
		_, err = file.WriteAt([]byte("text"), 0)
		require.NoError(t, err)
		d.Arm(disk.Fault{Trouble: disk.Errors, On: disk.Syncs, Lasts: 1})
		require.Error(t, file.Sync())
		require.NoError(t, errors.Join(file.Sync(), file.Close(), d.LosePower()))
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		seen[string(text)] = true
	}
	require.True(t, seen["text"] && seen[""], "what was left: %v", seen)
}
