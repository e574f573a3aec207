package codec

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata"
	"uuid"
)

// This file makes random types and values for the property tests.

type (
	Level uint8
	// Dollars is cents in Go and dollars in JSON, by the newer methods.
	Dollars int32
	// Color has methods for text only.
	Color uint8
	// Mixed writes JSON and reads text.
	Mixed   struct{ word string }
	Address struct {
		Street string    `json:"street,omitzero"`
		Since  time.Time `json:"since,omitzero"`
	}
)

func (d Dollars) MarshalJSONTo(e *jsontext.Encoder) error {
	return e.WriteToken(jsontext.Float(float64(d) / 100))
}

func (d *Dollars) UnmarshalJSONFrom(from *jsontext.Decoder) error {
	value, err := from.ReadValue()
	dollars, _ := strconv.ParseFloat(string(value), 64)
	*d = Dollars(math.Round(dollars * 100))
	return err
}

func (c Color) AppendText(b []byte) ([]byte, error) { return fmt.Appendf(b, "#%d", uint8(c)), nil }

func (c *Color) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(strings.TrimPrefix(string(text), "#"))
	*c = Color(n)
	return err
}

func (m Mixed) MarshalJSON() ([]byte, error) { return jsontext.AppendQuote([]byte(" "), m.word) }

func (m *Mixed) UnmarshalText(text []byte) error {
	m.word = string(text)
	return nil
}

type maker struct{ *rand.Rand }

func pick[T any](m maker, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m maker) text() string {
	return pick(m, "", "a", "<\"\\\n\x00\u2028>", "żółw 🐢", strings.Repeat("long ", 9))
}

func (m maker) number() int64 {
	return pick(m, 0, 1, -1, math.MinInt64, math.MaxInt64, m.Int64(), m.Int64N(1000))
}

func (m maker) time() time.Time {
	paris, _ := time.LoadLocation("Europe/Paris")
	return pick(m, time.Time{}, time.Unix(m.Int64N(1<<32), m.Int64N(1e9)).In(pick(m, time.UTC, time.Local, paris, time.FixedZone("", -3600))))
}

func leaf[T any](make func(maker) T) (reflect.Type, func(maker) reflect.Value) {
	return reflect.TypeFor[T](), func(m maker) reflect.Value { return reflect.ValueOf(new(make(m))).Elem() }
}

var (
	leaves = map[reflect.Type]func(maker) reflect.Value{}
	// leafTypes lists the keys of leaves. The first numberLeaves of them are JSON numbers.
	leafTypes []reflect.Type
)

const numberLeaves = 7

func init() {
	add := func(t reflect.Type, make func(maker) reflect.Value) {
		leaves[t], leafTypes = make, append(leafTypes, t)
	}
	add(leaf(maker.number))
	add(leaf(func(m maker) uint64 { return uint64(m.number()) }))
	add(leaf(func(m maker) int8 { return int8(m.number()) }))
	add(leaf(func(m maker) Level { return Level(m.number()) }))
	add(leaf(func(m maker) float64 { return pick(m, 0, 1e21, 1e-7, m.NormFloat64(), float64(m.number())) }))
	add(leaf(func(m maker) float32 { return float32(m.NormFloat64()) }))
	add(leaf(func(m maker) json.Number { return pick[json.Number](m, "", "1.50", "-1e400", "18446744073709551617") }))
	add(leaf(func(m maker) bool { return m.IntN(2) == 0 }))
	add(leaf(maker.text))
	add(leaf(maker.time))
	add(leaf(func(m maker) []byte { return pick(m, nil, []byte(m.text())) }))
	add(leaf(func(m maker) Dollars { return Dollars(m.number()) }))
	add(leaf(func(m maker) Color { return Color(m.number()) }))
	add(leaf(func(m maker) Mixed { return Mixed{m.text()} }))
	add(leaf(func(m maker) uuid.UUID { return uuid.UUID{3: byte(m.number())} }))
	add(leaf(func(m maker) netip.Addr { return pick(m, netip.Addr{}, netip.IPv6Loopback()) }))
	add(leaf(func(m maker) *big.Int { return pick(m, nil, big.NewInt(m.number())) }))
	add(leaf(func(m maker) json.RawMessage { return pick(m, nil, json.RawMessage("{ \"a\":\n[1.0, null]}")) }))
	add(leaf(func(m maker) any {
		return pick[any](m, nil, true, m.text(), m.NormFloat64(), m.IntN(9), []string(nil), &Address{Since: m.time()},
			map[string]any{"k": []any{1, m.time(), nil}})
	}))
}

func (m maker) typ(depth int) reflect.Type {
	if depth == 0 {
		return pick(m, leafTypes...)
	}
	inner := m.typ(m.IntN(depth))
	switch m.IntN(6) {
	case 0:
		return reflect.SliceOf(inner)
	case 1:
		return reflect.ArrayOf(2, inner)
	case 2:
		return reflect.MapOf(pick(m, reflect.TypeFor[string](), reflect.TypeFor[int64](), reflect.TypeFor[Color]()), inner)
	case 3:
		// The standard library leaves out a pointer to the zero time, which then is read as nil. We do not.
		if !canBeNil(inner) && inner != reflect.TypeFor[time.Time]() {
			return reflect.PointerTo(inner)
		}
	}
	var fields []reflect.StructField
	for i := range 1 + m.IntN(4) {
		field, options := reflect.StructField{Name: fmt.Sprint("F", i), Type: m.typ(m.IntN(depth))}, pick(m, "", ",omitzero")
		if m.IntN(6) == 0 {
			field.Type, options = leafTypes[m.IntN(numberLeaves)], options+",string"
		} else if field.Type.Kind() == reflect.Pointer {
			options = ",omitzero" // as every pointer is to this package
		}
		field.Tag = reflect.StructTag(fmt.Sprintf(`json:"f%d%s"`, i, options))
		fields = append(fields, field)
	}
	if m.IntN(3) == 0 {
		fields = append(fields, reflect.StructField{Name: "Address", Anonymous: true, Type: pick(m, reflect.TypeFor[Address](), reflect.TypeFor[*Address]())})
	}
	return reflect.StructOf(fields)
}

// value returns a pointer to a random value. Its lists and maps may hold one container twice.
func (m maker) value(t reflect.Type) reflect.Value {
	pointer := reflect.New(t)
	v := pointer.Elem()
	if make := leaves[t]; make != nil {
		v.Set(make(m))
		return pointer
	}
	if canBeNil(t) && m.IntN(5) == 0 {
		return pointer
	}
	var last reflect.Value
	item := func() reflect.Value {
		if !last.IsValid() || m.IntN(3) > 0 {
			last = m.value(t.Elem()).Elem()
		}
		return last
	}
	switch t.Kind() {
	case reflect.Pointer:
		v.Set(m.value(t.Elem()))
	case reflect.Struct:
		for i := range t.NumField() {
			v.Field(i).Set(m.value(t.Field(i).Type).Elem())
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range m.IntN(3) {
			v.SetMapIndex(m.value(t.Key()).Elem(), item())
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, m.IntN(3), 3))
		fallthrough
	default:
		for i := range v.Len() {
			v.Index(i).Set(item())
		}
	}
	return pointer
}
