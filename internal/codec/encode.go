package codec

import (
	"cmp"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"
)

var errTooDeep = errors.New("the value is nested too deeply, or contains itself")

// encode appends the value at p to buf.
func (s *shape) encode(buf []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	switch s.form {
	case boolForm:
		if *(*bool)(p) {
			return append(buf, 't', 'r', 'u', 'e'), nil
		}
		return append(buf, 'f', 'a', 'l', 's', 'e'), nil
	case intForm, uintForm:
		return s.appendInteger(buf, p), nil
	case stringForm:
		return appendString(buf, *(*string)(p))
	case structForm:
		buf = append(buf, '{')
		if buf, err = s.encodeMembers(buf, p, depth); err != nil {
			return nil, err
		}
		return append(buf, '}'), nil
	default:
		return s.encodeOther(buf, p, depth)
	}
}

// encodeMembers continues the object that is open at the end of buf.
func (s *shape) encodeMembers(buf []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	for i := range s.fields {
		f := &s.fields[i]
		member := unsafe.Add(p, f.offset)
		if f.optional && f.shape.isZero(member) {
			continue
		}
		if f.embedded {
			buf, err = f.shape.elem.encodeMembers(buf, *(*unsafe.Pointer)(member), depth)
		} else {
			if buf[len(buf)-1] != '{' {
				buf = append(buf, ',')
			}
			buf, err = f.shape.encode(append(buf, f.label...), member, depth+1)
		}
		if err != nil {
			return nil, within(f.name, err)
		}
	}
	return buf, nil
}

func (s *shape) encodeOther(buf []byte, p unsafe.Pointer, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if s.nilable && *(*unsafe.Pointer)(p) == nil {
		return append(buf, "null"...), nil
	}
	switch s.form {
	case floatForm:
		return appendFloat(buf, s.at(p).Float(), s.bits)
	case jsonForm:
		return s.marshalJSON(buf, p)
	case numberForm:
		number := cmp.Or(*(*string)(p), "0")
		return append(buf, number...), checkNumber(number)
	case anyForm:
		return encodeAny(buf, *(*any)(p), depth+1)
	case pointerForm:
		return s.elem.encode(buf, *(*unsafe.Pointer)(p), depth+1)
	case listForm:
		return s.encodeList(buf, p, depth)
	case mapForm:
		return s.encodeMap(buf, p, depth)
	default:
		text, err := s.text(p)
		if err != nil {
			return nil, err
		}
		return appendString(buf, text)
	}
}

func (s *shape) isZero(p unsafe.Pointer) bool {
	switch {
	case s.nilable:
		return *(*unsafe.Pointer)(p) == nil
	case s.form == stringForm:
		return *(*string)(p) == ""
	case s.form == timeForm:
		return (*time.Time)(p).IsZero()
	case s.form == floatForm:
		return math.Float64bits(s.at(p).Float()) == 0 // so that -0 keeps its sign
	case s.form == quotedForm:
		return s.elem.isZero(p)
	default:
		return s.at(p).IsZero()
	}
}

// text gives the form that a value has inside quotes, also as a map key.
func (s *shape) text(p unsafe.Pointer) (string, error) {
	switch s.form {
	case intForm, uintForm:
		return string(s.appendInteger(nil, p)), nil
	case bytesForm:
		return base64.StdEncoding.EncodeToString(*(*[]byte)(p)), nil
	case durationForm:
		return (*time.Duration)(p).String(), nil
	case quotedForm:
		text, err := s.elem.encode(nil, p, 0)
		return string(text), err
	case timeForm:
		t := *(*time.Time)(p)
		// RFC 3339 would drop the seconds of such an offset, and so move the instant.
		if _, offset := t.Zone(); offset%60 != 0 {
			t = t.UTC()
		}
		text, err := t.AppendText(make([]byte, 0, len(time.RFC3339Nano)))
		return string(text), err
	case textForm:
		text, err := s.marshalText(p)
		return string(text), err
	default:
		return *(*string)(p), nil
	}
}

func (s *shape) appendInteger(buf []byte, p unsafe.Pointer) []byte {
	var n uint64
	switch s.bits {
	case 64:
		n = *(*uint64)(p)
	case 32:
		n = uint64(*(*uint32)(p))
	case 16:
		n = uint64(*(*uint16)(p))
	default:
		n = uint64(*(*uint8)(p))
	}
	if s.form == intForm && n>>(s.bits-1) != 0 {
		buf, n = append(buf, '-'), 1<<s.bits-n
	}
	var digits [20]byte
	at := len(digits) - 1
	for ; n >= 10; n /= 10 {
		digits[at] = '0' + byte(n%10)
		at--
	}
	digits[at] = '0' + byte(n)
	return append(buf, digits[at:]...)
}

func appendFloat(buf []byte, f float64, bits int) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errors.New("JSON has no NaN or infinity")
	}
	return jsontext.AppendFloat(buf, f, bits), nil
}

func appendString(buf []byte, text string) ([]byte, error) {
	const hex = "0123456789abcdef"
	buf = append(buf, '"')
	for checked := false; ; {
		n := plainPrefix(text)
		if buf = append(buf, text[:n]...); n == len(text) {
			return append(buf, '"'), nil
		}
		if !checked && !utf8.ValidString(text) {
			return nil, errors.New("the string is not UTF-8; use []byte for binary data")
		}
		c := text[n]
		text, checked = text[n+1:], true
		if c >= utf8.RuneSelf {
			for buf = append(buf, c); text != "" && text[0] >= utf8.RuneSelf; text = text[1:] {
				buf = append(buf, text[0])
			}
		} else if at := strings.IndexByte(escaped, c); at >= 0 {
			buf = append(buf, '\\', escapes[at])
		} else {
			buf = append(buf, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
}

func (s *shape) encodeList(buf []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	count := s.length
	if s.nilable {
		items := *(*[]struct{})(p)
		p, count = unsafe.Pointer(unsafe.SliceData(items)), len(items)
	}
	buf = append(buf, '[')
	for i := range count {
		if i > 0 {
			buf = append(buf, ',')
		}
		if buf, err = s.elem.encode(buf, unsafe.Add(p, uintptr(i)*s.elem.size), depth+1); err != nil {
			return nil, within(strconv.Itoa(i), err)
		}
	}
	return append(buf, ']'), nil
}

func (s *shape) encodeMap(buf []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	type entry struct {
		key   string
		value unsafe.Pointer
	}
	entries := s.at(p)
	sorted := make([]entry, entries.Len())
	key, values := reflect.New(s.key.typ), reflect.MakeSlice(s.values, len(sorted), len(sorted))
	for i, each := 0, entries.MapRange(); each.Next(); i++ {
		key.Elem().SetIterKey(each)
		values.Index(i).SetIterValue(each)
		sorted[i].value = unsafe.Add(values.UnsafePointer(), uintptr(i)*s.elem.size)
		if sorted[i].key, err = s.key.text(key.UnsafePointer()); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(sorted, func(a, b entry) int { return strings.Compare(a.key, b.key) })

	buf = append(buf, '{')
	for i, each := range sorted {
		if i > 0 {
			buf = append(buf, ',')
		}
		if buf, err = appendString(buf, each.key); err == nil {
			buf, err = s.elem.encode(append(buf, ':'), each.value, depth+1)
		}
		if err != nil {
			return nil, within(each.key, err)
		}
	}
	return append(buf, '}'), nil
}
