package codec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode"
	"unsafe"
)

type field struct {
	name string
	// label is the quoted name and its colon.
	label    string
	offset   uintptr
	shape    *shape
	optional bool
	// snake says that no tag gave the name, and that it has several words.
	snake bool
	// embedded marks a pointer to a struct whose members stand among those of the
	// outer one. They are also read from an object under name, as format 1 stored them.
	embedded bool
}

func (found shapes) addFields(s *shape, t reflect.Type, base uintptr) error {
	for f := range t.Fields() {
		var err error
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			err = found.addFields(s, f.Type, base+f.Offset)
		case !f.IsExported():
			err = errors.New("an unexported field would be lost")
		case name == "-":
			err = errors.New(`a field tagged "-" would be lost`)
		default:
			err = found.addField(s, f, base)
		}
		if err != nil {
			return within(f.Name, err)
		}
	}
	return nil
}

func (found shapes) addField(s *shape, declared reflect.StructField, base uintptr) (err error) {
	name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
	f := field{name: cmp.Or(name, snakeCase(declared.Name)), offset: base + declared.Offset}
	if f.shape, err = found.of(declared.Type); err != nil {
		return err
	}
	f.snake = name == "" && strings.Contains(f.name, "_")
	f.optional = declared.Type.Kind() == reflect.Pointer
	f.embedded = declared.Anonymous && name == "" && f.shape.form == pointerForm && declared.Type.Elem().Kind() == reflect.Struct &&
		!encodesItself(declared.Type.Elem())
	for option := range strings.SplitSeq(options, ",") {
		switch option {
		case "":
		case "omitempty", "omitzero":
			f.optional = true
		case "string":
			if f.shape, err = quoted(f.shape); err != nil {
				return err
			}
		default:
			return fmt.Errorf("the tag option %q is not supported", option)
		}
	}
	label, err := appendString(nil, f.name)
	f.label = string(label) + ":"
	s.fields = append(s.fields, f)
	return err
}

// quoted returns the shape that the tag option "string" makes of a number's.
func quoted(number *shape) (_ *shape, err error) {
	s := *number
	switch {
	case number.form == intForm || number.form == uintForm || number.form == floatForm || number.form == numberForm:
		s.form, s.elem = quotedForm, number
	case number.form == pointerForm && number.elem != nil:
		s.elem, err = quoted(number.elem)
	default:
		err = fmt.Errorf(`the tag option "string" is for numbers, not for %s`, number.typ)
	}
	return &s, err
}

// checkNames refuses a struct in which one field would hide another. It runs last,
// since in a recursive type an embedded struct may be unfinished until then.
func (found shapes) checkNames() error {
	for _, s := range found {
		if name := s.repeatedName(map[string]bool{}); name != "" {
			return fmt.Errorf("in %s two fields are named %q; give one of them, or the embedded pointer, a json tag", s.typ, name)
		}
	}
	return nil
}

func (s *shape) repeatedName(seen map[string]bool) string {
	for _, f := range s.fields {
		if seen[f.name] {
			return f.name
		}
		if seen[f.name] = true; f.embedded {
			if name := f.shape.elem.repeatedName(seen); name != "" {
				return name
			}
		}
	}
	return ""
}

// member finds the field of that name in the struct at p, and its address. It
// fills the embedded pointers on the way there.
func (s *shape) member(name string, p unsafe.Pointer) (*field, unsafe.Pointer) {
	for i := range s.fields {
		f := &s.fields[i]
		at := unsafe.Add(p, f.offset)
		if f.name == name {
			return f, at
		}
		if f.embedded && f.shape.elem.hasMember(name) {
			inner := (*unsafe.Pointer)(at)
			if *inner == nil {
				*inner = reflect.New(f.shape.elem.typ).UnsafePointer()
			}
			return f.shape.elem.member(name, *inner)
		}
	}
	return nil, nil
}

func (s *shape) hasMember(name string) bool {
	for i := range s.fields {
		if f := &s.fields[i]; f.name == name || f.embedded && f.shape.elem.hasMember(name) {
			return true
		}
	}
	return false
}

// writesNothing reports whether the struct at p would be encoded without a member.
func (s *shape) writesNothing(p unsafe.Pointer) bool {
	for i := range s.fields {
		f := &s.fields[i]
		at := unsafe.Add(p, f.offset)
		if omitted := f.optional && f.shape.isZero(at); !omitted && (!f.embedded || !f.shape.elem.writesNothing(*(*unsafe.Pointer)(at))) {
			return false
		}
	}
	return true
}

// snakeCase turns PayWithin into pay_within, HTTPCode into http_code and SeatIDs into seat_ids.
func snakeCase(name string) string {
	var out strings.Builder
	runes := []rune(name)
	lowerAt := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			plural := lowerAt(i+1) && runes[i+1] == 's' && !lowerAt(i+2)
			if !unicode.IsUpper(runes[i-1]) || lowerAt(i+1) && !plural {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
