package journal

import (
	"errors"

	"github.com/actord/actord/internal/storage/files"
)

// A sync of blocks that a file already has is several times faster than one that
// grows it. So a segment is filled with zeros ahead of its frames, in growing steps.
const (
	firstGrowth = 64 << 10
	maxGrowth   = 1 << 20
)

var zeros [maxGrowth]byte

// segment is the file that frames are appended to.
type segment struct {
	file   files.File
	number int64
	// register, if set, is yet to be told of the segment.
	register func(number int64) error
	// The next frame goes at end. Up to room the file is synced zeros.
	end, room int64
	// spoiled says that there may be a frame at end, which nobody was told is stored.
	spoiled bool
}

func createSegment(f folder, number int64) (*segment, error) {
	file, err := files.Create(f.path(number))
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, number: number}
	if err = s.makeRoom(0); err == nil {
		err = files.SyncFolder(f.dir)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// resumeSegment makes durable what a scan has found in data, and nothing else.
// The last process may have died before its last sync, or after one that failed.
func resumeSegment(f folder, number int64, data []byte, found scanned) (*segment, error) {
	file, err := files.Open(f.path(number))
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, number: number, end: found.end, room: found.end, spoiled: true}
	if len(found.frames) > 0 {
		last := found.frames[len(found.frames)-1]
		_, err = file.WriteAt(data[last.offset:last.end()], last.offset)
	}
	if err == nil {
		err = s.mend()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *segment) store(data []byte, offset int64) error {
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return err
	}
	return s.file.Sync()
}

// mend wipes out a spoiled frame, whose sequence numbers are about to be used again.
func (s *segment) mend() (err error) {
	if s.spoiled {
		err = s.store(zeros[:labelFixed], s.end)
		s.spoiled = err != nil
	}
	return err
}

// makeRoom leaves some zeros even after a frame of that size, by which scan knows that the file is whole.
func (s *segment) makeRoom(frameBytes int64) error {
	needed := s.end + frameBytes + labelFixed
	if needed <= s.room {
		return nil
	}
	room := needed + min(max(s.room, firstGrowth), maxGrowth)
	for at := s.room; at < room; at += maxGrowth {
		if _, err := s.file.WriteAt(zeros[:min(room-at, maxGrowth)], at); err != nil {
			return err
		}
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	s.room = room
	return nil
}

// append returns when the frame is synced. frame is what appendFrame gave with l.
func (s *segment) append(frame []byte, l label) error {
	if s.register != nil {
		if err := s.register(s.number); err != nil {
			return err
		}
		s.register = nil
	}
	if err := s.mend(); err != nil {
		return err
	}
	if err := s.makeRoom(l.end() - l.offset); err != nil {
		return err
	}
	if err := s.store(frame, s.end); err != nil {
		s.spoiled = true
		_ = s.mend() // or else the next append does
		return err
	}
	// The frame is stored without this copy, which only helps to find damage.
	_, _ = s.file.WriteAt(frame[:l.size], l.bodiesEnd())
	s.end = l.end()
	return nil
}

// finish prepares for another segment to follow.
func (s *segment) finish() error {
	if err := s.mend(); err != nil {
		return err
	}
	return s.file.Sync()
}
