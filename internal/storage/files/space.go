package files

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// Space returns the size of the disk that holds path, and how much of it this process can still fill.
func Space(path string) (total, free int64, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: path, Err: err}
	}
	blocks := disk.Bavail
	switch {
	case disk.Blocks == 0: // which a file system without a limit reports
		return math.MaxInt64, math.MaxInt64, nil
	case disk.Files > 0 && disk.Ffree == 0:
		blocks = 0
	case os.Geteuid() == 0:
		blocks = disk.Bfree // which counts those that are reserved for root
	}
	return int64(disk.Blocks * uint64(disk.Bsize)), int64(blocks * uint64(disk.Bsize)), nil
}

// Occupy makes a file that takes up so many bytes, without writing them.
func Occupy(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(allocate(file, bytes), file.Close())
}
