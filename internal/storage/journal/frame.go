package journal

import (
	"encoding/binary"
	"hash/crc32"
)

// A frame holds the records that share one sync:
//
//	label | bodies | label
//
// The label lists the records, with a checksum for each body. Its second copy is
// written once the sync has succeeded, and so tells damage from a write that was
// torn by a loss of power. Either copy says whose records a damaged frame held.
//
//	salt (8) | checksum (4) | size of the label (4) | the frame's offset (8) | entries
//	entry: kind (1) | history (8) | sequence (8) | size (4) | checksum (4) | length of the name (1) | tenant
//
// The salt is random and secret, so that a search for a label cannot be misled by a body.
const (
	saltBytes  = 8
	labelFixed = saltBytes + 4 + 4 + 8
	entryFixed = 1 + 8 + 8 + 4 + 4 + 1
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// entry is a record whose body is in a segment.
type entry struct {
	Head
	segment, offset int64
	size, checksum  uint32
}

// label describes a frame. Its tenants and entries go together by index.
type label struct {
	offset, size int64
	tenants      []string
	entries      []entry
}

// bodiesEnd is where the second copy of the label begins.
func (l *label) bodiesEnd() int64 {
	last := l.entries[len(l.entries)-1]
	return last.offset + int64(last.size)
}

func (l *label) end() int64 { return l.bodiesEnd() + l.size }

func labelBytes(records []Record) (size int64) {
	for i := range records {
		size += entryFixed + int64(len(records[i].Tenant))
	}
	return labelFixed + size
}

// appendFrame appends a frame, without the second copy of its label, that is to be at an offset of a segment.
func appendFrame(out []byte, salt uint64, segment, offset int64, records []Record) ([]byte, label) {
	l := label{offset: offset, size: labelBytes(records)}
	start, next := len(out), offset+l.size
	out = le.AppendUint64(le.AppendUint32(le.AppendUint32(le.AppendUint64(out, salt), 0), uint32(l.size)), uint64(offset))
	for i := range records {
		r := &records[i]
		e := entry{r.Head, segment, next, uint32(len(r.Body)), checksum(r.Body)}
		if r.lost {
			e.checksum = ^e.checksum
		}
		l.tenants, l.entries, next = append(l.tenants, r.Tenant), append(l.entries, e), next+int64(e.size)
		out = le.AppendUint64(le.AppendUint64(append(out, byte(e.Kind)), uint64(e.History)), uint64(e.Sequence))
		out = append(append(le.AppendUint32(le.AppendUint32(out, e.size), e.checksum), byte(len(r.Tenant))), r.Tenant...)
	}
	le.PutUint32(out[start+saltBytes:], labelChecksum(segment, out[start:]))
	for i := range records {
		out = append(out, records[i].Body...)
	}
	return out, l
}

// labelChecksum covers the segment's number, so that a file under another's name is no segment.
func labelChecksum(segment int64, label []byte) uint32 {
	return crc32.Update(uint32(segment), castagnoli, label[saltBytes+4:])
}

// parseLabel reports false unless data starts with a sound label.
func parseLabel(data []byte, salt uint64, segment int64) (l label, ok bool) {
	if len(data) < labelFixed || le.Uint64(data) != salt {
		return l, false
	}
	l.size, l.offset = int64(le.Uint32(data[saltBytes+4:])), int64(le.Uint64(data[saltBytes+8:]))
	if l.size <= labelFixed || l.size > int64(len(data)) || le.Uint32(data[saltBytes:]) != labelChecksum(segment, data[:l.size]) {
		return l, false
	}
	next := l.offset + l.size
	for rest := data[labelFixed:l.size]; len(rest) > 0; {
		if len(rest) < entryFixed || len(rest) < entryFixed+int(rest[entryFixed-1]) {
			return l, false
		}
		head := Head{Kind(rest[0]), Place{int64(le.Uint64(rest[1:])), int64(le.Uint64(rest[9:]))}}
		e, size := entry{head, segment, next, le.Uint32(rest[17:]), le.Uint32(rest[21:])}, entryFixed+int(rest[entryFixed-1])
		l.tenants, l.entries = append(l.tenants, string(rest[entryFixed:size])), append(l.entries, e)
		rest, next = rest[size:], next+int64(e.size)
	}
	return l, true
}
