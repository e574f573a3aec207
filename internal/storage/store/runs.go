package store

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	entryBytes = 16
	// pageEntries keeps a page of a run within one page of the file, on average by half.
	pageEntries = 128
	// Larger runs get no filter, which bounds the memory of all filters. There
	// are few of them, and each costs a lookup one page.
	filteredEntries = 4 << 20
	filterBits      = 16
)

// run is a part of a ledger's index: entries sorted by hash, in pages that are
// addressed by the hash's first bits.
type run struct {
	id, lastSeq, entries int64
	bits                 int
	filter               filter
}

type entry struct {
	hash uint64
	seq  int64
}

func readEntry(page []byte) entry {
	return entry{binary.LittleEndian.Uint64(page), int64(binary.LittleEndian.Uint64(page[8:]))}
}

// log2Parts returns how many bits split entries into parts of at most size.
func log2Parts(entries, size int64) int { return bits.Len64(uint64(max(entries-1, 0) / size)) }

func (r *run) page(hash uint64) int64 { return r.id<<32 | int64(hash>>(64-r.bits)) }

// filter is a Bloom filter that keeps each key's bits in one word, so that a
// lookup costs one cache miss. An empty filter may hold anything.
type filter []byte

func (f filter) locate(hash uint64) (word []byte, mask uint64) {
	index, _ := bits.Mul64(hash, uint64(len(f)/8))
	for shift := 0; shift < 36; shift += 6 {
		mask |= 1 << (hash >> shift & 63)
	}
	return f[index*8:], mask
}

func (f filter) add(hash uint64) {
	if len(f) > 0 {
		word, mask := f.locate(hash)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|mask)
	}
}

func (f filter) mayHold(hash uint64) bool {
	if len(f) < 8 {
		return true
	}
	word, mask := f.locate(hash)
	return binary.LittleEndian.Uint64(word)&mask == mask
}

func (l *Ledger) readRuns() {
	query := l.db.Read(`SELECT live, id, last_seq, entries, bits, filter FROM actord_key_runs WHERE ledger = ? ORDER BY last_seq`)
	for row := range query.Text(l.table).Rows() {
		live := row.Int() != 0
		r := &run{row.Int(), row.Int(), row.Int(), int(row.Int() & 31), row.Bytes()}
		if live {
			l.runs = append(l.runs, r)
		} else {
			l.garbage = append(l.garbage, r.id)
		}
	}
}

// search returns the rows that r lists for hash, newest first.
func (l *Ledger) search(r *run, hash uint64) (seqs []int64) {
	if r.filter.mayHold(hash) {
		for _, found := range l.readEntries(nil, r, hash, hash) {
			seqs = append(seqs, found.seq)
		}
	}
	return seqs
}

// readEntries appends r's entries with hashes from low to high whose rows still exist.
func (l *Ledger) readEntries(entries []entry, r *run, low, high uint64) []entry {
	pages := l.db.Read(`SELECT entries FROM actord_key_pages WHERE id BETWEEN ? AND ?`)
	for row := range pages.Int(r.page(low)).Int(r.page(high)).Rows() {
		for page := row.View(); len(page) >= entryBytes; page = page[entryBytes:] {
			e := readEntry(page)
			if low <= e.hash && e.hash <= high && e.seq >= l.floor {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// beginRun makes a run that counts as garbage until finishRun.
func (l *Ledger) beginRun(lastSeq, expected int64) *run {
	r := &run{lastSeq: lastSeq, bits: log2Parts(expected, pageEntries)}
	if expected <= filteredEntries {
		r.filter = make(filter, (expected*filterBits/64+1)*8)
	}
	r.id = l.db.Read(`SELECT max(id) FROM actord_key_runs`).Scalar() + 1
	l.db.Write(`INSERT INTO actord_key_runs VALUES (?, ?, 0, ?, 0, ?, '')`).Int(r.id).Text(l.table).Int(lastSeq).Int(int64(r.bits)).Run()
	return r
}

// writeEntries adds whole pages to r.
func (l *Ledger) writeEntries(r *run, entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return cmp.Compare(b.seq, a.seq)
	})
	var page []byte
	for i, e := range entries {
		r.filter.add(e.hash)
		page = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(page, e.hash), uint64(e.seq))
		if i == len(entries)-1 || r.page(entries[i+1].hash) != r.page(e.hash) {
			l.db.Write(`INSERT INTO actord_key_pages VALUES (?, ?)`).Int(r.page(e.hash)).Blob(page).Run()
			page = page[:0]
		}
	}
	r.entries += int64(len(entries))
}

func (l *Ledger) finishRun(r *run) {
	l.db.Write(`UPDATE actord_key_runs SET live = 1, entries = ?, filter = ? WHERE id = ?`).Int(r.entries).Blob(r.filter).Int(r.id).Run()
}

// flush turns the tail into a run if it has at least so many rows.
func (l *Ledger) flush(atLeast int) {
	if len(l.tail) < atLeast {
		return
	}
	entries := make([]entry, 0, len(l.tail))
	for id, seq := range l.tail {
		entries = append(entries, entry{id.hash(), seq})
	}
	r := l.beginRun(l.next-1, int64(len(entries)))
	l.writeEntries(r, entries)
	l.finishRun(r)
	l.runs = append(l.runs, r)
	clear(l.tail)
}
