package openapi

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
)

const numberPattern = `^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`

// patterns stand for the formats of strings that validators do not know.
var patterns = map[string]string{
	"go-duration": `^[+-]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$`,
	"int":         `^-?(0|[1-9][0-9]*)$`,
	"uint":        `^(0|[1-9][0-9]*)$`,
	"float":       numberPattern,
	"double":      numberPattern,
	"number":      numberPattern,
}

// onlyNull is how OpenAPI 3.0 says null, since it allows nullable only beside a type.
var onlyNull = &schema{Type: "object", Nullable: true, Enum: []*string{nil}}

// anything names null too, since validators differ on whether an empty schema admits it.
var anything = schema{AnyOf: []*schema{{}, onlyNull}}

// convert makes a component of each schema that has an anchor. enclosing maps
// the anchors around it to their components.
func (d *Document) convert(from *app.Schema, enclosing map[string]string) *schema {
	switch {
	case from == nil:
		return new(anything)
	case from.Ref != "":
		return orNull(&schema{Ref: schemaPath + enclosing[from.Ref]}, from.Nullable)
	}
	to := &schema{}
	if from.Anchor != "" {
		name := "Recursive" + strconv.Itoa(len(d.Components.Schemas))
		inner := map[string]string{}
		maps.Copy(inner, enclosing)
		d.Components.Schemas[name], inner["#"+from.Anchor], enclosing = to, name, inner
	}
	*to = d.withoutNull(from, enclosing)
	if from.Formerly != nil {
		*to = schema{AnyOf: []*schema{new(*to), deprecated(new(d.withoutNull(from.Formerly, enclosing)))}}
	}
	return orNull(to, from.Nullable || slices.Contains(from.Types, "null"))
}

// orNull leaves s as it is, since it may be a component that other places use without null.
func orNull(s *schema, nullable bool) *schema {
	with := *s
	switch {
	case !nullable || slices.Contains(s.AnyOf, onlyNull):
	case s.Type != "":
		with.Nullable = true
	case s.AnyOf != nil:
		with.AnyOf = append(slices.Clone(s.AnyOf), onlyNull)
	case s.Ref != "":
		with = schema{AnyOf: []*schema{s, onlyNull}}
	}
	return &with
}

func deprecated(s *schema) *schema {
	if s.Ref != "" { // which hides the members beside it
		s = &schema{AnyOf: []*schema{s}}
	}
	s.Deprecated = true
	return s
}

func (d *Document) withoutNull(from *app.Schema, enclosing map[string]string) schema {
	to := schema{Type: from.Type}
	switch from.Type {
	case "":
		return ofTypes(from.Types)
	case "integer":
		return integerOf(from.Format)
	case "number":
		if from.Format == "float" || from.Format == "double" {
			to.Format = from.Format
		}
	case "string":
		if to.Pattern = patterns[strings.TrimRight(from.Format, "0123456789")]; from.Format == "date-time" || from.Format == "byte" {
			to.Format = from.Format
		}
	case "array":
		to.Items, to.MinItems, to.MaxItems = d.convert(from.Items, enclosing), from.Length, from.Length
	case "object":
		if from.Values != nil {
			to.Others = &others{d.convert(from.Values, enclosing)}
			break
		}
		to.Others, to.Properties, to.Required = &others{}, map[string]*schema{}, from.Required
		for _, name := range slices.Sorted(maps.Keys(from.Properties)) {
			property := from.Properties[name]
			if to.Properties[name] = d.convert(property, enclosing); property != nil && property.Deprecated {
				to.Properties[name] = deprecated(to.Properties[name])
			}
		}
	}
	return to
}

// ofTypes describes a value that code of its own reads. Without types it admits anything.
func ofTypes(types []string) schema {
	var each []*schema
	for _, name := range types {
		switch name {
		case "null":
		case "array":
			each = append(each, &schema{Type: name, Items: new(anything)})
		default:
			each = append(each, &schema{Type: name})
		}
	}
	switch len(each) {
	case 0:
		return anything
	case 1:
		return *each[0]
	default:
		return schema{AnyOf: each}
	}
}

// integerOf gives the range in numbers, since OpenAPI has formats only for int32 and int64.
func integerOf(format string) schema {
	signed, unsigned := strings.CutPrefix(format, "u")
	unused := map[string]int{"int8": 56, "int16": 48, "int32": 32}[signed]
	to := schema{Type: "integer", Format: "int32"}
	switch {
	case unsigned:
		to.Minimum, to.Maximum = new(int64(0)), math.MaxUint64>>unused
	case unused == 0:
		return *integer
	default:
		to.Minimum, to.Maximum = new(int64(math.MinInt64)>>unused), math.MaxInt64>>unused
	}
	if to.Maximum > math.MaxInt64 {
		to.Format = ""
	} else if to.Maximum > math.MaxInt32 {
		to.Format = "int64"
	}
	return to
}
