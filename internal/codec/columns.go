package codec

import (
	"encoding/json/jsontext"
	"reflect"
	"slices"

	"github.com/actord/actord/app"
)

// Columns returns the Codec and the schema of T as SQL's parameters or columns.
// There a member that is left out means NULL, so the Codec leaves out only nil.
func (c Codec[T]) Columns() (Codec[T], *app.Schema) {
	columns := Codec[T]{c.shape.withZeros()}
	schema := c.Schema()
	c.shape.describeColumns(schema, false)
	return columns, schema
}

// withZeros returns a struct's shape with the options omitempty and omitzero taken off its own fields.
func (s *shape) withZeros() *shape {
	copied := *s
	if s.form == pointerForm {
		copied.elem = s.elem.withZeros()
	}
	copied.fields = slices.Clone(s.fields)
	for i := range copied.fields {
		f := &copied.fields[i]
		if f.optional = f.embedded; f.embedded {
			f.shape = f.shape.withZeros()
		}
	}
	return &copied
}

// describeColumns adds to a struct's schema what only SQL needs to know.
func (s *shape) describeColumns(schema *app.Schema, mayBeNil bool) {
	if s.form == pointerForm {
		s = s.elem
	}
	for _, f := range s.fields {
		property := schema.Properties[f.name]
		property.Nullable = property.Nullable || mayBeNil
		if f.shape.typ == reflect.TypeFor[jsontext.Value]() {
			property.Format, property.Nullable = app.RawJSON, true
		}
		if f.embedded {
			f.shape.describeColumns(schema, true)
		}
	}
}
