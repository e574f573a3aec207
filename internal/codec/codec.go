// Package codec turns handlers' Go values into JSON and back, and describes
// them as schemas.
//
// It exists because encoding/json is several times slower inside a guest and
// drops data silently. A type that would not survive the round trip is refused
// when its Codec is made; a value that would not (NaN, invalid UTF-8) is
// refused when it is encoded.
//
// In a guest every function call costs some 15 ns, so the common forms are read
// and written through field offsets, in few calls, and not through reflect.Value.
package codec

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/actord/actord/app"
)

// maxDepth ends the walk of a value that contains itself.
const maxDepth = 1000

// Codec converts values of type T.
type Codec[T any] struct {
	shape *shape
}

// For returns the Codec of T, or says which part of T cannot be stored.
func For[T any]() (Codec[T], error) {
	s, err := shapeOf(reflect.TypeFor[T]())
	return Codec[T]{s}, err
}

// Schema describes the JSON form of T.
func (c Codec[T]) Schema() *app.Schema { return c.shape.schema(false) }

// ProbedSchema is Schema with the JSON types of the parts that encode themselves. It
// runs their methods, so it must wait until all package variables are initialised.
func (c Codec[T]) ProbedSchema() *app.Schema { return c.shape.schema(true) }

// Exact reports whether decoding a value's JSON gives just what assigning it does. Copy and Settle then need no Settler.
func (c Codec[T]) Exact() bool { return c.shape.exact }

// Append appends the JSON form of *v to buf. Equal values give equal bytes.
func (c Codec[T]) Append(buf []byte, v *T) ([]byte, error) {
	return c.shape.encode(buf, unsafe.Pointer(v), 0)
}

// Decode fills *v, which must be zero, from stored data. It skips fields that
// T lacks. Empty data leaves *v zero. Strings may share the memory of data,
// which must therefore never change.
func (c Codec[T]) Decode(data []byte, v *T) error {
	return c.shape.decode(data, unsafe.Pointer(v), false)
}

// DecodeInput is Decode for data from a caller: it also runs the Validate
// method of each value that has one.
func (c Codec[T]) DecodeInput(data []byte, v *T) error {
	return c.shape.decode(data, unsafe.Pointer(v), true)
}

// Marshal encodes v with the Codec of its type.
func Marshal[T any](v T) ([]byte, error) {
	c, err := For[T]()
	if err != nil {
		return nil, err
	}
	return c.Append(make([]byte, 0, 64), &v)
}

// Unmarshal decodes data with the Codec of T.
func Unmarshal[T any](data []byte) (T, error) {
	var v T
	c, err := For[T]()
	if err == nil {
		err = c.Decode(bytes.Clone(data), &v)
	}
	return v, err
}

// Dynamic converts the values of one type within an interface I.
type Dynamic[I any] struct {
	shape *shape
}

// ForType returns the Dynamic of t, a pointer to which must implement I.
func ForType[I any](t reflect.Type) (Dynamic[I], error) {
	s, err := shapeOf(t)
	return Dynamic[I]{s}, err
}

// Schema describes the JSON form of the type.
func (c Dynamic[I]) Schema() *app.Schema { return c.shape.schema(false) }

// ProbedSchema is as that of a Codec.
func (c Dynamic[I]) ProbedSchema() *app.Schema { return c.shape.schema(true) }

// Exact reports whether decoding a value's JSON gives just what assigning it does.
func (c Dynamic[I]) Exact() bool { return c.shape.exact }

// Append appends the JSON form of v, which holds a value of the type or a pointer to one.
func (c Dynamic[I]) Append(buf []byte, v I) ([]byte, error) {
	// An interface points to such a value, as it would hold a pointer to it.
	p := *dataWord(&v)
	if !c.Exact() {
		copied := reflect.New(c.shape.typ)
		copied.Elem().Set(reflect.Indirect(reflect.ValueOf(v)))
		p = copied.UnsafePointer()
	}
	return c.shape.encode(buf, p, 0)
}

// Decode returns a pointer to a new value read from data, as Codec.Decode reads it.
func (c Dynamic[I]) Decode(data []byte) (I, error) {
	v := reflect.New(c.shape.typ)
	return v.Interface().(I), c.shape.decode(data, v.UnsafePointer(), false)
}

// Copy returns a pointer to a value that shares nothing with v, which Decode has returned.
func (c Dynamic[I]) Copy(v I) (I, error) {
	copied := reflect.New(c.shape.typ)
	copied.Elem().Set(c.shape.at(*dataWord(&v)))
	return copied.Interface().(I), new(Settler).separate(c.shape, copied.UnsafePointer())
}

// pathError names the part of a value in which an error arose.
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return e.path + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

func within(step string, err error) error {
	inner, ok := err.(*pathError) //nolint:errorlint // only a direct child extends the path
	switch {
	case !ok:
		return &pathError{step, err}
	case len(inner.path) > 200:
		return inner
	default:
		return &pathError{step + "." + inner.path, inner.err}
	}
}
