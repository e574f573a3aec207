package wasmhost

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/actord/actord/app"
)

// A guest that waits for an effect has written a few bytes each to dozens of pages.
// When many wait, they are parked: each keeps only the bytes in which its memory
// differs from the snapshot, and the memory itself goes on to serve other instances.

const (
	// maxUnparked is how many guests may wait with their memory, for outside effects and for others.
	maxUnparked = 64
	// maxParkedBytes bounds the written pages of a guest that is worth parking.
	maxParkedBytes = 8 << 20
	// maxSpares bounds the memories that a module keeps for its parked guests.
	maxSpares = 16
	// lineBytes is the unit in which memories are compared.
	lineBytes = 64
)

// unparked counts the guests that wait with their memory. Effects on the outside
// have their own count, so that a slow service does not get quick effects parked.
type unparked struct{ outside, inside atomic.Int64 }

func (u *unparked) of(effect app.EffectKind) *atomic.Int64 {
	if effect == app.Fetch || effect == app.Call {
		return &u.outside
	}
	return &u.inside
}

// spares holds mappings that are just the module's snapshot, for as long as any of its guests is parked.
type spares struct {
	mu       sync.Mutex
	parked   int
	mappings [][]byte
}

// take returns nil if there is none.
func (s *spares) take() (mapped []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.mappings) - 1; last >= 0 {
		mapped, s.mappings = s.mappings[last], s.mappings[:last]
	}
	return mapped
}

func (s *spares) give(mapped []byte) {
	s.mu.Lock()
	keep := s.parked > 0 && len(s.mappings) < maxSpares
	if keep {
		s.mappings = append(s.mappings, mapped)
	}
	s.mu.Unlock()
	if !keep {
		_ = unix.Munmap(mapped)
	}
}

func (s *spares) countParked(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.parked += change; s.parked == 0 {
		for _, mapped := range s.mappings {
			_ = unix.Munmap(mapped)
		}
		s.mappings = nil
	}
}

// await carries out an effect, and parks the guest meanwhile if many others wait.
func (in *instance) await(effect *app.Effect) (*app.Answer, error) {
	if effect.Kind == app.Execute || effect.Kind == app.Prepare {
		return in.effects.Do(effect) // which waits for nothing
	}
	waiting := in.host.unparked.of(effect.Kind)
	if size := in.memory.size; waiting.Load() >= maxUnparked && in.mayPark {
		if lines, parked := in.park(); parked {
			defer in.unpark(size, lines)
			return in.effects.Do(effect)
		}
	}
	waiting.Add(1)
	defer waiting.Add(-1)
	return in.effects.Do(effect)
}

// park returns the lines that the guest has changed, each after its offset.
func (in *instance) park() (lines []byte, parked bool) {
	memory, original := in.memory.bytes(), in.origin.memory
	written, known := in.host.pages.written(memory, in.written[:0])
	for at := 0; !known && at < len(memory); at += hostPageBytes {
		written = append(written, at)
	}
	if len(written)*hostPageBytes > maxParkedBytes || in.memory.resize(in.module.Memory(), 0) != nil {
		return nil, false
	}
	var changed []uint32
	var zero [lineBytes]byte
	for _, page := range written {
		for at := page; at < page+hostPageBytes; at += lineBytes {
			was := &zero
			if at < len(original) {
				was = (*[lineBytes]byte)(original[at:])
			}
			if *(*[lineBytes]byte)(memory[at:]) != *was {
				changed = append(changed, uint32(at))
			}
		}
	}
	lines = make([]byte, 0, len(changed)*(4+lineBytes))
	for _, at := range changed {
		lines = append(binary.NativeEndian.AppendUint32(lines, at), memory[at:][:lineBytes]...)
	}
	in.origin.spares.countParked(1)
	in.giveUpMemory(written, known)
	in.memory.charge(len(lines))
	in.wasParked, in.written = true, nil
	return lines, true
}

// giveUpMemory leaves the instance without memory, and makes a spare of that.
func (in *instance) giveUpMemory(written []int, known bool) {
	_, err := in.origin.restore(in.memory.mapped, written, known)
	if mapped := in.memory.detach(); err == nil {
		in.origin.spares.give(mapped)
	} else {
		_ = unix.Munmap(mapped)
	}
}

// unpark traps the guest if it cannot give it its memory back.
func (in *instance) unpark(size int, lines []byte) {
	err := in.memory.attach(in.origin)
	in.origin.spares.countParked(-1)
	if err == nil {
		err = in.memory.resize(in.module.Memory(), size)
	}
	if err != nil {
		panic(errBudget)
	}
	in.memory.charge(size)
	for memory := in.memory.bytes(); len(lines) > 0; lines = lines[4+lineBytes:] {
		copy(memory[binary.NativeEndian.Uint32(lines):], lines[4:4+lineBytes])
	}
}

// retire closes an instance that was parked. There may be thousands, which all end
// at once, so each hands its memory to the next and none goes to the pool.
func (in *instance) retire() {
	in.giveUpMemory(in.host.pages.written(in.memory.bytes(), nil))
	in.close()
}
