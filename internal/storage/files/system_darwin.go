package files

import (
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, bytes int64) error {
	if info, err := file.Stat(); err != nil || info.Size() >= bytes {
		return err
	}
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: bytes}
	if err := unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &request); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	return file.Truncate(bytes)
}
