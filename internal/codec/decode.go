package codec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// decode fills the zero value at p. Its strings may share data's memory.
func (s *shape) decode(data []byte, p unsafe.Pointer, validating bool) error {
	if len(data) == 0 {
		return nil
	}
	d := decoder{data: unsafe.String(&data[0], len(data)), validating: validating}
	if err := d.value(s, p); err != nil {
		return err
	}
	if d.peek(); d.at < len(d.data) {
		return d.expected("the end of the data")
	}
	return nil
}

func (d *decoder) value(s *shape, p unsafe.Pointer) (err error) {
	switch first := d.peek(); {
	case first == 'n' && s.form != jsonForm:
		if d.word() != "null" {
			return d.expected("null")
		}
	case s.form == structForm:
		if err = d.object(s, p); err == nil && d.validating {
			err = s.validateEmbedded(p)
		}
	case s.form <= floatForm:
		err = s.parse(d.word(), p)
	case s.form <= textForm:
		var text string
		if text, err = d.string(); err == nil {
			err = s.parse(text, p)
		}
	default:
		err = d.other(s, p)
	}
	if err == nil && d.validating && s.validator != nil {
		return s.validate(p)
	}
	return err
}

func (d *decoder) other(s *shape, p unsafe.Pointer) error {
	switch s.form {
	case pointerForm:
		target := reflect.New(s.elem.typ).UnsafePointer()
		*(*unsafe.Pointer)(p) = target
		return d.value(s.elem, target)
	case listForm:
		if s.wasBytes() && d.peek() == '"' {
			return d.formerBytes(s, p)
		}
		return d.list(s, p)
	case numberForm:
		return d.number(s, p)
	case anyForm:
		return d.any((*any)(p))
	case mapForm:
		return d.entries(s, p)
	default:
		start := d.at
		if err := d.skip(); err != nil {
			return err
		}
		return s.unmarshalJSON(d.data[start:d.at], p)
	}
}

// number reads a json.Number, which format 1 stored as a string.
func (d *decoder) number(s *shape, p unsafe.Pointer) error {
	if d.peek() != '"' {
		return s.parse(d.word(), p)
	}
	text, err := d.string()
	if err != nil || text == "" {
		return err
	}
	return s.parse(text, p)
}

// wasBytes reports a slice of a named one-byte type, which format 1 stored as base64.
func (s *shape) wasBytes() bool { return s.nilable && s.elem.typ.Kind() == reflect.Uint8 }

func (d *decoder) formerBytes(s *shape, p unsafe.Pointer) error {
	text, err := d.string()
	items := (*[]byte)(p)
	if err == nil {
		*items, err = base64.StdEncoding.DecodeString(text)
	}
	for i := 0; i < len(*items) && err == nil && d.validating && s.elem.validator != nil; i++ {
		if err = s.elem.validate(unsafe.Pointer(&(*items)[i])); err != nil {
			err = within(strconv.Itoa(i), err)
		}
	}
	return err
}

// parse sets the value at p from a word, or from the inside of a string.
func (s *shape) parse(text string, p unsafe.Pointer) (err error) {
	valid := true
	switch s.form {
	case stringForm:
		*(*string)(p) = text
	case intForm, uintForm:
		valid = s.parseInteger(text, p)
	case boolForm:
		*(*bool)(p) = text == "true" || text == "1" // as SQLite has it
		valid = *(*bool)(p) || text == "false" || text == "0"
	case floatForm:
		f, err := strconv.ParseFloat(text, s.bits)
		s.at(p).SetFloat(f)
		valid = err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	case bytesForm:
		*(*[]byte)(p), err = base64.StdEncoding.DecodeString(text)
	case durationForm:
		if *(*time.Duration)(p), err = time.ParseDuration(text); err != nil {
			return fmt.Errorf(`%.40q is not a duration such as "90s" or "72h"`, text)
		}
	case quotedForm:
		if err = checkNumber(text); err == nil {
			err = s.elem.parse(text, p)
		}
	case numberForm:
		*(*string)(p), err = text, checkNumber(text)
	case timeForm:
		err = parseTime(text, (*time.Time)(p))
	default:
		err = bound(s.textUnmarshaler, p).UnmarshalText([]byte(text))
	}
	if !valid {
		return fmt.Errorf("%.40q is not a valid %s", text, s.typ.Kind())
	}
	return err
}

// parseTime gives a time its offset alone. Go would give it this machine's zone if that has the same offset.
func parseTime(text string, t *time.Time) error {
	err := t.UnmarshalText([]byte(text))
	if t.Location() == time.UTC {
		return err
	}
	if _, offset := t.Zone(); offset == 0 {
		*t = t.UTC()
	} else {
		*t = t.In(time.FixedZone("", offset))
	}
	return err
}

func (s *shape) parseInteger(text string, p unsafe.Pointer) bool {
	limit := uint64(math.MaxUint64) >> (64 - s.bits)
	negative := s.form == intForm && text != "" && text[0] == '-'
	if negative {
		text, limit = text[1:], limit/2+1
	} else if s.form == intForm {
		limit /= 2
	}
	var n uint64
	for i := range len(text) {
		digit := uint64(text[i] - '0')
		if digit > 9 || n > math.MaxUint64/10 || n*10+digit < digit {
			return false
		}
		n = n*10 + digit
	}
	if text == "" || n > limit {
		return false
	}
	if negative {
		n = -n
	}
	switch s.bits {
	case 64:
		*(*uint64)(p) = n
	case 32:
		*(*uint32)(p) = uint32(n)
	case 16:
		*(*uint16)(p) = uint16(n)
	default:
		*(*uint8)(p) = uint8(n)
	}
	return true
}

func (d *decoder) object(s *shape, p unsafe.Pointer) error {
	for n := 0; ; n++ {
		if more, err := d.next(n, '{', '}'); !more {
			return err
		}
		var f *field
		var at unsafe.Pointer
		// Fields mostly come just as they were written.
		if n < len(s.fields) && strings.HasPrefix(d.data[d.at:], s.fields[n].label) {
			f = &s.fields[n]
			at, d.at = unsafe.Add(p, f.offset), d.at+len(f.label)
		} else if name, err := d.name(); err != nil {
			return err
		} else if f, at = s.member(name, p); f == nil {
			if err := d.skip(); err != nil {
				return err
			}
			continue
		}
		if err := d.value(f.shape, at); err != nil {
			return within(f.name, err)
		}
	}
}

// validateEmbedded validates the structs behind embedded pointers, which are read a member at a time.
func (s *shape) validateEmbedded(p unsafe.Pointer) (err error) {
	for i := 0; i < len(s.fields) && err == nil; i++ {
		f := &s.fields[i]
		if !f.embedded {
			continue
		}
		if inner := *(*unsafe.Pointer)(unsafe.Add(p, f.offset)); inner != nil {
			if err = f.shape.elem.validateEmbedded(inner); err == nil && f.shape.elem.validator != nil {
				err = f.shape.elem.validate(inner)
			}
		}
	}
	return err
}

func (d *decoder) list(s *shape, p unsafe.Pointer) error {
	// Any slice's header reads the same, whatever its items.
	var header *[]struct{}
	if s.nilable {
		header = (*[]struct{})(p)
		*header = []struct{}{}
	}
	for n := 0; ; n++ {
		more, err := d.next(n, '[', ']')
		if !s.nilable && err == nil && more == (n == s.length) {
			return fmt.Errorf("must have %d items", s.length)
		}
		if !more {
			return err
		}
		items := p
		if s.nilable {
			if n == cap(*header) {
				s.at(p).Grow(max(n, 4))
			}
			*header = (*header)[:n+1]
			items = unsafe.Pointer(unsafe.SliceData(*header))
		}
		if err := d.value(s.elem, unsafe.Add(items, uintptr(n)*s.elem.size)); err != nil {
			return within(strconv.Itoa(n), err)
		}
	}
}

func (d *decoder) entries(s *shape, p unsafe.Pointer) error {
	entries, key, value := s.at(p), reflect.New(s.key.typ), reflect.New(s.elem.typ)
	entries.Set(reflect.MakeMap(s.typ))
	for n := 0; ; n++ {
		if more, err := d.next(n, '{', '}'); !more {
			return err
		}
		name, err := d.name()
		if err != nil {
			return err
		}
		key.Elem().SetZero()
		value.Elem().SetZero()
		if err = s.key.parse(name, key.UnsafePointer()); err == nil && d.validating && s.key.validator != nil {
			err = s.key.validate(key.UnsafePointer())
		}
		if err == nil {
			err = d.value(s.elem, value.UnsafePointer())
		}
		if err != nil {
			return within(name, err)
		}
		if entries.SetMapIndex(key.Elem(), value.Elem()); d.validating && entries.Len() == n {
			return within(name, errors.New("is the same key as an earlier one"))
		}
	}
}
