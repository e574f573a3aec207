package codec

import (
	"cmp"
	"encoding/json/jsontext"
	"reflect"
	"strconv"

	"github.com/actord/actord/app"
)

// describer makes the schemas of a type and its parts.
type describer struct {
	// enclosing holds the schemas that are being made around the present one, to which a recursive type refers.
	enclosing map[*shape]*app.Schema
	// probing has it run the methods of types that encode themselves.
	probing bool
}

func (s *shape) schema(probing bool) *app.Schema {
	return describer{map[*shape]*app.Schema{}, probing}.schema(s)
}

func (d describer) schema(s *shape) *app.Schema {
	if outer := d.enclosing[s]; outer != nil && s.typ.Name() != "" {
		outer.Anchor = s.typ.String()
		return &app.Schema{Ref: "#" + outer.Anchor, Nullable: s.nilable}
	}
	out := &app.Schema{Nullable: s.nilable}
	d.enclosing[s] = out
	defer delete(d.enclosing, s)

	if s.form >= structForm {
		return d.container(out, s)
	}
	switch s.form {
	case boolForm:
		out.Type = "boolean"
	case intForm:
		out.Type, out.Format = "integer", "int"+strconv.Itoa(s.typ.Bits())
	case uintForm:
		out.Type, out.Format = "integer", "uint"+strconv.Itoa(s.typ.Bits())
	case floatForm:
		out.Type, out.Format = "number", "double"
		if s.bits == 32 {
			out.Format = "float"
		}
	case stringForm:
		out.Type = "string"
	case bytesForm:
		out.Type, out.Format = "string", "byte"
	case durationForm:
		out.Type, out.Format = "string", "go-duration"
	case quotedForm:
		out.Type, out.Format = "string", cmp.Or(d.schema(s.elem).Format, "number")
	case timeForm:
		out.Type, out.Format = "string", "date-time"
	case textForm:
		out.Type, out.Encoding = "string", s.typ.String()
	case numberForm:
		out.Type, out.Formerly = "number", &app.Schema{Type: "string"}
	case anyForm:
		out.Encoding = app.AnyEncoding
	case jsonForm:
		// Raw JSON has methods too, but they change nothing.
		if s.typ != reflect.TypeFor[jsontext.Value]() {
			if out.Encoding = s.typ.String(); d.probing {
				out.Types = s.probe()
			}
		}
	}
	return out
}

// container completes out for a type that holds others.
func (d describer) container(out *app.Schema, s *shape) *app.Schema {
	switch s.form {
	case pointerForm:
		target := d.schema(s.elem)
		target.Nullable, target.Anchor = true, cmp.Or(target.Anchor, out.Anchor)
		return target
	case listForm:
		out.Type, out.Items = "array", d.schema(s.elem)
		if !s.nilable {
			out.Length = new(s.length)
		}
		if s.wasBytes() {
			out.Formerly = &app.Schema{Type: "string", Format: "byte", Nullable: true}
		}
	case mapForm:
		out.Type, out.Values = "object", d.schema(s.elem)
		if s.key.form != stringForm {
			out.Keys = d.schema(s.key)
		}
	case structForm:
		out.Type, out.Properties = "object", map[string]*app.Schema{}
		d.addProperties(out, s)
		for _, f := range s.fields {
			if !f.optional {
				out.Required = append(out.Required, f.name)
			}
		}
	}
	return out
}

func (d describer) addProperties(out *app.Schema, s *shape) {
	for _, f := range s.fields {
		property := d.schema(f.shape)
		if out.Properties[f.name] = property; f.embedded {
			property.Deprecated = true
			d.addProperties(out, f.shape.elem)
		}
	}
}
