package wasmhost

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxCopiedBytes is where copying pages back stops being cheaper than dropping them
// all. Copied pages also stay with the instance, and are copied at each later reset.
const maxCopiedBytes = 512 << 10

// snapshot is what the instances of a module begin as. Its memory is a file
// without a name, whose pages they share until they write to them.
type snapshot struct {
	file   *os.File
	memory []byte
	// started is false if this is only the module's data, and each instance has yet to run _initialize.
	started bool
	globals []uint64
	// generators holds the addresses that need a new seed after each restore.
	generators []int
	spares     spares
}

func newSnapshot(memory []byte) (*snapshot, error) {
	s := &snapshot{}
	if len(memory) == 0 {
		return s, nil
	}
	size := (len(memory) + pageBytes - 1) / pageBytes * pageBytes
	var err error
	if s.file, err = anonymousFile(); err == nil {
		err = s.file.Truncate(int64(size))
	}
	// Much of a new memory is zero, and a hole takes no room.
	zero := make([]byte, pageBytes)
	for at := 0; at < len(memory) && err == nil; at += pageBytes {
		if page := memory[at:min(at+pageBytes, len(memory))]; !bytes.Equal(page, zero[:len(page)]) {
			_, err = s.file.WriteAt(page, int64(at))
		}
	}
	if err == nil {
		s.memory, err = unix.Mmap(int(s.file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	runtime.AddCleanup(s, func(mapped []byte) { _ = unix.Munmap(mapped) }, s.memory)
	return s, nil
}

// snapshot records an instance between two calls.
func (in *instance) snapshot(generators []int) (*snapshot, error) {
	s, err := newSnapshot(in.memory.bytes())
	if err != nil {
		return nil, err
	}
	s.started, s.generators = true, generators
	for _, global := range in.globals {
		s.globals = append(s.globals, global.Get())
	}
	return s, nil
}

// restore undoes the writes to a mapping of the snapshot, and returns how many bytes remain its own.
func (s *snapshot) restore(mapped []byte, written []int, known bool) (private int, err error) {
	if private = len(written) * hostPageBytes; !known || private > maxCopiedBytes {
		return 0, s.remap(mapped)
	}
	for _, at := range written {
		if page := mapped[at : at+hostPageBytes]; at < len(s.memory) {
			copy(page, s.memory[at:])
		} else {
			clear(page)
		}
	}
	return private, nil
}

// remap drops all pages. The mapping is then a private copy of the snapshot, and zero after that.
func (s *snapshot) remap(mapped []byte) error {
	if rest := mapped[len(s.memory):]; len(rest) > 0 {
		if _, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&rest[0]), uintptr(len(rest)), readWrite, anonymous|unix.MAP_FIXED); err != nil {
			return err
		}
		avoidHugePages(rest)
	}
	return s.mapOver(mapped)
}

func (s *snapshot) mapOver(mapped []byte) error {
	if len(s.memory) == 0 {
		return nil
	}
	_, err := unix.MmapPtr(int(s.file.Fd()), 0, unsafe.Pointer(&mapped[0]), uintptr(len(s.memory)), readWrite,
		unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}

// resume gives an instance whose memory is the snapshot's all else that it had then, but other random numbers.
func (in *instance) resume() error {
	if err := in.memory.resize(in.module.Memory(), len(in.origin.memory)); err != nil {
		return err
	}
	for i, global := range in.globals {
		global.Set(in.origin.globals[i])
	}
	for _, at := range in.origin.generators {
		reseed(in.memory.bytes()[at:])
	}
	return nil
}
