package wasmhost

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"

	"github.com/actord/actord/app"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

// linearMemory is a guest's memory. It is mapped at its largest size, so that
// growth copies nothing, and only pages that the guest writes are its own.
type linearMemory struct {
	budget *budget
	mapped []byte
	// size is what the guest has. charged is as much or, while the guest cannot
	// write, only the pages that are its own.
	size, charged int
	// waits says whose share of the budget growth comes from, and denied that some was refused.
	waits, denied bool
	// placed is set once wazero has the memory, and wanted while resize runs.
	placed   bool
	wanted   *int
	freeOnce sync.Once
}

func (b *budget) newMemory(maxBytes int, waits bool) (*linearMemory, error) {
	if !b.instances.reserve(1, waits) {
		return nil, errBudget
	}
	mapped, err := unix.Mmap(-1, 0, maxBytes, readWrite, anonymous)
	if err != nil {
		b.instances.used.Add(-1)
		return nil, app.Errorf(app.Unavailable, "no memory for a guest instance: %v", err)
	}
	avoidHugePages(mapped)
	return &linearMemory{budget: b, mapped: mapped, waits: waits}, nil
}

func (m *linearMemory) bytes() []byte { return m.mapped[:m.size:m.size] }

// reserve charges the budget for so many bytes in all, if it has them.
func (m *linearMemory) reserve(bytes int) bool {
	granted := m.budget.bytes.reserve(bytes-m.charged, m.waits)
	if granted {
		m.charged = bytes
	}
	return granted
}

// charge is reserve for what cannot be refused.
func (m *linearMemory) charge(bytes int) {
	m.budget.bytes.used.Add(int64(bytes - m.charged))
	m.charged = bytes
}

// Allocate implements experimental.MemoryAllocator.
func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements experimental.LinearMemory.
func (m *linearMemory) Reallocate(size uint64) []byte {
	switch {
	case m.wanted != nil:
		m.size = *m.wanted
	case !m.placed || m.reserve(int(size)):
		// wazero cannot be refused the first pages. They are reserved before any code runs.
		m.size, m.placed = int(size), true
	default:
		m.denied = true
		return nil
	}
	return m.bytes()
}

// resize sets the size that the guest sees, also to a smaller one. wazero has no
// call for that, but after growth it takes whatever Reallocate returns.
func (m *linearMemory) resize(guest api.Memory, size int) error {
	if size == m.size {
		return nil
	}
	m.wanted = &size
	_, _ = guest.Grow(1)
	if m.wanted = nil; int(guest.Size()) != size {
		return errors.New("its memory cannot be resized")
	}
	return nil
}

// remap drops all pages. The memory is then a private copy of the snapshot's, and zero after that.
func (m *linearMemory) remap(s *snapshot) error {
	if rest := m.mapped[len(s.memory):]; len(rest) > 0 {
		if _, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&rest[0]), uintptr(len(rest)), readWrite, anonymous|unix.MAP_FIXED); err != nil {
			return err
		}
		avoidHugePages(rest)
	}
	return m.mapSnapshot(s)
}

func (m *linearMemory) mapSnapshot(s *snapshot) error {
	if len(s.memory) == 0 {
		return nil
	}
	_, err := unix.MmapPtr(int(s.file.Fd()), 0, unsafe.Pointer(&m.mapped[0]), uintptr(len(s.memory)), readWrite,
		unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	return err
}

// Free implements experimental.LinearMemory.
func (m *linearMemory) Free() {
	m.freeOnce.Do(func() {
		_ = unix.Munmap(m.mapped)
		m.charge(0)
		m.budget.instances.used.Add(-1)
	})
}
