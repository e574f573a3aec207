package catalog_test

import (
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
	"github.com/actord/actord/internal/engine/catalog"
)

// The command line can still ask for others.
func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000") }

// place is where values of a type are stored. declare puts the type there, in the old code or the new.
type place struct {
	name string
	// checked says that a stored value passes the host's check each time that it is used.
	checked bool
	declare func(m *app.Manifest, schema *app.Schema, isNew bool)
}

var places = []place{
	{"an event", false, func(m *app.Manifest, schema *app.Schema, _ bool) { m.Aggregates[0].Events[0].Payload = schema }},
	{"an event's upcast", false, func(m *app.Manifest, schema *app.Schema, isNew bool) {
		if event := &m.Aggregates[0].Events[0]; isNew {
			event.SchemaVersion, event.Upcasts = 2, map[int64]*app.Schema{1: schema}
		} else {
			event.Payload = schema
		}
	}},
	{"a state", false, func(m *app.Manifest, schema *app.Schema, _ bool) { m.Processes[0].State = schema }},
	{"a state's upcast", false, func(m *app.Manifest, schema *app.Schema, isNew bool) {
		if process := m.Processes[0]; isNew {
			process.StateVersion, process.StateUpcasts = 2, map[int64]*app.Schema{1: schema}
		} else {
			process.State = schema
		}
	}},
	{"a reply", false, func(m *app.Manifest, schema *app.Schema, _ bool) { m.Operations[0].Result = schema }},
	// Timers, sends, letters and keys hold these two.
	{"a command", true, func(m *app.Manifest, schema *app.Schema, _ bool) { m.Aggregates[0].Commands[0].Payload = schema }},
	{"an operation", true, func(m *app.Manifest, schema *app.Schema, _ bool) { m.Operations[0].Payload = schema }},
}

func (p place) app(t require.TestingT, schema *app.Schema, isNew bool) *catalog.Catalog {
	module := &catalog.Module{Manifest: app.Manifest{
		Name: "m", ExactSchemas: true,
		Aggregates: []*app.Aggregate{{Name: "a", Events: []app.EventType{{Name: "E", SchemaVersion: 1}}, Commands: []*app.Endpoint{{Name: "c"}}}},
		Processes:  []*app.Process{{Name: "p", On: []app.Trigger{{Aggregate: "a", Event: "E", Starts: true}}}},
		Operations: []*app.Endpoint{{Name: "o", Once: &app.Once{}}},
	}}
	p.declare(&module.Manifest, schema, isNew)
	deployed, err := catalog.New(1, new(app.DefaultLimits()), []*catalog.Module{module})
	require.NoError(t, err)
	return deployed
}

func accept(deployed *catalog.Catalog, payload []byte) error {
	for _, target := range []app.Target{{Name: "o"}, {Aggregate: "a", ID: "1", Name: "c"}} {
		endpoint, err := deployed.Endpoint(target, catalog.ForHandlers)
		if err == nil {
			_, err = endpoint.Accept(payload)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func codecOf(t require.TestingT, typ reflect.Type) codec.Dynamic[any] {
	c, err := codec.ForType[any](typ)
	require.NoError(t, err)
	return c
}

// readsTheSame requires that values of oldType read the same as newType wherever the
// deploy passes unforced, and returns the number of such places. Each value is a pointer.
func readsTheSame(t require.TestingT, oldType, newType reflect.Type, values ...reflect.Value) (passed int) {
	writer, reader := codecOf(t, oldType), codecOf(t, newType)
	oldSchema, newSchema := writer.ProbedSchema(), reader.ProbedSchema()
	for _, p := range places {
		old, next := p.app(t, oldSchema, false), p.app(t, newSchema, true)
		if losses := next.Losses(old); len(losses) > 0 {
			require.NotEqual(t, oldType, newType, "%s is refused unchanged: %v", p.name, losses)
			continue
		}
		passed++
		for _, value := range values {
			stored, err := writer.Append(nil, value.Interface())
			require.NoError(t, err)
			about := fmt.Sprintf("%s in %s\nof %v\nas %v", stored, p.name, oldType, newType)
			if p.checked {
				require.NoError(t, accept(next, stored), about)
			}
			was, err := writer.Decode(stored)
			require.NoError(t, err)
			is, err := reader.Decode(stored)
			require.NoError(t, err, about)
			require.True(t, same(t, reflect.ValueOf(was), reflect.ValueOf(is)), "%s\nwas %+v\nand is %+v", about, was, is)
		}
	}
	return passed
}

func TestWhatTheOldCodeStoredReadsTheSameAfterAnUnforcedDeploy(t *testing.T) {
	var passed, tried int
	rapid.Check(t, func(t *rapid.T) {
		oldType := drawStruct(t, 3)
		values := []reflect.Value{reflect.New(oldType), reflect.New(oldType), reflect.New(oldType), reflect.New(oldType)}
		for _, value := range values[1:] {
			drawValue(t, value.Elem())
		}
		passed, tried = passed+readsTheSame(t, oldType, changeStruct(t, oldType), values...), tried+len(places)
	})
	assert.InDelta(t, 0.5, float64(passed)/float64(tried), 0.3, "the share of deploys that pass")
}

func TestNoTypeWithoutPartsIsMistakenForAnother(t *testing.T) {
	holding := func(example any) reflect.Type {
		return reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeOf(example)}})
	}
	for _, from := range slices.Concat(kindred...) {
		value := reflect.New(holding(from))
		value.Elem().Field(0).Set(reflect.ValueOf(from))
		for _, to := range slices.Concat(kindred...) {
			readsTheSame(t, holding(from), holding(to), value)
		}
	}
}

// same judges by the Go values alone whether a handler would see in is what it saw in was.
func same(t require.TestingT, was, is reflect.Value) bool {
	if raw, ok := is.Interface().(json.RawMessage); ok {
		text, err := codecOf(t, was.Type()).Append(nil, was.Addr().Interface())
		// The option "string" of the field is not part of its type.
		return err == nil && strings.Trim(string(raw), `"`) == strings.Trim(string(text), `"`) || raw == nil && was.IsZero()
	}
	if wasNil, isNil := canBeNil(was.Type()) && was.IsNil(), canBeNil(is.Type()) && is.IsNil(); wasNil || isNil {
		return wasNil == isNil
	}
	if was.Kind() == reflect.Pointer || is.Kind() == reflect.Pointer {
		return same(t, reflect.Indirect(was), reflect.Indirect(is))
	}
	if before, after := meaning(was), meaning(is); before != "" || after != "" {
		return before == after || was.IsZero() && is.IsZero()
	}
	return sameParts(t, was, is)
}

func sameParts(t require.TestingT, was, is reflect.Value) bool {
	before, after := partsOf(was), partsOf(is)
	for name, part := range before {
		if successor, kept := after[name]; !kept || !same(t, part, successor) {
			return false
		}
	}
	for name, part := range after {
		// A struct may gain fields, which read as zero.
		if _, known := before[name]; !known && (is.Kind() != reflect.Struct || !part.IsZero()) {
			return false
		}
	}
	return true
}

func partsOf(v reflect.Value) map[string]reflect.Value {
	parts := map[string]reflect.Value{}
	switch v.Kind() {
	case reflect.Struct:
		for field, part := range v.Fields() {
			parts["field "+field.Name] = part
		}
	case reflect.Map:
		for key, part := range v.Seq2() {
			name := "key " + meaning(key)
			parts[name] = reflect.New(part.Type()).Elem()
			parts[name].Set(part)
		}
	default:
		for i := range v.Len() {
			parts[fmt.Sprint("item ", i)] = v.Index(i)
		}
	}
	return parts
}

// meaning is the same for equal numbers and for equal texts, whatever their types. It is empty for a value that has parts.
func meaning(v reflect.Value) string {
	number := func(text string) string {
		if n, ok := new(big.Rat).SetString(text); ok {
			return "=" + n.RatString()
		}
		return "=" + text
	}
	switch value := v.Interface().(type) {
	case cents:
		return fmt.Sprint(value.amount, " cents")
	case dollars:
		return fmt.Sprint(value.amount, " cents")
	case time.Duration:
		return "=" + value.String()
	case encoding.TextMarshaler:
		text, _ := value.MarshalText()
		return "=" + string(text)
	}
	switch {
	case v.CanFloat():
		// All digits of a float32 count, since a float64 that reads its short text has others.
		return number(fmt.Sprint(v.Float()))
	case v.CanInt() || v.CanUint() || v.Kind() == reflect.String || v.Kind() == reflect.Bool:
		return number(fmt.Sprint(v))
	}
	return ""
}

func schemaOf[T any](t *testing.T) *app.Schema {
	return codecOf(t, reflect.TypeFor[struct{ F T }]()).ProbedSchema()
}

func lost(before, after *catalog.Catalog) string {
	var all []string
	for _, loss := range after.Losses(before) {
		all = append(all, loss.What)
	}
	return strings.Join(all, ", ")
}

func TestAChangeOfTypeIsRefusedByNameUnlessEveryValueFits(t *testing.T) {
	type line struct{ SKU string }
	for _, c := range []struct {
		from, to *app.Schema
		want     string
	}{
		{schemaOf[int32](t), schemaOf[int64](t), ""},
		{schemaOf[uint32](t), schemaOf[int64](t), ""},
		{schemaOf[int32](t), schemaOf[float64](t), ""},
		{schemaOf[string](t), schemaOf[label](t), ""},
		{schemaOf[time.Time](t), schemaOf[string](t), ""},
		{schemaOf[int](t), schemaOf[*int](t), ""},
		{schemaOf[[2]int](t), schemaOf[[]int](t), ""},
		{schemaOf[tree](t), schemaOf[wideTree](t), ""},
		{schemaOf[cents](t), schemaOf[json.RawMessage](t), ""},
		{schemaOf[string](t), schemaOf[time.Time](t), "field f of event a.E (string would be read as date-time string)"},
		{schemaOf[int64](t), schemaOf[float64](t), "field f of event a.E (int64 would be read as double)"},
		{schemaOf[*int](t), schemaOf[int](t), "field f of event a.E (null would be read as zero)"},
		{schemaOf[struct {
			In struct{ N int } `json:",omitzero"`
		}](t), schemaOf[struct{ In struct{ N *int } }](t), "field f.in.n of event a.E (zero would be read as null)"},
		{schemaOf[[3]int](t), schemaOf[[2]int](t), "field f of event a.E (array of 3 would be read as array of 2)"},
		{schemaOf[map[string]int](t), schemaOf[map[int]int](t), "field f of event a.E (a key of type string would be read as int64)"},
		{schemaOf[tree](t), schemaOf[narrowBelow](t), "field f.kids.n of event a.E (int32 would be read as int8)"},
		{schemaOf[[]line](t), schemaOf[[]struct{ ID string }](t), "field f.sku of event a.E"},
	} {
		assert.Equal(t, c.want, lost(places[0].app(t, c.from, false), places[0].app(t, c.to, true)))
	}
}

func TestAManifestThatSaysLessIsComparedByWhatItSays(t *testing.T) {
	vague := func(schema *app.Schema) *catalog.Catalog {
		deployed := places[0].app(t, &app.Schema{Type: "object", Properties: map[string]*app.Schema{"f": schema}, Required: []string{"f"}}, false)
		deployed.Modules[0].Manifest.ExactSchemas = false
		return deployed
	}
	text := &app.Schema{Type: "string"}
	assert.Empty(t, lost(vague(&app.Schema{Type: "number"}), places[0].app(t, schemaOf[float32](t), true)))
	assert.Empty(t, lost(vague(&app.Schema{}), places[0].app(t, schemaOf[cents](t), true)))
	assert.NotEmpty(t, lost(vague(text), places[0].app(t, schemaOf[time.Time](t), true)))
	assert.NotEmpty(t, lost(vague(text), places[0].app(t, schemaOf[cents](t), true)))
}

func TestAPendingPayloadInItsFormerFormIsStillAccepted(t *testing.T) {
	command := places[5].app(t, schemaOf[[]level](t), true)
	require.NoError(t, accept(command, []byte(`{"f":"AQI="}`)))
	require.NoError(t, accept(command, []byte(`{"f":[1,2]}`)))
	require.ErrorContains(t, accept(command, []byte(`{"f":1}`)), "expected array")
}

type quoted[T int8 | int64 | float64] struct {
	N T `json:",string"`
}

func TestAQuotedNumberIsCheckedAndMayBeWidened(t *testing.T) {
	small, fraction := places[5].app(t, schemaOf[quoted[int8]](t), true), places[5].app(t, schemaOf[quoted[float64]](t), true)
	require.NoError(t, accept(small, []byte(`{"f":{"n":"-128"}}`)))
	require.NoError(t, accept(fraction, []byte(`{"f":{"n":"1.5e3"}}`)))
	require.ErrorContains(t, accept(small, []byte(`{"f":{"n":"128"}}`)), "f.n: expected an integer that fits int8")
	for _, bad := range []string{`"five"`, `""`, `" 1"`, `"+1"`, `1`} {
		require.ErrorContains(t, accept(small, []byte(`{"f":{"n":`+bad+`}}`)), "f.n: expected")
		require.ErrorContains(t, accept(fraction, []byte(`{"f":{"n":`+bad+`}}`)), "f.n: expected")
	}
	large := places[5].app(t, schemaOf[quoted[int64]](t), true)
	assert.Empty(t, lost(small, large))
	assert.NotEmpty(t, lost(large, small))
}
