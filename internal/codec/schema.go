package codec

import (
	"cmp"
	"strconv"

	"github.com/actord/actord/app"
)

// schema describes s. enclosing holds the schemas that are being made around
// it, to which a recursive type refers.
func (s *shape) schema(enclosing map[*shape]*app.Schema) *app.Schema {
	if outer := enclosing[s]; outer != nil && s.typ.Name() != "" {
		outer.Anchor = s.typ.Name()
		return &app.Schema{Ref: "#" + outer.Anchor, Nullable: s.nilable}
	}
	out := &app.Schema{Nullable: s.nilable}
	enclosing[s] = out
	defer delete(enclosing, s)

	switch s.form {
	case boolForm:
		out.Type = "boolean"
	case intForm:
		out.Type, out.Format = "integer", "int"+strconv.Itoa(s.typ.Bits())
	case uintForm:
		out.Type, out.Format = "integer", "uint"+strconv.Itoa(s.typ.Bits())
	case floatForm:
		out.Type = "number"
	case stringForm:
		out.Type = "string"
	case bytesForm:
		out.Type, out.Format = "string", "byte"
	case durationForm:
		out.Type, out.Format = "string", "go-duration"
	case quotedForm:
		out.Type, out.Format = "string", cmp.Or(s.elem.schema(enclosing).Format, "double")
	case timeForm:
		out.Type, out.Format = "string", "date-time"
	case textForm:
		out.Type = "string"
	case numberForm:
		out.Type, out.Formerly = "number", &app.Schema{Type: "string"}
	case jsonForm, anyForm:
	case pointerForm:
		*out = *s.elem.schema(enclosing)
		out.Nullable = true
	case listForm:
		out.Type, out.Items = "array", s.elem.schema(enclosing)
		if s.wasBytes() {
			out.Formerly = &app.Schema{Type: "string", Format: "byte", Nullable: true}
		}
	case mapForm:
		out.Type, out.Values = "object", s.elem.schema(enclosing)
	case structForm:
		out.Type, out.Properties = "object", map[string]*app.Schema{}
		s.addProperties(out, enclosing)
		for _, f := range s.fields {
			if !f.optional {
				out.Required = append(out.Required, f.name)
			}
		}
	}
	return out
}

func (s *shape) addProperties(out *app.Schema, enclosing map[*shape]*app.Schema) {
	for _, f := range s.fields {
		property := f.shape.schema(enclosing)
		if out.Properties[f.name] = property; f.embedded {
			property.Deprecated = true
			f.shape.elem.addProperties(out, enclosing)
		}
	}
}
