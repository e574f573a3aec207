package codec

import (
	"encoding/json/jsontext"
	"fmt"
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
		f.shape.describeColumn(schema.Properties[f.name], mayBeNil)
		if f.embedded {
			f.shape.describeColumns(schema, true)
		}
	}
}

func (s *shape) describeColumn(property *app.Schema, mayBeNil bool) {
	property.Nullable = property.Nullable || mayBeNil
	if s.typ == reflect.TypeFor[jsontext.Value]() {
		property.Format, property.Nullable = app.RawJSON, true
	}
}

// DescribeEntries adds the types of a map's values to its schema from Columns, so that each is bound as a field of its type is.
// It does nothing unless v is a map of interfaces by strings.
func DescribeEntries(v any, schema *app.Schema) error {
	entries := reflect.Indirect(reflect.ValueOf(v))
	if entries.Kind() != reflect.Map || entries.Type().Key().Kind() != reflect.String || entries.Type().Elem().Kind() != reflect.Interface {
		return nil
	}
	schema.Properties = map[string]*app.Schema{}
	for key, value := range entries.Seq2() {
		if value.IsNil() {
			continue
		}
		s, err := shapeOf(value.Elem().Type())
		if err != nil {
			return fmt.Errorf("the parameter :%s: %w", key, err)
		}
		schema.Properties[key.String()] = s.schema(false)
		s.describeColumn(schema.Properties[key.String()], false)
	}
	return nil
}
