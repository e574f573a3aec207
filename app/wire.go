package app

import (
	"encoding/binary"
	"unsafe"
)

// Wire is a message of the ABI.
type Wire interface {
	// fields visits each field in order, which both writes and reads it.
	fields(c *coder)
}

// Codec encodes and decodes messages, one at a time. Keeping one spares each message an allocation.
type Codec struct{ coder coder }

// Encode appends message to buf.
func (c *Codec) Encode(buf []byte, message Wire) []byte {
	c.coder = coder{buf: buf}
	message.fields(&c.coder)
	buf, c.coder.buf = c.coder.buf, nil
	return buf
}

// Decode fills message from data. Its strings and byte slices share the memory of
// data, which the caller gives up.
func (c *Codec) Decode(data []byte, message Wire) error {
	c.coder = coder{buf: data, reading: true}
	message.fields(&c.coder)
	whole := !c.coder.malformed && len(c.coder.buf) == 0
	if c.coder.buf = nil; !whole {
		return Errorf(HandlerFailed, "a message of %d bytes does not follow ABI version %d", len(data), ABIVersion)
	}
	return nil
}

type coder struct {
	buf       []byte
	reading   bool
	malformed bool
}

// The methods below call little else, since calls are dear inside a guest.

func (c *coder) fail() { c.malformed, c.buf = true, nil }

func (c *coder) int(v *int64) {
	switch {
	case !c.reading:
		c.buf = binary.LittleEndian.AppendUint64(c.buf, uint64(*v))
	case len(c.buf) < 8:
		c.fail()
	default:
		*v, c.buf = int64(binary.LittleEndian.Uint64(c.buf)), c.buf[8:]
	}
}

func (c *coder) bool(v *bool) {
	switch {
	case !c.reading && *v:
		c.buf = append(c.buf, 1)
	case !c.reading:
		c.buf = append(c.buf, 0)
	case len(c.buf) < 1:
		c.fail()
	default:
		*v, c.buf = c.buf[0] != 0, c.buf[1:]
	}
}

func (c *coder) text(v *string) {
	if !c.reading {
		if c.buf = binary.LittleEndian.AppendUint32(c.buf, uint32(len(*v))); *v != "" {
			c.buf = append(c.buf, *v...)
		}
		return
	}
	if len(c.buf) < 4 || int(binary.LittleEndian.Uint32(c.buf)) > len(c.buf)-4 {
		c.fail()
		return
	}
	n := int(binary.LittleEndian.Uint32(c.buf))
	if n > 0 {
		*v = unsafe.String(&c.buf[4], n)
	}
	c.buf = c.buf[4+n:]
}

func (c *coder) bytes(v *[]byte) {
	view := unsafe.String(unsafe.SliceData(*v), len(*v))
	if c.text(&view); c.reading && view != "" {
		*v = unsafe.Slice(unsafe.StringData(view), len(view))
	}
}

// goesOn reports whether a message has the fields that follow, which may be left off its end.
func (c *coder) goesOn(set bool) bool {
	if c.reading {
		return len(c.buf) > 0
	}
	return set
}

// has codes whether an optional field is there.
func (c *coder) has(present bool) bool {
	c.bool(&present)
	return present
}

// made makes room for such a field when reading.
func made[T any](v **T) bool {
	if *v == nil {
		*v = new(T)
	}
	return true
}

// list codes the length of *v, and makes room for the items when reading.
func list[T any](c *coder, v *[]T) int {
	if !c.reading {
		c.buf = binary.LittleEndian.AppendUint32(c.buf, uint32(len(*v)))
		return len(*v)
	}
	// Every item takes at least four bytes, so a false count allocates little.
	if len(c.buf) < 4 || int(binary.LittleEndian.Uint32(c.buf)) >= len(c.buf)/4 {
		c.fail()
		return 0
	}
	if n := binary.LittleEndian.Uint32(c.buf); n > 0 {
		*v = make([]T, n)
	}
	c.buf = c.buf[4:]
	return len(*v)
}
