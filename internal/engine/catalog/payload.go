package catalog

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/actord/actord/app"
)

// rule is a schema that is ready for checking. A nil rule admits anything.
type rule struct {
	*app.Schema
	fields map[string]*rule
	// inner applies to the items of an array and the values of a map.
	inner *rule
	// keys and formerly are the schema's Keys and Formerly.
	keys, formerly *rule
	// target is where a reference leads.
	target *rule
	bits   int
	// unsigned and bits give an integer's range.
	unsigned bool
	// quoted is "integer" or "number" for a string that holds one.
	quoted string
}

var jsonTypes = map[jsontext.Kind]string{
	'n': "null", 't': "boolean", 'f': "boolean", '"': "string", '0': "number", '{': "object", '[': "array",
}

var quotedTypes = map[string]string{"int": "integer", "float": "number", "double": "number", "number": "number"}

// JSONType returns the name that schemas have for a kind of value.
func JSONType(kind jsontext.Kind) string { return jsonTypes[kind] }

func compileSchema(schema *app.Schema, enclosing []*rule) (*rule, error) {
	if schema == nil {
		return nil, nil
	}
	r := &rule{Schema: schema, fields: map[string]*rule{}}
	if schema.Ref != "" {
		for _, outer := range slices.Backward(enclosing) {
			if "#"+outer.Anchor == schema.Ref {
				r.target = outer
				return r, nil
			}
		}
		return nil, fmt.Errorf("$ref %.80q names no enclosing $anchor", schema.Ref)
	}
	if !slices.Contains([]string{"", "boolean", "string", "number", "integer", "object", "array"}, schema.Type) {
		return nil, fmt.Errorf("the type %.40q is unknown", schema.Type)
	}
	format, unsigned := strings.CutPrefix(schema.Format, "u")
	r.bits, r.unsigned = cmp.Or(map[string]int{"int8": 8, "int16": 16, "int32": 32}[format], 64), unsigned
	if schema.Type == "string" {
		r.quoted = quotedTypes[strings.TrimRight(format, "0123456789")]
	}

	enclosing = append(enclosing, r)
	var err error
	for name, property := range schema.Properties {
		if r.fields[name], err = compileSchema(property, enclosing); err != nil {
			return nil, err
		}
	}
	for part, from := range map[**rule]*app.Schema{&r.inner: cmp.Or(schema.Items, schema.Values), &r.keys: schema.Keys, &r.formerly: schema.Formerly} {
		if *part, err = compileSchema(from, enclosing); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// checker reads one payload.
type checker struct {
	input    bytes.Buffer
	decoder  jsontext.Decoder
	maxDepth int
}

var checkers = sync.Pool{New: func() any { return new(checker) }}

// checkPayload refuses text that is not one JSON value which follows r.
func checkPayload(r *rule, payload []byte, maxDepth int) error {
	c := checkers.Get().(*checker)
	defer checkers.Put(c)
	c.input, c.maxDepth = *bytes.NewBuffer(payload), maxDepth
	c.decoder.Reset(&c.input)
	err := c.value(r)
	if err == nil {
		if _, err = c.decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		}
		err = errors.New("there is more after the first value")
	}
	if app.CodeOf(err) != "" {
		return err
	}
	return Malformed(err)
}

// Malformed words an error from reading JSON for the client.
func Malformed(err error) error {
	cause := strings.TrimPrefix(err.Error(), "jsontext: ")
	if strings.Contains(cause, `character '\x00'`) || strings.Contains(cause, `character '\xff'`) {
		cause = "it looks like UTF-16 or UTF-32, and must be saved as UTF-8: " + cause
	}
	return app.Errorf(app.Invalid, "malformed JSON: %.300s", cause)
}

var goKinds = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Int64: "an integer", reflect.Bool: "a boolean", reflect.Slice: "an array", reflect.Struct: "an object",
}

// Misshapen words an error from reading JSON into one of the API's own structs.
func Misshapen(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return Malformed(err)
	}
	field := strings.TrimPrefix(string(semantic.JSONPointer), "/")
	if errors.Is(err, json.ErrUnknownName) {
		return app.Errorf(app.Invalid, "%.100s: unknown field", field)
	}
	wanted := "another value"
	if semantic.GoType != nil {
		wanted = cmp.Or(goKinds[semantic.GoType.Kind()], wanted)
	}
	return app.Errorf(app.Invalid, "%.100s: has the wrong type; expected %s", cmp.Or(field, "the JSON value"), wanted)
}

// wrong blames the value that was read last.
func (c *checker) wrong(format string, args ...any) error {
	path := strings.Join(slices.Collect(c.decoder.StackPointer().Tokens()), ".")
	return app.Errorf(app.Invalid, "%.200s: %s", cmp.Or(path, "payload"), fmt.Sprintf(format, args...))
}

func (c *checker) value(r *rule) error {
	kind := c.decoder.PeekKind()
	if r != nil && kind == 'n' && r.Nullable {
		r = nil
	}
	if r != nil && r.target != nil {
		r = r.target
	}
	// Timers and sends that are pending may have the former form.
	if r != nil && r.formerly != nil && r.formerly.Type == jsonTypes[kind] {
		r = r.formerly
	}
	if r != nil && r.Type == "" {
		r = nil
	}
	if r != nil && (r.Type == "integer" && kind == '0' || r.quoted != "" && kind == '"') {
		return c.number(r)
	}
	if _, err := c.decoder.ReadToken(); err != nil {
		return err
	}
	switch {
	case r != nil && r.Type != jsonTypes[kind]:
		return c.wrong("expected %s, got %s", r.Type, jsonTypes[kind])
	case c.decoder.StackDepth() > c.maxDepth:
		return app.Errorf(app.Invalid, "the payload is nested deeper than the limit of %d", c.maxDepth)
	case kind == '{' && r != nil && r.Values == nil:
		return c.object(r)
	case kind == '{' || kind == '[':
		return c.items(r, kind == '{')
	default:
		return nil
	}
}

// number checks an integer, or a number in quotes.
func (c *checker) number(r *rule) error {
	number, err := c.decoder.ReadValue()
	if err != nil {
		return err
	}
	if r.quoted != "" {
		if number, err = jsontext.AppendUnquote(nil, number); err != nil || !isNumber(number) {
			return c.wrong("expected a quoted %s, got %.40q", r.quoted, []byte(number))
		}
		if r.quoted != "integer" {
			return nil
		}
	}
	name := "int"
	if r.unsigned {
		name = "uint"
		_, err = strconv.ParseUint(string(number), 10, r.bits)
	} else {
		_, err = strconv.ParseInt(string(number), 10, r.bits)
	}
	if err != nil {
		return c.wrong("expected an integer that fits %s%d, got %.40s", name, r.bits, number)
	}
	return nil
}

func (c *checker) items(r *rule, named bool) error {
	if r != nil {
		r = r.inner
	}
	for kind := c.decoder.PeekKind(); kind != '}' && kind != ']'; kind = c.decoder.PeekKind() {
		if named {
			if _, err := c.decoder.ReadToken(); err != nil {
				return err
			}
		}
		if err := c.value(r); err != nil {
			return err
		}
	}
	_, err := c.decoder.ReadToken()
	return err
}

func (c *checker) object(r *rule) error {
	seen := make([]string, 0, 16)
	for {
		token, err := c.decoder.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		field, known := r.fields[name]
		if !known {
			return c.wrong("unknown field; the fields are: %s", cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.fields)), ", "), "none"))
		}
		if err := c.value(field); err != nil {
			return err
		}
		seen = append(seen, name)
	}
	for _, name := range r.Required {
		if !slices.Contains(seen, name) {
			return c.wrong("the field %q is missing", name)
		}
	}
	return nil
}

func isNumber(text jsontext.Value) bool {
	return text.Kind() == '0' && text.IsValid() && len(bytes.TrimSpace(text)) == len(text)
}
