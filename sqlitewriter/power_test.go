package sqlitewriter_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/simulation/disk"
)

func TestWhatWasSyncedOutlastsAPowerLossAlsoAfterASyncThatFailed(t *testing.T) {
	for seed := range uint64(40) {
		dir := t.TempDir()
		storage, err := disk.Mount(dir, seed)
		require.NoError(t, err)
		t.Cleanup(storage.Unmount)
		path := filepath.Join(dir, "test.db")

		w := open(t, path, table)
		insert(w, 1, nil)
		require.NoError(t, w.Sync())
		insert(w, 2, nil)
		require.NoError(t, w.Commit())
		storage.Arm(disk.Fault{Trouble: disk.Errors, On: disk.Syncs, Lasts: 1})
		require.Error(t, w.Sync())
		require.Error(t, w.Close())

		w = open(t, path, table)
		require.EqualValues(t, 2, count(w))
		require.NoError(t, w.Sync())
		w.Abandon()
		require.NoError(t, storage.LosePower())
		w = open(t, path, table)
		require.EqualValues(t, 2, count(w), "seed %d", seed)
		require.NoError(t, w.Close())
	}
}
