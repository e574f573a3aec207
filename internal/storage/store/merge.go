package store

import "slices"

const (
	// At least mergeWidth runs are merged, and only if that makes the oldest
	// mergeGrowth times larger. So runs stay few, and each entry moves seldom.
	mergeWidth  = 6
	mergeGrowth = 5
	// These bound what one Tidy merges and removes.
	sliceEntries = 8 << 10
	slicePages   = 256
)

// merge joins neighbouring runs, one range of hashes at a time.
type merge struct {
	sources []*run
	into    *run
	// There are 2^bits ranges, and done of them are written.
	bits int
	done uint64
}

func (l *Ledger) tidyRuns() (more bool) {
	switch {
	case l.merge != nil:
		l.mergeSlice()
	case len(l.runs) > 0 && l.runs[0].lastSeq < l.floor:
		l.replaceRuns(l.runs[:1])
	case len(l.garbage) > 0:
		l.collectSlice()
	default:
		l.beginMerge()
		return l.merge != nil
	}
	return true
}

func (l *Ledger) beginMerge() {
	var total int64
	for _, r := range l.runs {
		total += r.entries
	}
	for sources := l.runs; len(sources) >= mergeWidth; sources = sources[1:] {
		if sources[0].entries*mergeGrowth <= total {
			into := l.beginRun(sources[len(sources)-1].lastSeq, total)
			l.merge = &merge{sources: slices.Clone(sources), into: into, bits: log2Parts(total, sliceEntries)}
			return
		}
		total -= sources[0].entries
	}
}

func (l *Ledger) mergeSlice() {
	m := l.merge
	low := m.done << (64 - m.bits)
	high := low | ^uint64(0)>>m.bits
	entries := make([]entry, 0, sliceEntries)
	for _, source := range m.sources {
		entries = l.readEntries(entries, source, low, high)
	}
	l.writeEntries(m.into, entries)
	if m.done++; m.done == 1<<m.bits {
		l.finishRun(m.into)
		l.replaceRuns(m.sources, m.into)
		l.merge = nil
	}
}

func (l *Ledger) replaceRuns(old []*run, with ...*run) {
	for _, r := range old {
		l.db.Write(`UPDATE actord_key_runs SET live = 0, filter = '' WHERE id = ?`).Int(r.id).Run()
		l.garbage = append(l.garbage, r.id)
	}
	at := slices.Index(l.runs, old[0])
	l.runs = slices.Replace(l.runs, at, at+len(old), with...)
}

func (l *Ledger) collectSlice() {
	id := l.garbage[0]
	removed := l.db.Write(`DELETE FROM actord_key_pages WHERE id IN (SELECT id FROM actord_key_pages WHERE id >= ? AND id < ? LIMIT ?)`).
		Int(id << 32).Int((id + 1) << 32).Int(slicePages).Run()
	if removed < slicePages {
		l.db.Write(`DELETE FROM actord_key_runs WHERE id = ?`).Int(id).Run()
		l.garbage = l.garbage[1:]
	}
}
