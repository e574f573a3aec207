package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/actord/actord/internal/storage/files"
)

// The reserve is a share of the disk, within these bounds.
const (
	reserveShare    = 32
	minReserveBytes = 256 << 10
	maxReserveBytes = 32 << 20
)

var errNoReserve = fmt.Errorf("the data disk is full: %w", syscall.ENOSPC)

// reserve is a file that holds room on the disk. When the disk fills up, that room lets the
// tenants' files catch up with the journal, so that backups and queries see all that was acknowledged.
type reserve struct {
	path  string
	bytes int64

	mu       sync.Mutex
	released atomic.Bool
}

func (r *reserve) open(dir string) error {
	total, _, err := files.Space(dir)
	r.path, r.bytes = filepath.Join(dir, "reserve"), min(max(total/reserveShare, minReserveBytes), maxReserveBytes)
	info, missing := os.Stat(r.path)
	r.released.Store(missing != nil || info.Size() < r.bytes)
	return err
}

func (r *reserve) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released.Store(true)
	_ = os.Remove(r.path)
}

// check fails unless the reserve is there, or can be taken again with room to spare.
func (r *reserve) check() error {
	if !r.released.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.released.Load() {
		return nil
	}
	if _, free, err := files.Space(filepath.Dir(r.path)); err != nil {
		return err
	} else if free < r.bytes*3/2 {
		return errNoReserve
	}
	// A file system that cannot set room aside, or a limit on the size of files, leaves the node without.
	if err := files.Occupy(r.path, r.bytes); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		_ = os.Remove(r.path)
		return errNoReserve
	}
	r.released.Store(false)
	return nil
}
