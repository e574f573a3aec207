package filesync

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func dirtyFile(t *testing.T) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "f"))
	if err == nil {
		_, err = file.Write(make([]byte, 1<<16))
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func unsyncedPages(t *testing.T, file *os.File) uint64 {
	t.Helper()
	var cache unix.Cachestat_t
	if err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &cache, 0); err != nil {
		t.Skip("the kernel does not tell what it has cached:", err)
	}
	return cache.Dirty + cache.Writeback
}

func TestEachCallerWaitsForItsOwnFileAndGetsItsOwnError(t *testing.T) {
	if unsyncedPages(t, dirtyFile(t)) == 0 {
		t.Skip("this file system has no pages to write")
	}
	pipe, other, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	defer other.Close()
	for name, kernel := range map[string]queue{"in waves": openQueue(), "refused by the kernel": {}} {
		w := &waves{kernel: kernel, inFlight: map[uint64]*request{}}
		var files []*os.File
		for range queueSize + 44 {
			files = append(files, dirtyFile(t))
		}
		var callers sync.WaitGroup
		for i, file := range files {
			callers.Go(func() {
				assert.NoError(t, w.sync(int(file.Fd())), name)
				assert.Zero(t, unsyncedPages(t, file), name)
			})
			if i%100 == 99 {
				callers.Go(func() {
					assert.ErrorIs(t, w.sync(int(pipe.Fd())), unix.EINVAL, name)
				})
			}
		}
		callers.Wait()
	}
}

func TestASyncThatFailsInAWaveIsNotTriedAgain(t *testing.T) {
	w := &waves{kernel: openQueue(), inFlight: map[uint64]*request{}}
	// No sync can be made to fail here, but a write from no buffer ends as one would.
	const write = 1
	file := dirtyFile(t)
	block := &controlBlock{tag: 1 << 60, operation: write, fd: uint32(file.Fd())}
	(*[8]uint64)(unsafe.Pointer(block))[4] = 1
	if w.kernel.submit([]*controlBlock{block}) == 0 {
		t.Skip("the kernel has no asynchronous I/O")
	}
	r := &request{fd: int(file.Fd())}
	r.done.Add(1)
	w.inFlight[block.tag] = r
	w.run()
	require.ErrorIs(t, r.wait(), unix.EFAULT)
}
