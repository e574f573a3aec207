package codec

import (
	"encoding/json/jsontext"
	"maps"
	"reflect"
	"slices"
)

var jsonTypes = map[jsontext.Kind]string{
	'n': "null", 't': "boolean", 'f': "boolean", '"': "string", '0': "number", '{': "object", '[': "array",
}

var samples = []string{`null`, `true`, `1`, `"1"`, `"a"`, `"2030-01-31T09:00:00Z"`, `[]`, `[1]`, `{}`}

// probe finds the JSON types of a type with its own methods, which reflection cannot see: those
// of its zero value, of the samples that it takes, and of what it makes of them. It returns nil
// if that tells nothing, as for a type that writes its zero value as null and takes no sample.
func (s *shape) probe() []string {
	found := map[string]bool{}
	// The empty text leaves the zero value.
	for _, sample := range append([]string{""}, samples...) {
		if output, ok := s.echo(sample); ok {
			found[jsonTypes[jsontext.Value(sample).Kind()]], found[jsonTypes[output.Kind()]] = true, true
		} else if sample == "" {
			return nil
		}
	}
	delete(found, "")
	if len(found) == 1 && found["null"] {
		return nil
	}
	return slices.Sorted(maps.Keys(found))
}

// echo decodes text and encodes it again. A method that panics has refused it.
func (s *shape) echo(text string) (output jsontext.Value, ok bool) {
	defer func() { _ = recover() }()
	p := reflect.New(s.typ).UnsafePointer()
	err := s.decode([]byte(text), p, false)
	if err == nil {
		output, err = s.encode(nil, p, 0)
	}
	return output, err == nil
}
