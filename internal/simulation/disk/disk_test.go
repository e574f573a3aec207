package disk_test

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/simulation/disk"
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
	w, err = sqlitewriter.Open(path, format)
	require.NoError(t, err)
	require.NoError(t, insert(w))
	return d, w, path
}

func insert(w *sqlitewriter.Writer) error {
	w.Write(`INSERT INTO rows VALUES (zeroblob(100))`).Run()
	return w.Commit()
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
		w.Close()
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
	w.Close()
	require.NoError(t, d.Resume())
	require.Equal(t, int64(2), rows(t, path))
}

func TestAFullDiskRefusesWritesAndServesReads(t *testing.T) {
	d, w, path := mount(t, 0)
	defer w.Close()
	d.Arm(disk.Fault{Trouble: disk.Full, On: disk.Writes, Lasts: 100})
	var failure *sqlitewriter.Error
	require.ErrorAs(t, insert(w), &failure)
	require.True(t, failure.Full(), "want a full disk, got %v", failure)
	reader := sqlitewriter.OpenReader(path)
	defer reader.Close()
	got := reader.Read(`SELECT count(*) FROM rows`).Scalar()
	require.Equal(t, int64(1), got, "the rows; the reader's error is %v", reader.Err())
}
