package codec

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// These are the interfaces of encoding/json/v2, which a guest need not link for them.
type (
	marshaler       interface{ MarshalJSON() ([]byte, error) }
	marshalerTo     interface{ MarshalJSONTo(*jsontext.Encoder) error }
	unmarshaler     interface{ UnmarshalJSON([]byte) error }
	unmarshalerFrom interface{ UnmarshalJSONFrom(*jsontext.Decoder) error }
)

// methods spares each use a search for the type's methods, which is slow in a guest.
type methods struct {
	validator       validator
	marshaler       marshaler
	marshalerTo     marshalerTo
	unmarshaler     unmarshaler
	unmarshalerFrom unmarshalerFrom
	textAppender    encoding.TextAppender
	textMarshaler   encoding.TextMarshaler
	textUnmarshaler encoding.TextUnmarshaler
}

func methodsOf(pointer any) (m methods) {
	m.validator, _ = pointer.(validator)
	m.marshaler, _ = pointer.(marshaler)
	m.marshalerTo, _ = pointer.(marshalerTo)
	m.unmarshaler, _ = pointer.(unmarshaler)
	m.unmarshalerFrom, _ = pointer.(unmarshalerFrom)
	m.textAppender, _ = pointer.(encoding.TextAppender)
	m.textMarshaler, _ = pointer.(encoding.TextMarshaler)
	m.textUnmarshaler, _ = pointer.(encoding.TextUnmarshaler)
	return m
}

func encodesItself(t reflect.Type) bool {
	return has[marshalerTo](t) || has[marshaler](t) || has[encoding.TextAppender](t) || has[encoding.TextMarshaler](t)
}

func decodesItself(t reflect.Type) bool {
	return has[unmarshalerFrom](t) || has[unmarshaler](t) || has[encoding.TextUnmarshaler](t)
}

// useMethods makes s the shape of a type with its own encoding, unless that would lose data.
func (s *shape) useMethods() error {
	t := s.typ
	switch {
	case !decodesItself(t):
		return fmt.Errorf("%s encodes itself but has no UnmarshalJSON or UnmarshalText, so it would not be read back as it was", t)
	case !encodesItself(t):
		return fmt.Errorf("%s decodes itself but has no MarshalJSON or MarshalText, so it would not be read back as it was", t)
	case has[marshalerTo](t) || has[marshaler](t) || has[unmarshalerFrom](t) || has[unmarshaler](t):
		s.form = jsonForm
	default:
		s.form = textForm
	}
	s.flat, s.hidden = holdsNoReference(t), layoutOf(t)
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return nil
	}
	// Methods that come from one embedded field would drop the other fields.
	for f := range t.Fields() {
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if f.Anonymous && encodesItself(inner) {
			return fmt.Errorf("embedded %s would encode itself alone; give the field a name", f.Type)
		}
	}
	return nil
}

func holdsNoReference(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsNoReference(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !holdsNoReference(f.Type) {
				return false
			}
		}
		return true
	default:
		_, scalar := scalarForms[t.Kind()]
		return scalar
	}
}

func (s *shape) marshalText(p unsafe.Pointer) ([]byte, error) {
	if s.textAppender != nil {
		const usualBytes = 48
		return bound(s.textAppender, p).AppendText(make([]byte, 0, usualBytes))
	}
	return bound(s.textMarshaler, p).MarshalText()
}

// marshalJSON prefers methods as encoding/json/v2 does. What they give is checked
// and made compact, since it goes into lines of JSON that others have to read.
func (s *shape) marshalJSON(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
	var data []byte
	switch {
	case s.marshalerTo != nil:
		var out bytes.Buffer
		err = bound(s.marshalerTo, p).MarshalJSONTo(jsontext.NewEncoder(&out))
		data = out.Bytes()
	case s.marshaler != nil:
		data, err = bound(s.marshaler, p).MarshalJSON()
	default:
		if data, err = s.marshalText(p); err != nil {
			return nil, err
		}
		return appendString(buf, string(data))
	}
	if err != nil {
		return nil, err
	}
	if isPlainString(data) {
		return append(buf, data...), nil
	}
	if buf, err = jsontext.AppendFormat(buf, data); err != nil {
		return nil, fmt.Errorf("%s gave invalid JSON: %w", s.typ, err)
	}
	return buf, nil
}

// isPlainString reports whether data is a JSON string of ASCII without escapes, as most methods give.
func isPlainString(data []byte) bool {
	if len(data) < 2 || data[0] != '"' || data[len(data)-1] != '"' {
		return false
	}
	for _, c := range data[1 : len(data)-1] {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func (s *shape) unmarshalJSON(value string, p unsafe.Pointer) error {
	switch {
	case s.unmarshalerFrom != nil:
		return bound(s.unmarshalerFrom, p).UnmarshalJSONFrom(jsontext.NewDecoder(strings.NewReader(value)))
	case s.unmarshaler != nil:
		return bound(s.unmarshaler, p).UnmarshalJSON([]byte(value))
	default:
		if value == "null" {
			return nil
		}
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return errors.New("expected a string")
		}
		return bound(s.textUnmarshaler, p).UnmarshalText(text)
	}
}
