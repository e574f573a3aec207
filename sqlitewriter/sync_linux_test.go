package sqlitewriter_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWritersThatCommitTogetherLeaveNothingUnsynced(t *testing.T) {
	var writers sync.WaitGroup
	for range 16 {
		path := filepath.Join(t.TempDir(), "f")
		w := open(t, path, table)
		defer w.Close()
		log, err := os.Open(path + "-wal")
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		var cache unix.Cachestat_t
		look := func() error { return unix.Cachestat(uint(log.Fd()), &unix.CachestatRange{}, &cache, 0) }
		if err := look(); err != nil {
			t.Skip("the kernel does not tell what it has cached:", err)
		}
		writers.Go(func() {
			for n := range int64(50) {
				insert(w, n, make([]byte, 3000))
				if err := w.Commit(); err != nil || look() != nil || cache.Dirty+cache.Writeback > 0 {
					t.Errorf("commit %d: %v, %+v", n, err, cache)
					return
				}
			}
		})
	}
	writers.Wait()
}
