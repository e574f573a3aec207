package catalog_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// This file makes random Go types, small changes to them, and their values.

// cents and dollars have the same JSON, and mean other amounts by it.
type (
	cents   struct{ amount int64 }
	dollars struct{ amount int64 }
)

func (c cents) MarshalJSON() ([]byte, error)     { return json.Marshal(c.amount) }
func (c *cents) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &c.amount) }
func (d dollars) MarshalJSON() ([]byte, error)   { return json.Marshal(d.amount / 100) }

func (d *dollars) UnmarshalJSON(text []byte) error {
	err := json.Unmarshal(text, &d.amount)
	d.amount *= 100
	return err
}

type (
	label string
	level uint8

	tree struct {
		N    int32
		Kids []tree
	}
	wideTree struct {
		N    int64
		Kids []wideTree
	}
	// narrowBelow differs from tree only from its second level on.
	narrowBelow struct {
		N    int32
		Kids []narrowTree
	}
	narrowTree struct {
		N    int8
		Kids []narrowTree
	}
)

// kindred holds values of the types that have no parts. Those of one row are easily mistaken for each other.
var kindred = [][]any{
	{
		true, int8(math.MinInt8), int16(math.MaxInt16), int32(math.MaxInt32), int64(math.MaxInt64), -1,
		uint8(math.MaxUint8), uint16(math.MaxUint16), uint32(math.MaxUint32), uint64(math.MaxUint64),
		float32(0.1), 1e-300, json.Number("12345678901234567890.5"), cents{250}, dollars{300}, 90 * time.Second,
	},
	{
		"soon", label("x"), []byte("hi"), []level{1, 2}, 90 * time.Second, time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		netip.MustParseAddr("192.0.2.1"), json.Number("1e400"), json.RawMessage(`{"a":[1]}`),
	},
	{tree{1, []tree{{1 << 20, nil}}}, wideTree{1, []wideTree{{1 << 40, nil}}}, narrowBelow{1 << 20, nil}, narrowTree{1, nil}},
}

var keyValues = []any{"k", label("l"), int8(-1), int64(math.MaxInt64), uint64(math.MaxUint64), netip.MustParseAddr("192.0.2.1")}

// exampleOf returns the value that stands for a type in those lists.
func exampleOf(typ reflect.Type) (reflect.Value, bool) {
	for _, example := range slices.Concat(kindred...) {
		if reflect.TypeOf(example) == typ {
			return reflect.ValueOf(example), true
		}
	}
	return reflect.Value{}, false
}

func typeAmong(t *rapid.T, values []any) reflect.Type {
	return reflect.TypeOf(values[rapid.IntRange(0, len(values)-1).Draw(t, "type")])
}

func drawType(t *rapid.T, depth int) reflect.Type {
	switch choice := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth == 0 || choice < 2:
		return typeAmong(t, slices.Concat(kindred...))
	case choice == 2:
		return drawStruct(t, depth)
	default:
		return drawContainer(t, drawType(t, depth-1))
	}
}

func drawContainer(t *rapid.T, elem reflect.Type) reflect.Type {
	switch rapid.IntRange(0, 3).Draw(t, "container") {
	case 0:
		if !canBeNil(elem) {
			return reflect.PointerTo(elem)
		}
		return elem
	case 1:
		return reflect.SliceOf(elem)
	case 2:
		return reflect.ArrayOf(rapid.IntRange(1, 2).Draw(t, "length"), elem)
	default:
		return reflect.MapOf(typeAmong(t, keyValues), elem)
	}
}

func canBeNil(typ reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, typ.Kind())
}

func drawStruct(t *rapid.T, depth int) reflect.Type {
	var fields []reflect.StructField
	for i := range rapid.IntRange(1, 3).Draw(t, "fields") {
		fields = append(fields, drawField(t, fmt.Sprint("F", i), drawType(t, depth-1)))
	}
	return reflect.StructOf(fields)
}

func drawField(t *rapid.T, name string, typ reflect.Type) reflect.StructField {
	options := []string{"", "", ",omitempty"}
	if zero := reflect.Zero(typ); typ.PkgPath() == "" && (zero.CanInt() || zero.CanUint() || zero.CanFloat()) {
		options = append(options, ",string")
	}
	tag := strings.ToLower(name) + rapid.SampledFrom(options).Draw(t, "option")
	return reflect.StructField{Name: name, Type: typ, Tag: reflect.StructTag("json:" + strconv.Quote(tag))}
}

// change returns typ with one edit, of the kind that a programmer makes.
func change(t *rapid.T, typ reflect.Type) reflect.Type {
	_, whole := exampleOf(typ)
	switch choice := rapid.IntRange(0, 5).Draw(t, "edit"); {
	case choice == 5:
		return drawContainer(t, typ)
	case whole:
		rows := slices.DeleteFunc(slices.Clone(kindred), func(row []any) bool {
			return choice < 4 && !slices.ContainsFunc(row, func(v any) bool { return reflect.TypeOf(v) == typ })
		})
		return typeAmong(t, slices.Concat(rows...))
	case typ.Kind() == reflect.Struct:
		return changeStruct(t, typ)
	case choice == 0:
		return typ.Elem()
	case choice < 3:
		return drawContainer(t, typ.Elem())
	}
	switch elem := change(t, typ.Elem()); {
	case typ.Kind() == reflect.Slice:
		return reflect.SliceOf(elem)
	case typ.Kind() == reflect.Array:
		return reflect.ArrayOf(typ.Len(), elem)
	case typ.Kind() == reflect.Map:
		return reflect.MapOf(typ.Key(), elem)
	case canBeNil(elem):
		return elem
	default:
		return reflect.PointerTo(elem)
	}
}

func changeStruct(t *rapid.T, typ reflect.Type) reflect.Type {
	fields := slices.Collect(typ.Fields())
	i, fresh := rapid.IntRange(0, len(fields)-1).Draw(t, "field"), fmt.Sprint("G", len(fields))
	switch field := fields[i]; rapid.SampledFrom([]string{"retype", "retype", "retype", "tag", "add", "rename", "remove", "reorder"}).Draw(t, "edit") {
	case "retype":
		fields[i] = drawField(t, field.Name, change(t, field.Type))
	case "tag":
		fields[i] = drawField(t, field.Name, field.Type)
	case "add":
		fields = append(fields, drawField(t, fresh, drawType(t, 1)))
	case "rename":
		fields[i] = drawField(t, fresh, field.Type)
	case "remove":
		fields = slices.Delete(fields, i, i+1)
	default:
		slices.Reverse(fields)
	}
	return reflect.StructOf(fields)
}

// drawValue fills the zero value v, mostly with values that few other types can hold.
func drawValue(t *rapid.T, v reflect.Value) {
	if rapid.IntRange(0, 3).Draw(t, "zero") == 3 {
		return
	}
	if example, whole := exampleOf(v.Type()); whole {
		v.Set(example)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			drawValue(t, v.Field(i))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		drawValue(t, v.Elem())
	case reflect.Map:
		key, _ := exampleOf(v.Type().Key())
		elem := reflect.New(v.Type().Elem()).Elem()
		drawValue(t, elem)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, elem)
	default:
		if v.Kind() == reflect.Slice {
			length := rapid.IntRange(0, 3).Draw(t, "items")
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			drawValue(t, v.Index(i))
		}
	}
}
