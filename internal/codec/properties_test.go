package codec

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// forAll runs check on pointers to random values of random types, with their JSON.
func forAll(t *testing.T, check func(s *shape, value reflect.Value, data []byte)) {
	t.Helper()
	for seed := range uint64(3000) {
		m := maker{rand.New(rand.NewPCG(seed, 0))}
		typ := m.typ(3)
		s, err := shapeOf(typ)
		require.NoError(t, err)
		value := m.value(typ)
		data, err := s.encode(nil, value.UnsafePointer(), 0)
		require.NoError(t, err, "%v", typ)
		check(s, value, data)
	}
}

func decoded(t *testing.T, s *shape, data []byte) reflect.Value {
	t.Helper()
	value := reflect.New(s.typ)
	require.NoError(t, s.decode(data, value.UnsafePointer(), true), "%v: %s", s.typ, data)
	return value
}

func standard(t *testing.T, value reflect.Value) string {
	t.Helper()
	data, err := json.Marshal(value.Interface(), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), json.Deterministic(true))
	require.NoError(t, err, "%v", value.Type())
	return string(data)
}

func TestValuesAreWrittenAndReadAsTheStandardLibraryDoes(t *testing.T) {
	forAll(t, func(s *shape, value reflect.Value, data []byte) {
		require.Equal(t, standard(t, value), string(data), "%v", s.typ)
		indented, err := jsontext.AppendFormat(nil, data, jsontext.Multiline(true), jsontext.EscapeForHTML(true))
		require.NoError(t, err)
		theirs := reflect.New(s.typ)
		require.NoError(t, json.Unmarshal(indented, theirs.Interface()), "%v: %s", s.typ, data)
		require.Equal(t, standard(t, theirs), standard(t, decoded(t, s, indented)), "%v", s.typ)
	})
}

// containers fails if it reaches a map, slice or pointer that is in seen, and adds each.
func containers(t *testing.T, v reflect.Value, seen map[unsafe.Pointer]reflect.Type) {
	t.Helper()
	switch kind := v.Kind(); {
	case kind == reflect.Invalid || v.Type() == reflect.TypeFor[time.Time]():
	case kind == reflect.Interface:
		containers(t, v.Elem(), seen)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				containers(t, value, seen)
			}
		}
	case kind == reflect.Pointer && !v.IsNil() || kind == reflect.Map && !v.IsNil() || kind == reflect.Slice && v.Len() > 0:
		require.NotEqual(t, v.Type(), seen[v.UnsafePointer()], "it is shared")
		seen[v.UnsafePointer()] = v.Type()
		fallthrough
	case kind == reflect.Array:
		if kind == reflect.Pointer {
			containers(t, v.Elem(), seen)
			return
		}
		for _, item := range v.Seq2() {
			containers(t, item, seen)
		}
	}
}

func TestASettledValueAndItsCopyAreWhatTheirJSONGives(t *testing.T) {
	forAll(t, func(s *shape, value reflect.Value, data []byte) {
		// The shape, not the type parameter, says what lies at an address.
		c, settler := Codec[struct{}]{s}, &Settler{}
		require.NoError(t, c.Settle((*struct{})(value.UnsafePointer()), settler))
		if settler.Work > SmallWork {
			return
		}
		want := decoded(t, s, data).Interface()
		require.Equal(t, want, value.Interface(), "%v", s.typ)
		require.NoError(t, c.Settle((*struct{})(value.UnsafePointer()), settler))
		require.False(t, settler.Changed, "settling %v again", s.typ)

		copied := reflect.New(s.typ)
		copied.Elem().Set(value.Elem())
		require.NoError(t, c.Copy((*struct{})(copied.UnsafePointer()), &struct{}{}, &Settler{}))
		require.Equal(t, want, copied.Interface(), "the copy of %v", s.typ)
		seen := map[unsafe.Pointer]reflect.Type{}
		containers(t, value, seen)
		containers(t, copied, seen)
	})
}

func TestSettlingLeavesAValueItsOwnContainers(t *testing.T) {
	type state struct {
		Queue []int
		Seats map[string]*Address
	}
	c, err := For[state]()
	require.NoError(t, err)
	var s state
	var settler Settler
	require.NoError(t, c.Copy(&s, &state{[]int{1, 2, 3}, map[string]*Address{"a": {}}}, &settler))
	seat, last := s.Seats["a"], &s.Queue[2]
	s.Queue = s.Queue[1:]
	require.NoError(t, c.Settle(&s, &settler))
	require.Same(t, seat, s.Seats["a"])
	require.Same(t, last, &s.Queue[1])
}
