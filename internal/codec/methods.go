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
	s.flat = holdsNoReference(t)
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
	v := s.at(p).Addr().Interface()
	if appender, ok := v.(encoding.TextAppender); ok {
		return appender.AppendText(nil)
	}
	return v.(encoding.TextMarshaler).MarshalText()
}

// marshalJSON prefers methods as encoding/json/v2 does. What they give is checked
// and made compact, since it goes into lines of JSON that others have to read.
func (s *shape) marshalJSON(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
	var data []byte
	switch v := s.at(p).Addr().Interface().(type) {
	case marshalerTo:
		var out bytes.Buffer
		err = v.MarshalJSONTo(jsontext.NewEncoder(&out))
		data = out.Bytes()
	case marshaler:
		data, err = v.MarshalJSON()
	default:
		if data, err = s.marshalText(p); err != nil {
			return nil, err
		}
		return appendString(buf, string(data))
	}
	if err != nil {
		return nil, err
	}
	if buf, err = jsontext.AppendFormat(buf, data); err != nil {
		return nil, fmt.Errorf("%s gave invalid JSON: %w", s.typ, err)
	}
	return buf, nil
}

func (s *shape) unmarshalJSON(value string, p unsafe.Pointer) error {
	switch v := s.at(p).Addr().Interface().(type) {
	case unmarshalerFrom:
		return v.UnmarshalJSONFrom(jsontext.NewDecoder(strings.NewReader(value)))
	case unmarshaler:
		return v.UnmarshalJSON([]byte(value))
	default:
		if value == "null" {
			return nil
		}
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return errors.New("expected a string")
		}
		return v.(encoding.TextUnmarshaler).UnmarshalText(text)
	}
}
