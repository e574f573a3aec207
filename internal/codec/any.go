package codec

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"
)

// encodeAny encodes a value by the shape of its own type.
func encodeAny(buf []byte, v any, depth int) ([]byte, error) {
	s, p, err := unbox(v)
	if err != nil {
		return nil, err
	}
	return s.encode(buf, p, depth)
}

// unbox returns the shape and the address of a copy of what an interface holds.
func unbox(v any) (*shape, unsafe.Pointer, error) {
	value := reflect.ValueOf(v)
	s, err := shapeOf(value.Type())
	copied := reflect.New(value.Type())
	copied.Elem().Set(value)
	return s, copied.UnsafePointer(), err
}

// any reads a value other than null into the types that encoding/json uses.
func (d *decoder) any(into *any) (err error) {
	switch d.peek() {
	case '{':
		*into, err = read[map[string]any](d)
	case '[':
		*into, err = read[[]any](d)
	case '"':
		*into, err = d.string()
	case 't', 'f':
		*into, err = read[bool](d)
	default:
		*into, err = d.anyNumber()
	}
	return err
}

func read[T any](d *decoder) (v T, err error) {
	s, _ := shapeOf(reflect.TypeFor[T]())
	err = d.value(s, unsafe.Pointer(&v))
	return v, err
}

// anyNumber reads a float64, unless that would change the digits of a 64-bit integer.
func (d *decoder) anyNumber() (any, error) {
	const exactDigits = 15
	start := d.at
	f, err := read[float64](d)
	if text := d.data[start:d.at]; len(text) > exactDigits && !strings.ContainsAny(text, ".eE") && strconv.FormatFloat(f, 'f', -1, 64) != text {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return n, nil
		}
	}
	return f, err
}
