package readmodel_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/sdk"
)

// A holder has a value as the field v.
type (
	omitted[T any] struct {
		V T `json:",omitempty"`
	}
	quoted[T any] struct {
		V T `json:",omitempty,string"` //nolint:staticcheck // T is always a number
	}
	Inner    struct{ V int64 }
	embedded struct{ *Inner }

	holder[T any] interface{ omitted[T] | quoted[T] }
)

// cents is a number of dollars in JSON.
type cents int32

func (c cents) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "%.2f", float64(c)/100), nil }

func (c *cents) UnmarshalJSON(text []byte) error {
	dollars, err := strconv.ParseFloat(string(text), 64)
	*c = cents(math.Round(dollars * 100))
	return err
}

// samples gives the zero value, some edges and random values, the same in each run.
func samples[T any](random *rapid.Generator[T], edges ...T) []T {
	values := append(edges, *new(T))
	for seed := range 25 {
		values = append(values, random.Example(seed))
	}
	return values
}

// throughSQL stores values in columns of the given types, and expects SQL to give
// them back, and to compare and sort them as order does. Without an order they must
// only equal themselves, or be NULL.
func throughSQL[H any](w *World, columns string, values []H, order func(a, b H) int) {
	t := w.TB
	t.Helper()
	type tally struct{ Equal, Less, Null int }
	for column := range strings.SplitSeq(columns, ",") {
		name := fmt.Sprintf("%T in a column of the type %q", values[0], column)
		module := sdk.NewModule("tally")
		model := sdk.NewReadModel(module, "totals", `CREATE TABLE t (v `+column+`)`)
		insert := sdk.Write[H](model, `INSERT INTO t VALUES (:v)`)
		sdk.Project(model, sdk.Foreign("cell"), func(p *sdk.Projection, _ sdk.Event[Added]) {
			for _, v := range values {
				insert.Run(p, v)
			}
		})
		all := sdk.Select[sdk.None, H](model, `SELECT v FROM t ORDER BY rowid`)
		sorted := sdk.Select[sdk.None, H](model, `SELECT v FROM t ORDER BY v, rowid`)
		compare := sdk.Select[H, tally](model,
			`SELECT count(*) FILTER (WHERE v = :v) AS equal, count(*) FILTER (WHERE v < :v) AS less, :v IS NULL AS "null" FROM t`)
		var stored, inOrder []H
		var tallies []tally
		sdk.Query(model, "read", func(r *sdk.Reading, none sdk.None) (_ sdk.None, err error) {
			for _, v := range values {
				found, err := compare.First(r, v)
				if tallies = append(tallies, found); err != nil {
					return none, err
				}
			}
			if stored, err = all.All(r, none); err == nil {
				inOrder, err = sorted.All(r, none)
			}
			return none, err
		})
		model.Version(int(w.Node.Deployer.App().Revision) + 1)
		require.NoError(t, deploy(w, module), name)
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.False(c, status(w).Building) }, Patience, Tick, name)
		_, err := try(w, "read", "")
		require.NoError(t, err, name)

		same := func(a, b H) bool { return reflect.DeepEqual(a, b) || order != nil && order(a, b) == 0 }
		count := func(f func(H) bool) int {
			return len(slices.DeleteFunc(slices.Clone(values), func(v H) bool { return !f(v) }))
		}
		require.Len(t, stored, len(values), name)
		for i, v := range values {
			require.True(t, same(v, stored[i]), "%s: %#v came back as %#v", name, v, stored[i])
			if require.Equal(t, isNil(v), tallies[i].Null == 1, "%s: whether %#v is NULL", name, v); isNil(v) {
				continue
			}
			require.Equal(t, count(func(other H) bool { return same(other, v) }), tallies[i].Equal, "%s: the rows equal to %#v", name, v)
			if order != nil {
				require.Equal(t, count(func(other H) bool { return !isNil(other) && order(other, v) < 0 }), tallies[i].Less, "%s: the rows below %#v", name, v)
			}
		}
		require.True(t, order == nil || slices.IsSortedFunc(inOrder, order), "%s: sorted as %v", name, inOrder)
	}
}

func isNil[H any](h H) bool {
	v := reflect.ValueOf(h).Field(0)
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, v.Kind()) && v.IsNil()
}

// held is throughSQL for values in a holder. nil sorts first.
func held[H holder[T], T any](w *World, columns string, values []T, order func(a, b T) int) {
	w.TB.Helper()
	var holders []H
	for _, v := range values {
		holders = append(holders, H(omitted[T]{v}))
	}
	if order == nil {
		throughSQL(w, columns, holders, nil)
		return
	}
	throughSQL(w, columns, holders, func(a, b H) int {
		if isNil(a) || isNil(b) {
			return falseFirst(!isNil(a), !isNil(b))
		}
		return order(omitted[T](a).V, omitted[T](b).V)
	})
}

func falseFirst(a, b bool) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }

func TestEveryTypeComesBackFromSQLAndComparesAndSortsThere(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	unsigned := samples(rapid.Uint64(), 1<<63-1, 1<<63, 9_999_999_999_999_999_999, 10_000_000_000_000_000_000, math.MaxUint64)
	floats := samples(rapid.Float64(), 1, 0.1, -1e300, 5e-324, 1<<63)
	texts := samples(rapid.String(), "007", "1e3", "a\x00b", "null", `{"a":1}`, "\uFFFF", "😀")

	held[omitted[bool]](w, "INTEGER,BOOLEAN,TEXT", samples(rapid.Bool()), falseFirst)
	held[omitted[int64]](w, "INTEGER,", samples(rapid.Int64(), math.MinInt64, math.MaxInt64), cmp.Compare)
	held[omitted[int8]](w, "INTEGER,REAL", samples(rapid.Int8()), cmp.Compare)
	held[omitted[uint64]](w, "INTEGER,", unsigned, cmp.Compare)
	held[quoted[uint64]](w, "INTEGER", unsigned, cmp.Compare)
	held[omitted[float64]](w, "REAL,", floats, cmp.Compare)
	held[quoted[float64]](w, "REAL", floats, cmp.Compare)
	held[omitted[float32]](w, "REAL", samples(rapid.Float32(), 0.1), cmp.Compare)
	held[omitted[string]](w, "TEXT,", texts, cmp.Compare)
	held[omitted[*string]](w, "TEXT", samples(rapid.Ptr(rapid.String(), true), new("")), func(a, b *string) int { return cmp.Compare(*a, *b) })
	held[omitted[[]byte]](w, "BLOB,TEXT", samples(rapid.SliceOf(rapid.Byte()), []byte{}, []byte{0}, []byte{0xff}), bytes.Compare)
	held[omitted[time.Duration]](w, "INTEGER", samples(rapid.Make[time.Duration](), 9*time.Second, time.Minute, math.MinInt64), cmp.Compare)
	held[omitted[uuid.UUID]](w, "TEXT", samples(rapid.Make[uuid.UUID]()), func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	held[omitted[cents]](w, "NUMERIC,", samples(rapid.Make[cents](), 900, 1250), cmp.Compare)

	zone := func(hours int) *time.Location { return time.FixedZone("", hours*3600) }
	moments := rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(-1<<33, 1<<33).Draw(t, "s"), rapid.Int64Range(0, 1e9).Draw(t, "ns")).In(zone(rapid.IntRange(-12, 14).Draw(t, "zone")))
	})
	held[omitted[time.Time]](w, "TEXT,DATETIME", samples(moments, time.Date(9999, 12, 31, 23, 0, 0, 0, zone(-5)), time.Date(0, 1, 1, 0, 0, 0, 0, zone(2))), time.Time.Compare)

	wide := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 32), func(b []byte) *big.Int { return new(big.Int).SetBytes(b) })
	held[omitted[*big.Int]](w, "INTEGER", samples(wide, big.NewInt(math.MinInt64), new(big.Int).Lsh(big.NewInt(1), 255)), (*big.Int).Cmp)
	held[omitted[json.Number]](w, "NUMERIC,", []json.Number{"0", "1.50", "-2e3", "9", "10", "9007199254740993", "18446744073709551617"}, func(a, b json.Number) int {
		x, _ := new(big.Rat).SetString(string(a))
		y, _ := new(big.Rat).SetString(string(b))
		return x.Cmp(y)
	})
	held[omitted[json.Number]](w, "NUMERIC", []json.Number{"0.12345678901234567890123", "-1e400", "1e-400", "-18446744073709551617"}, nil)

	var documents []json.RawMessage
	anything := []any{nil, true, false, 1.0, 0.0, 0.5, "true", "1", "[", "[]", []any{}, map[string]any{"a": 1.0}}
	for _, text := range texts {
		anything = append(anything, text)
	}
	for _, v := range anything[1:] {
		document, err := json.Marshal(v)
		require.NoError(t, err)
		require.NoError(t, (*jsontext.Value)(&document).Format())
		documents = append(documents, document)
	}
	held[omitted[any]](w, ",BLOB", anything, nil)
	held[omitted[json.RawMessage]](w, "TEXT,JSON,", append(documents, nil), nil)
	held[omitted[[]string]](w, "TEXT", samples(rapid.SliceOfN(rapid.String(), 1, 3), []string{}), nil)
	held[omitted[map[string]uint64]](w, "TEXT", samples(rapid.MapOfN(rapid.String(), rapid.Uint64(), 1, 3)), nil)
	held[omitted[[2]int8]](w, "TEXT", samples(rapid.Make[[2]int8]()), nil)
	held[omitted[Inner]](w, "TEXT", samples(rapid.Make[Inner]()), nil)
	throughSQL(w, "INTEGER", []embedded{{}, {&Inner{}}, {&Inner{7}}}, nil)
}

func TestAnIntegerThatOverflowedInSQLIsAnErrorAndNotRounded(t *testing.T) {
	w := newWorld(t)
	w.Add("a", 1)
	require.NoError(t, deploy(w, variant(table, insert, `SELECT -9223372036854775807 - 1 - n + 4096 AS total FROM t`)))
	_, err := try(w, "count", "")
	require.ErrorContains(t, err, "may have been rounded")
}
