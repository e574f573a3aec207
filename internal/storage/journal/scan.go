package journal

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// ErrLoss means that records are gone, and that nothing says whose they were.
var ErrLoss = errors.New("acknowledged writes may be lost")

// scanned is what a segment holds.
type scanned struct {
	frames []label
	// end is where the next frame goes.
	end int64
	// loss is an ErrLoss for the first stretch that could not be read, if there is one.
	loss error
}

// scan finds the frames of a segment. It drops a last frame that is torn. A frame
// that was synced stays also if it is damaged, which shows when its bodies are read.
func scan(data []byte, salt uint64, segment int64) (s scanned) {
	lose := func(format string, args ...any) {
		if s.loss == nil {
			s.loss = fmt.Errorf(format+", so %w", append(args, ErrLoss)...)
		}
	}
	size, sealed := int64(len(data)), true
	for s.end < size {
		l, at, found := findLabel(data, s.end, salt, segment)
		if !found {
			break
		}
		if l.offset != s.end {
			lose("bytes %d to %d are damaged", s.end, l.offset)
		}
		s.frames, s.end = append(s.frames, l), l.end()
		if sealed = at != l.offset; !sealed && s.end <= size {
			_, sealed = parseLabel(data[l.bodiesEnd():], salt, segment)
		}
	}
	// Room for a frame, and more, is synced before the frame is written.
	if s.end+labelFixed > size || labelIsCut(data[s.end:], salt, s.end) {
		lose("it is cut off at byte %d", size)
	} else if last := len(s.frames) - 1; !sealed && slices.ContainsFunc(s.frames[last].entries, func(e entry) bool {
		return checksum(data[e.offset:][:e.size]) != e.checksum
	}) {
		s.frames, s.end = s.frames[:last], s.frames[last].offset
	}
	return s
}

// labelIsCut reports whether data, which is the rest of a file from offset, holds only the start of a label.
func labelIsCut(data []byte, salt uint64, offset int64) bool {
	return le.Uint64(data) == salt && int64(le.Uint64(data[saltBytes+8:])) == offset && int(le.Uint32(data[saltBytes+4:])) > len(data)
}

// findLabel returns the first label of a frame that begins at from or later, and where that copy is.
func findLabel(data []byte, from int64, salt uint64, segment int64) (l label, at int64, found bool) {
	pattern := le.AppendUint64(nil, salt)
	for at = from; ; at++ {
		skipped := bytes.Index(data[at:], pattern)
		if skipped < 0 {
			return l, 0, false
		}
		at += int64(skipped)
		if l, found = parseLabel(data[at:], salt, segment); found && l.offset >= from && (l.offset == at || l.offset < at && l.bodiesEnd() == at) {
			return l, at, true
		}
	}
}
