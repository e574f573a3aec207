package journal

import (
	"runtime"
	"sync"
)

const (
	// fullFrameBytes of bodies close a frame to further records.
	fullFrameBytes = 16 << 20
	// keptBufferBytes bounds the buffer that stays for the next frame.
	keptBufferBytes = 1 << 20
)

// writer has those who append at once share a frame. The first of them writes it.
type writer struct {
	journal *Journal

	mu        sync.Mutex
	gathering *group

	// writing is held from a frame's write until the index has it.
	writing sync.Mutex
	// segment is nil until a frame needs one. last is the number of the newest.
	segment    *segment
	last       int64
	buffer     []byte
	watermarks watermarks
	// shared says that the last frame had several records.
	shared bool
}

type group struct {
	records []Record
	bytes   int
	err     error
	done    chan struct{}
}

// append stores records in one frame.
func (w *writer) append(records ...Record) error {
	w.mu.Lock()
	g := w.gathering
	first := g == nil || g.bytes >= fullFrameBytes
	if first {
		g = &group{done: make(chan struct{})}
		w.gathering = g
	}
	for _, r := range records {
		g.records, g.bytes = append(g.records, r), g.bytes+len(r.Body)
	}
	w.mu.Unlock()
	if !first {
		<-g.done
		return g.err
	}

	w.writing.Lock()
	defer close(g.done)
	defer w.writing.Unlock()
	if w.shared {
		runtime.Gosched() // a sync costs the processor as much as a turn, so let those that are ready join
	}
	w.mu.Lock()
	if w.gathering == g {
		w.gathering = nil
	}
	w.mu.Unlock()
	w.shared, g.err = len(g.records) > 1, w.write(g.records)
	return g.err
}

func (w *writer) write(records []Record) error {
	j := w.journal
	if w.segment == nil {
		if err := w.beginSegment(); err != nil {
			return err
		}
	}
	s := w.segment
	frame, l := appendFrame(w.buffer[:0], j.folder.salt, s.number, s.end, records)
	if cap(frame) <= keptBufferBytes {
		w.buffer = frame
	}
	if err := s.append(frame, l); err != nil {
		return err
	}
	w.watermarks.note(j.folder, s.number, s.end)
	j.index.add(l)
	// A segment that cannot be finished now grows on.
	if s.end >= j.config.SegmentBytes && w.finishSegment() == nil {
		j.trimmer.request(false)
	}
	return nil
}

func (w *writer) beginSegment() error {
	j := w.journal
	s, err := createSegment(j.folder, w.last+1)
	if err != nil {
		return err
	}
	w.segment, w.last, s.register = s, s.number, j.config.Register.Extend
	j.trimmer.requestLater()
	return nil
}

func (w *writer) finishSegment() error {
	if err := w.segment.finish(); err != nil {
		return err
	}
	_ = w.segment.file.Close() // all is synced
	w.segment = nil
	return nil
}

// finished returns the last segment that gets no more frames. With all, that is the last of all.
func (w *writer) finished(all bool) (int64, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	switch {
	case w.segment == nil:
		return w.last, nil
	case all:
		return w.last, w.finishSegment()
	}
	return w.last - 1, nil
}

func (w *writer) close() {
	w.watermarks.close()
	if w.segment != nil {
		_ = w.segment.file.Close()
	}
}
