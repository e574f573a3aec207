package disk

import "math/rand/v2"

const sectorBytes = 512

// file is what a sync has made durable, and the changes since.
type file struct {
	synced   []byte
	unsynced []change
	// size is what programs see, and dropped says that they also see writes which no sync will store.
	size    int
	dropped bool
}

// change writes data at offset or, without data, cuts the file off there.
type change struct {
	offset int
	data   []byte
}

// writeCall says what kind of call a write is.
func (f *file) writeCall(offset, size int) Calls {
	if offset+size > f.size {
		return Writes | growth
	}
	return Writes
}

func (f *file) note(c change) {
	if f.size = max(f.size, c.offset+len(c.data)); c.data == nil {
		f.size = c.offset
	}
	f.unsynced = append(f.unsynced, c)
}

func (f *file) apply(c change) {
	if missing := c.offset + len(c.data) - len(f.synced); missing > 0 {
		f.synced = append(f.synced, make([]byte, missing)...)
	}
	if copy(f.synced[c.offset:], c.data); c.data == nil {
		f.synced = f.synced[:c.offset]
	}
}

func (f *file) sync() {
	for _, c := range f.unsynced {
		f.apply(c)
	}
	f.unsynced = nil
}

// dropPages is what Linux does when a sync fails: it counts the pages as written, whether or not they were.
func (f *file) dropPages(random *rand.Rand, counts *Counts) {
	f.keepSome(random, counts, true)
	f.dropped = true
}

// losePower keeps some of the unsynced changes, with no regard to their order.
func (f *file) losePower(random *rand.Rand, counts *Counts) { f.keepSome(random, counts, false) }

func (f *file) keepSome(random *rand.Rand, counts *Counts, truncates bool) {
	// With even odds alone, a whole transaction would hardly ever survive or vanish.
	keep := []float64{0, 0.5, 0.9, 1}[random.IntN(4)]
	for _, c := range f.unsynced {
		switch {
		case random.Float64() < keep || c.data == nil && truncates:
			f.apply(c)
		case c.data == nil || keep == 0 || random.IntN(2) == 0:
			counts.Dropped++
		default:
			counts.Torn++
			f.tear(c, random)
		}
	}
	f.unsynced = nil
}

// tear leaves each sector of a write old, new or noise. Bytes that it does not change
// stay, as SQLite assumes by default: the kernel writes those too, with each whole page.
func (f *file) tear(c change, random *rand.Rand) {
	for len(c.data) > 0 {
		size := min(len(c.data), sectorBytes-c.offset%sectorBytes)
		part := change{c.offset, c.data[:size]}
		switch random.IntN(3) {
		case 0:
			for i := range part.data {
				if at := part.offset + i; at >= len(f.synced) || f.synced[at] != part.data[i] {
					part.data[i] = byte(random.Uint32())
				}
			}
			f.apply(part)
		case 1:
			f.apply(part)
		}
		c = change{c.offset + size, c.data[size:]}
	}
}
