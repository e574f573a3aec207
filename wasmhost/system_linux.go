package wasmhost

import (
	"os"

	"golang.org/x/sys/unix"
)

// anonymousFile is in memory, so that a full disk does not keep modules from loading.
func anonymousFile() (*os.File, error) {
	descriptor, err := unix.MemfdCreate("actord", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), "image"), nil
}

// avoidHugePages keeps a guest's first write from costing it two megabytes.
func avoidHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) }
