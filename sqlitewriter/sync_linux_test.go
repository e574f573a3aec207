package sqlitewriter_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestWritersThatCommitTogetherLeaveNothingUnsynced(t *testing.T) {
	var writers sync.WaitGroup
	for range 16 {
		path := filepath.Join(t.TempDir(), "f")
		w := open(t, path, table)
		defer w.Close()
		log, err := os.Open(path + "-wal")
		require.NoError(t, err)
		defer log.Close()
		var cache unix.Cachestat_t
		look := func() error { return unix.Cachestat(uint(log.Fd()), &unix.CachestatRange{}, &cache, 0) }
		if err := look(); err != nil {
			t.Skip("the kernel does not tell what it has cached:", err)
		}
		writers.Go(func() {
			for n := range int64(50) {
				insert(w, n, make([]byte, 3000))
				if !assert.NoError(t, w.Commit()) || !assert.NoError(t, look()) || !assert.Zero(t, cache.Dirty+cache.Writeback, "commit %d: %+v", n, cache) {
					return
				}
			}
		})
	}
	writers.Wait()
}
