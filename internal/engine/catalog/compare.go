package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
)

// difference is a place at which a stored value would not be read as it was written.
type difference struct {
	// path names a field, with dots between the levels. It is empty for the whole value.
	path string
	kind differenceKind
	// change says how a retyped field differs.
	change string
}

type differenceKind int

const (
	// retyped is a value that would be unreadable, or be read as another.
	retyped differenceKind = iota
	// dropped is a stored field that the reader lacks.
	dropped
	// added is a field of the reader that is never stored.
	added
	// required is a field that the reader demands, and that a stored value may lack.
	required
)

func (d difference) isWithin(field difference) bool {
	return strings.HasPrefix(d.path+".", field.path+".")
}

// comparison walks the schema that values were written with, beside the one that is to read them.
type comparison struct {
	// exact is set if both schemas come from manifests with ExactSchemas. Otherwise
	// a missing length, key type or encoding does not mean that there is none.
	exact bool
	// seen holds the pairs that were compared, at which a recursive type ends the walk.
	seen  map[[2]*rule]bool
	found []difference
}

// differences lists where reader would not give back the values that were stored in the form stored.
func differences(stored, reader Form) []difference {
	c := comparison{exact: stored.Exact && reader.Exact, seen: map[[2]*rule]bool{}}
	// A schema that does not compile says nothing, as a missing one does.
	written, _ := compileSchema(stored.Schema, nil)
	read, _ := compileSchema(reader.Schema, nil)
	c.values("", written, read, false)
	return c.found
}

var (
	anyValue    = &rule{Schema: &app.Schema{}}
	plainString = &rule{Schema: &app.Schema{Type: "string"}}
)

func (c *comparison) retyped(path, from, to string) {
	c.found = append(c.found, difference{path, retyped, from + " would be read as " + to})
}

// values compares one value. omissible says that it may have been left out for being zero, alone or within a larger one.
func (c *comparison) values(path string, stored, reader *rule, omissible bool) {
	if reader == nil {
		return
	}
	stored = cmp.Or(stored, anyValue)
	omissible = omissible && !stored.Nullable
	losesNull, gainsNull := stored.Nullable && !reader.Nullable, omissible && reader.Nullable
	stored, reader = cmp.Or(stored.target, stored), cmp.Or(reader.target, reader)
	if !c.exact && reader.formerly != nil && reader.formerly.Type == stored.Type {
		reader = reader.formerly
	}
	switch pair := [2]*rule{stored, reader}; {
	case c.exact && reader.Type == "" && reader.Encoding == "":
		// The reader keeps the JSON as it is.
	case !c.holds(stored, reader):
		c.retyped(path, stored.describe(), reader.describe())
	case losesNull:
		c.retyped(path, "null", "zero")
	case gainsNull:
		c.retyped(path, "zero", "null")
	case !c.seen[pair]:
		c.seen[pair] = true
		c.parts(path, stored, reader, omissible)
	}
}

// holds reports whether reader's type has each value of stored's, whatever their parts are.
func (c *comparison) holds(stored, reader *rule) bool {
	if stored.Type == "integer" && reader.Type == "number" {
		// A float has 24 significant bits, and a double 53.
		return stored.bits <= 16 || stored.bits <= 32 && reader.Format != "float"
	}
	if stored.Type != reader.Type {
		return false
	}
	switch reader.Type {
	case "integer":
		return stored.fitsIn(reader)
	case "number":
		return !c.exact || stored.Format == reader.Format
	case "array":
		return !c.exact || reader.Length == nil || stored.Length != nil && *stored.Length == *reader.Length
	case "object":
		return (stored.Values == nil) == (reader.Values == nil)
	case "string":
		if stored.quoted == "integer" && reader.quoted == "integer" {
			return stored.fitsIn(reader)
		}
		// A plain string takes any text as it is. For bytes, that would be their base64.
		if reader.Format == "" && reader.Encoding == "" {
			return stored.Format != "byte"
		}
	}
	sameTypes := stored.Types == nil || reader.Types == nil || slices.Equal(stored.Types, reader.Types)
	return stored.Format == reader.Format && (!c.exact || stored.Encoding == reader.Encoding && sameTypes)
}

// fitsIn compares the ranges of two integers.
func (r *rule) fitsIn(other *rule) bool {
	if r.unsigned == other.unsigned {
		return r.bits <= other.bits
	}
	return r.unsigned && r.bits < other.bits
}

func (c *comparison) parts(path string, stored, reader *rule, omissible bool) {
	if stored.formerly != nil {
		c.values(path, stored.formerly, cmp.Or(reader.formerly, reader), false)
	}
	if keys := cmp.Or(stored.keys, plainString); c.exact && reader.keys != nil && !c.holds(keys, reader.keys) {
		c.retyped(path, "a key of type "+keys.describe(), reader.keys.describe())
	}
	c.values(path, stored.inner, reader.inner, omissible)

	within := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for _, name := range slices.Sorted(maps.Keys(stored.fields)) {
		if successor, kept := reader.fields[name]; kept {
			c.values(within(name), stored.fields[name], successor, omissible || !slices.Contains(stored.Required, name))
		} else {
			c.found = append(c.found, difference{path: within(name), kind: dropped})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reader.fields)) {
		if !reader.fields[name].deprecated() && !fills(stored, reader, name) {
			c.found = append(c.found, difference{path: within(name), kind: added})
		}
		if slices.Contains(reader.Required, name) && !slices.Contains(stored.Required, name) {
			c.found = append(c.found, difference{path: within(name), kind: required})
		}
	}
}

func (r *rule) deprecated() bool { return r != nil && r.Deprecated }

// fills reports whether values that are written as stored give reader its field of that name:
// directly, or from within a property that reader takes as the former place of its fields.
func fills(stored, reader *rule, name string) bool {
	if field, known := stored.fields[name]; known && !field.deprecated() {
		return true
	}
	for place, former := range reader.fields {
		if written := stored.fields[place]; former.deprecated() && written != nil && !written.Deprecated && fills(written, former, name) {
			return true
		}
	}
	return false
}

// describe names the type for an error.
func (r *rule) describe() string {
	switch {
	case r.Encoding != "" && r.Types != nil:
		return fmt.Sprintf("%s as %s", r.Encoding, strings.Join(r.Types, " or "))
	case r.Length != nil:
		return "array of " + strconv.Itoa(*r.Length)
	case r.Values != nil:
		return "map"
	case r.Type == "string" && r.Format != "":
		return r.Format + " string"
	default:
		return cmp.Or(r.Encoding, r.Format, r.Type, "any JSON")
	}
}

// in words the difference as a part of something that a deploy would remove.
func (d difference) in(subject string) string {
	if d.path != "" {
		subject = fmt.Sprintf("field %s of %s", d.path, subject)
	}
	switch d.kind {
	case retyped:
		return fmt.Sprintf("%s (%s)", subject, d.change)
	case required:
		return subject + " (it could be left out, and would be required)"
	case added:
		return subject + " (the event would not have it)"
	default:
		return subject
	}
}
