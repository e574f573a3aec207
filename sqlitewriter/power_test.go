package sqlitewriter_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/simulation/disk"
	"github.com/actord/actord/sqlitewriter"
)

func TestWhatOpenShowsOfAFailedCommitOutlastsAPowerLoss(t *testing.T) {
	rows := format(`CREATE TABLE rows (n)`)
	for seed := range uint64(20) {
		dir := t.TempDir()
		storage, err := disk.Mount(dir, seed)
		require.NoError(t, err)
		t.Cleanup(storage.Unmount)
		open := func() *sqlitewriter.Writer {
			w, err := sqlitewriter.Open(filepath.Join(dir, "test.db"), rows)
			require.NoError(t, err)
			return w
		}
		count := func() int64 {
			w := open()
			defer w.Close()
			return w.Read(`SELECT count(*) FROM rows`).Scalar()
		}

		w := open()
		w.Write(`INSERT INTO rows VALUES (1)`).Run()
		require.NoError(t, w.Commit())
		storage.Arm(disk.Fault{Trouble: disk.Errors, On: disk.Syncs, Lasts: 1})
		w.Write(`INSERT INTO rows VALUES (2)`).Run()
		require.Error(t, w.Commit(), "the commit did not need its sync")
		w.Close()
		before := count()
		require.NoError(t, storage.LosePower())
		require.Equal(t, before, count(), "seed %d", seed)
	}
}
