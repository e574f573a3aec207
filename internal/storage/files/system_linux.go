package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which would cost another write to the disk.
func (f osFile) Sync() error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

func allocate(file *os.File, bytes int64) error {
	return os.NewSyscallError("fallocate", unix.Fallocate(int(file.Fd()), 0, 0, bytes))
}
