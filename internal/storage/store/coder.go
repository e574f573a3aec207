package store

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("the commit is malformed")

// coder appends values to data or, if it is reading, fills them from data. So one
// list of fields serves both ways. Its first error sticks and empties it.
type coder struct {
	data    []byte
	reading bool
	err     error
}

func (c *coder) fail(err error) {
	if c.data = nil; c.err == nil {
		c.err = err
	}
}

func (c *coder) uint(v *uint64) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, *v)
		return
	}
	var size int
	if *v, size = binary.Uvarint(c.data); size <= 0 {
		c.fail(errMalformed)
		return
	}
	c.data = c.data[size:]
}

func (c *coder) int(values ...*int64) {
	for _, v := range values {
		number := uint64(*v)
		if c.uint(&number); c.reading {
			*v = int64(number)
		}
	}
}

func (c *coder) bool(v *bool) {
	var number uint64
	if *v {
		number = 1
	}
	if c.uint(&number); c.reading {
		*v = number != 0
	}
}

// length codes the length of something whose items take at least a byte each.
func (c *coder) length(n int) int {
	number := uint64(n)
	if c.uint(&number); c.reading && number > uint64(len(c.data)) {
		c.fail(errMalformed)
		return 0
	}
	return int(number)
}

func (c *coder) take(n int) (taken []byte) {
	if n > len(c.data) {
		c.fail(errMalformed)
	} else if n > 0 {
		taken, c.data = c.data[:n:n], c.data[n:]
	}
	return taken
}

func (c *coder) bytes(v *[]byte) {
	if n := c.length(len(*v)); c.reading {
		*v = c.take(n)
	} else {
		c.data = append(c.data, *v...)
	}
}

func (c *coder) text(values ...*string) {
	for _, v := range values {
		if n := c.length(len(*v)); c.reading {
			*v = string(c.take(n))
		} else {
			c.data = append(c.data, *v...)
		}
	}
}

func (c *coder) id(v *ID) {
	if c.reading {
		copy(v[:], c.take(len(v)))
	} else {
		c.data = append(c.data, v[:]...)
	}
}

func list[T any](c *coder, present bool, items *[]T, item func(*coder, *T)) {
	if !present {
		return
	}
	for i, n := 0, c.length(len(*items)); i < n && c.err == nil; i++ {
		if c.reading {
			*items = append(*items, *new(T))
		}
		item(c, &(*items)[i])
	}
}

// made returns *pointer, which is nil at first when reading.
func made[T any](pointer **T) *T {
	if *pointer == nil {
		*pointer = new(T)
	}
	return *pointer
}
