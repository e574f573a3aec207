package codec

import (
	"reflect"
	"unsafe"
)

// A type with its own encoding may hide anything, so in general only the way through
// its JSON copies it or settles it. That takes microseconds in a guest. But most such
// types, decimals among them, hide only numbers and strings, which can be copied as they lie.

// layout says where a value's memory refers to more memory.
type layout struct {
	size       uintptr
	references []reference
}

type reference struct {
	offset uintptr
	// typ is a string, a slice whose items refer to nothing, or a pointer to a number of math/big, which has the layout target.
	typ      reflect.Type
	kind     reflect.Kind
	itemSize uintptr
	target   *layout
}

// layoutOf returns nil for a type that refers to anything else. A pointer's identity may be part of its meaning.
func layoutOf(t reflect.Type) *layout {
	l := &layout{size: t.Size()}
	if !l.add(t, 0) {
		return nil
	}
	return l
}

func (l *layout) add(t reflect.Type, offset uintptr) bool {
	r := reference{offset: offset, typ: t, kind: t.Kind()}
	switch {
	case r.kind == reflect.String:
	case r.kind == reflect.Struct:
		for f := range t.Fields() {
			if !l.add(f.Type, offset+f.Offset) {
				return false
			}
		}
		return true
	case r.kind == reflect.Slice && isNumbers(t.Elem()):
		r.itemSize = t.Elem().Size()
	case r.kind == reflect.Pointer && t.Elem().PkgPath() == "math/big":
		if r.target = layoutOf(t.Elem()); r.target == nil {
			return false
		}
	default:
		return isNumbers(t)
	}
	l.references = append(l.references, r)
	return true
}

// isNumbers reports whether t is a number, a bool or an array of them.
func isNumbers(t reflect.Type) bool {
	if t.Kind() == reflect.Array {
		return isNumbers(t.Elem())
	}
	_, scalar := scalarForms[t.Kind()]
	return scalar && t.Kind() != reflect.String
}

// separate gives the value at p its own copy of all that it can change. It reports false for
// a pointer to a zero number, which some decimals share and know by its address as a sign.
func (l *layout) separate(p unsafe.Pointer) bool {
	for i := range l.references {
		r := &l.references[i]
		at := (*unsafe.Pointer)(unsafe.Add(p, r.offset))
		switch {
		case *at == nil || r.kind == reflect.String:
		case r.kind == reflect.Slice:
			header := (*[]byte)(unsafe.Pointer(at))
			size := uintptr(len(*header)) * r.itemSize
			words := make([]uint64, size/8+1)
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size), unsafe.Slice((*byte)(*at), size))
			*(*[]struct{})(unsafe.Pointer(at)) = unsafe.Slice((*struct{})(unsafe.Pointer(&words[0])), len(*header))
		case r.target.refersToNothing(*at):
			return false
		default:
			if *at = r.target.clone(r.typ.Elem(), *at); !r.target.separate(*at) {
				return false
			}
		}
	}
	return true
}

// intMemory is laid out as a big.Int, and takes far less time to allocate than reflection does.
type intMemory struct {
	sign   uintptr
	digits []uint
}

func (l *layout) clone(t reflect.Type, p unsafe.Pointer) unsafe.Pointer {
	if l.size == unsafe.Sizeof(intMemory{}) && len(l.references) == 1 && l.references[0].offset == unsafe.Alignof(p) {
		copied := new(intMemory)
		*copied = *(*intMemory)(p)
		return unsafe.Pointer(copied)
	}
	copied := reflect.New(t)
	copied.Elem().Set(reflect.NewAt(t, p).Elem())
	return copied.UnsafePointer()
}

func (l *layout) refersToNothing(p unsafe.Pointer) bool {
	for i := range l.references {
		if *(*unsafe.Pointer)(unsafe.Add(p, l.references[i].offset)) != nil {
			return false
		}
	}
	return true
}

// fingerprint hashes the value at p, all that it refers to, and the addresses of that.
func (l *layout) fingerprint(hash uint64, p unsafe.Pointer) uint64 {
	hash = mix(hash, p, l.size)
	for i := range l.references {
		r := &l.references[i]
		at := unsafe.Add(p, r.offset)
		switch target := *(*unsafe.Pointer)(at); {
		case target == nil:
		case r.kind == reflect.Pointer:
			hash = r.target.fingerprint(hash, target)
		default:
			hash = mix(hash, target, uintptr(len(*(*string)(at)))*max(r.itemSize, 1))
		}
	}
	return hash
}

func mix(hash uint64, p unsafe.Pointer, size uintptr) uint64 {
	const odd = 0x9e3779b97f4a7c15
	for at := uintptr(0); at < size; hash ^= hash >> 32 {
		if size-at >= 8 {
			hash, at = (hash^*(*uint64)(unsafe.Add(p, at)))*odd, at+8
		} else {
			hash, at = (hash^uint64(*(*byte)(unsafe.Add(p, at))))*odd, at+1
		}
	}
	return hash
}
