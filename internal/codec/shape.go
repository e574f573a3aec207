package codec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"
)

type form int

// Words come first, up to floatForm, and then strings, up to textForm.
const (
	boolForm form = iota
	intForm
	uintForm
	floatForm
	stringForm
	bytesForm
	durationForm
	quotedForm // a number within a string
	timeForm
	textForm   // by the type's own methods for text
	jsonForm   // by the type's own methods, of which at least one is for JSON
	numberForm // json.Number
	anyForm
	structForm
	pointerForm
	listForm
	mapForm
)

// shape is what reflection found out about a type.
type shape struct {
	typ  reflect.Type
	form form
	size uintptr
	// flat means that assigning a value copies all of it, and exact that the way
	// through JSON gives just the same.
	flat, exact bool
	// nilable means that null is a value: the first word is a pointer that may be nil.
	nilable bool
	// bits is a number's width, and length an array's.
	bits, length int
	// pointer holds a nil pointer to the type, and so does each of the interfaces that such a pointer implements.
	pointer any
	methods
	key, elem *shape
	// values is a slice of a map's values.
	values reflect.Type
	fields []field
	// hidden may be set for a type with its own encoding.
	hidden *layout
}

type validator interface{ Validate() error }

var known = struct {
	sync.Mutex
	shapes shapes
}{shapes: shapes{}}

type shapes map[reflect.Type]*shape

func shapeOf(t reflect.Type) (*shape, error) {
	known.Lock()
	defer known.Unlock()
	if s := known.shapes[t]; s != nil {
		return s, nil
	}
	// A failed walk leaves half-made shapes, which must not be kept.
	found := shapes{}
	s, err := found.of(t)
	if err == nil {
		err = found.checkNames()
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be stored: %w", t, err)
	}
	maps.Copy(known.shapes, found)
	return s, nil
}

func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func (found shapes) of(t reflect.Type) (*shape, error) {
	if s := found[t]; s != nil {
		return s, nil
	}
	s := &shape{typ: t, size: t.Size()}
	s.pointer = reflect.Zero(reflect.PointerTo(t)).Interface()
	s.methods = methodsOf(s.pointer)
	found[t] = s
	switch {
	case t == reflect.TypeFor[time.Duration]():
		s.form, s.flat, s.exact = durationForm, true, true
	case t == reflect.TypeFor[time.Time]():
		s.form, s.flat = timeForm, true
	case t.PkgPath() == "encoding/json" && t.Name() == "Number":
		s.form, s.flat = numberForm, true
	case encodesItself(t) || decodesItself(t):
		return s, s.useMethods()
	default:
		return s, found.fill(s)
	}
	return s, nil
}

var scalarForms = map[reflect.Kind]form{
	reflect.Bool: boolForm, reflect.String: stringForm, reflect.Float32: floatForm, reflect.Float64: floatForm,
	reflect.Int: intForm, reflect.Int8: intForm, reflect.Int16: intForm, reflect.Int32: intForm, reflect.Int64: intForm,
	reflect.Uint: uintForm, reflect.Uint8: uintForm, reflect.Uint16: uintForm, reflect.Uint32: uintForm, reflect.Uint64: uintForm,
}

func canBeNil(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, t.Kind())
}

func (found shapes) fill(s *shape) (err error) {
	t, kind := s.typ, s.typ.Kind()
	s.nilable = canBeNil(t)
	switch scalar, isScalar := scalarForms[kind]; {
	case isScalar:
		s.form, s.bits, s.exact, s.flat = scalar, 8*int(s.size), true, true
	case kind == reflect.Interface && t.NumMethod() == 0:
		s.form = anyForm
	case kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		s.form = bytesForm
		s.elem, err = found.of(t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		s.form = listForm
		s.elem, err = found.of(t.Elem())
		if kind == reflect.Array {
			s.flat, s.exact, s.length = s.elem.flat, s.elem.exact, t.Len()
		}
	case kind == reflect.Pointer:
		s.form = pointerForm
		if canBeNil(t.Elem()) {
			return fmt.Errorf("%s has two ways to be nil, and JSON has one", t)
		}
		s.elem, err = found.of(t.Elem())
	case kind == reflect.Map:
		s.form, s.values = mapForm, reflect.SliceOf(t.Elem())
		if s.key, err = found.of(t.Key()); err != nil {
			return err
		}
		if !slices.Contains([]form{stringForm, intForm, uintForm, timeForm, textForm}, s.key.form) {
			return fmt.Errorf("a map key must be a string, an integer or text, not %s", t.Key())
		}
		s.elem, err = found.of(t.Elem())
	case kind == reflect.Struct:
		s.form = structForm
		err = found.addFields(s, t, 0)
		s.flat = !slices.ContainsFunc(s.fields, func(f field) bool { return !f.shape.flat })
		s.exact = !slices.ContainsFunc(s.fields, func(f field) bool { return !f.shape.exact })
	default:
		return fmt.Errorf("%s has no JSON form", t)
	}
	return err
}

// at is the value at p, for what is too rare to be worth doing without reflection.
func (s *shape) at(p unsafe.Pointer) reflect.Value {
	return reflect.ValueOf(bound(s.pointer, p)).Elem()
}

func (s *shape) validate(p unsafe.Pointer) error { return bound(s.validator, p).Validate() }

// bound returns an interface value that holds p in place of a nil pointer of p's type.
func bound[I any](value I, p unsafe.Pointer) I {
	*dataWord(&value) = p
	return value
}

// dataWord finds the pointer within an interface value.
func dataWord[I any](value *I) *unsafe.Pointer {
	return &(*[2]unsafe.Pointer)(unsafe.Pointer(value))[1]
}
