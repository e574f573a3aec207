package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
)

const everySegment = math.MaxInt64

// index finds each tenant's records in the segments.
type index struct {
	mu      sync.Mutex
	tenants map[string]*history
}

// history is the records of a tenant's present history, by sequence. There is at least one.
type history struct {
	entries []entry
	// The file durably has those before unsynced.
	unsynced int64
}

func (h *history) last() Head { return h.entries[len(h.entries)-1].Head }

func (h *history) search(sequence int64) (int, bool) {
	return slices.BinarySearchFunc(h.entries, sequence, func(e entry, sequence int64) int { return cmp.Compare(e.Sequence, sequence) })
}

// lastSegment is the segment that a crash may have left unfinished.
type lastSegment struct {
	data []byte
	scanned
}

// load reads all segments. After an ErrLoss the index has all that is left.
func (x *index) load(f folder, extent Extent) (last lastSegment, loss error) {
	x.tenants = map[string]*history{}
	ends := f.readWatermarks()
	for number := extent.First; number <= extent.Last; number++ {
		path := f.path(number)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			loss = cmp.Or(loss, fmt.Errorf("%s is missing, so %w", path, ErrLoss))
			continue
		} else if err != nil {
			return last, err
		}
		last = lastSegment{data, scan(data, extent.Salt, number)}
		if last.loss != nil {
			loss = cmp.Or(loss, fmt.Errorf("%s: %w", path, last.loss))
		} else if last.end < ends[number] {
			loss = cmp.Or(loss, fmt.Errorf("%s has records up to byte %d, and had them up to byte %d, so %w", path, last.end, ends[number], ErrLoss))
		}
		for _, frame := range last.frames {
			x.add(frame)
		}
	}
	return last, errors.Join(loss, checkStrays(f, extent.Last))
}

// checkStrays finds a register that is older than the segments, or new.
func checkStrays(f folder, last int64) error {
	segments, err := f.list()
	for path, number := range segments {
		if 0 < number && number <= last {
			continue
		}
		// One that a crash kept out of the register has no frame yet.
		if data, _ := os.ReadFile(path); number == 0 || len(scan(data, f.salt, number).frames) > 0 {
			return fmt.Errorf("the node's database does not know %s, so %w", path, ErrLoss)
		}
	}
	return err
}

func (x *index) add(frame label) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, e := range frame.entries {
		h := x.tenants[frame.tenants[i]]
		if h == nil || h.last().History != e.History {
			x.tenants[strings.Clone(frame.tenants[i])] = &history{entries: []entry{e}}
		} else if e.Sequence > h.last().Sequence {
			h.entries = append(h.entries, e)
		} else if at, found := h.search(e.Sequence); found { // it was carried forward
			h.entries[at] = e
		} else {
			h.entries = slices.Insert(h.entries, at, e)
		}
	}
}

func (x *index) with(tenant string, f func(*history)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if h := x.tenants[tenant]; h != nil {
		f(h)
	}
}

func (x *index) first(tenant string) (head Head) {
	x.with(tenant, func(h *history) { head = h.entries[0].Head })
	return head
}

func (x *index) last(tenant string) (head Head) {
	x.with(tenant, func(h *history) { head = h.last() })
	return head
}

func (x *index) after(tenant string, sequence int64) (entries []entry) {
	x.with(tenant, func(h *history) {
		at, _ := h.search(sequence + 1)
		entries = slices.Clone(h.entries[at:])
	})
	return entries
}

func (x *index) noteSynced(tenant string, place Place) {
	x.with(tenant, func(h *history) {
		if h.last().History == place.History {
			h.unsynced = place.Sequence + 1
		}
	})
}

// unsynced returns a tenant's records up to a segment that its file may lack.
func (x *index) unsynced(tenant string, through int64) (entries []entry) {
	x.with(tenant, func(h *history) {
		at, _ := h.search(h.unsynced)
		entries = slices.DeleteFunc(slices.Clone(h.entries[at:]), func(e entry) bool { return e.segment > through })
	})
	return entries
}

// heads returns the last record of each tenant that has any up to a segment.
func (x *index) heads(through int64) map[string]Head {
	x.mu.Lock()
	defer x.mu.Unlock()
	heads := map[string]Head{}
	for tenant, h := range x.tenants {
		if slices.ContainsFunc(h.entries, func(e entry) bool { return e.segment <= through }) {
			heads[tenant] = h.last()
		}
	}
	return heads
}

// drop forgets the records up to a segment.
func (x *index) drop(through int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for tenant, h := range x.tenants {
		if h.entries = slices.DeleteFunc(h.entries, func(e entry) bool { return e.segment <= through }); len(h.entries) == 0 {
			delete(x.tenants, tenant)
		}
	}
}
