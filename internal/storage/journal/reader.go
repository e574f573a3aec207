package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrDamaged means that a record does not match its checksum.
var ErrDamaged = errors.New("a record in the journal is damaged")

// reader reads bodies, and keeps open the segment that it read last.
type reader struct {
	folder  folder
	segment int64
	file    *os.File
}

func (r *reader) body(e entry) (body []byte, err error) {
	if r.file == nil || r.segment != e.segment {
		r.close()
		if r.file, err = os.Open(r.folder.path(e.segment)); err != nil {
			return nil, err
		}
		r.segment = e.segment
	}
	body = make([]byte, e.size)
	if _, err := r.file.ReadAt(body, e.offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if checksum(body) != e.checksum {
		return nil, fmt.Errorf("%w at byte %d of %s", ErrDamaged, e.offset, r.file.Name())
	}
	return body, nil
}

func (r *reader) close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}
