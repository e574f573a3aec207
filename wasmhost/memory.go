package wasmhost

import (
	"errors"
	"sync"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"

	"github.com/actord/actord/app"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE
	anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
)

var errDataOutside = app.Errorf(app.HandlerFailed, "the module's data lies outside its memory")

// linearMemory is a guest's memory. It is mapped at its largest size, so that
// growth copies nothing, and only pages that the guest writes are its own.
type linearMemory struct {
	budget *budget
	// mapped is nil while the guest is parked.
	mapped   []byte
	maxBytes int
	// size is what the guest has. charged is as much or, while the guest cannot
	// write, only what is its own.
	size, charged int
	// waits says whose share of the budget growth comes from, and denied that some was refused.
	waits, denied bool
	// placed is set once wazero has the memory, and wanted while resize runs.
	placed   bool
	wanted   *int
	freeOnce sync.Once
}

func (b *budget) newMemory(origin *snapshot, maxBytes int, waits bool) (*linearMemory, error) {
	if len(origin.memory) > maxBytes {
		return nil, errDataOutside
	}
	// attach counts the mapping, whether or not there is room for it.
	if !b.mappings.reserve(1, waits) {
		return nil, errBudget
	}
	defer b.mappings.used.Add(-1)
	m := &linearMemory{budget: b, maxBytes: maxBytes, waits: waits}
	if err := m.attach(origin); err != nil {
		return nil, app.Errorf(app.Unavailable, "no memory for a guest instance: %v", err)
	}
	return m, nil
}

// attach gives m a mapping whose content is the snapshot's.
func (m *linearMemory) attach(origin *snapshot) (err error) {
	mapped := origin.spares.take()
	if mapped == nil {
		if mapped, err = unix.Mmap(-1, 0, m.maxBytes, readWrite, anonymous); err != nil {
			return err
		}
		avoidHugePages(mapped)
		if err := origin.mapOver(mapped); err != nil {
			return errors.Join(err, unix.Munmap(mapped))
		}
	}
	m.mapped = mapped
	m.budget.mappings.used.Add(1)
	return nil
}

// detach hands m's mapping to the caller.
func (m *linearMemory) detach() (mapped []byte) {
	mapped, m.mapped = m.mapped, nil
	m.budget.mappings.used.Add(-1)
	return mapped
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

// resize sets the size that the guest sees, also to a smaller one, and the mapping.
// wazero has no call for that, but after growth it takes whatever Reallocate returns.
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

// Free implements experimental.LinearMemory.
func (m *linearMemory) Free() {
	m.freeOnce.Do(func() {
		if m.charge(0); m.mapped != nil {
			_ = unix.Munmap(m.detach())
		}
	})
}
