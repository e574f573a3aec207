package codec_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/codec"
)

type Inner struct {
	Flag bool    `json:"flag"`
	Tiny int8    `json:"tiny"`
	Word uint16  `json:"word"`
	Half float32 `json:"half"`
}

type everything struct {
	Inner
	Int    int64            `json:"int"`
	Uint   uint64           `json:"uint"`
	Float  float64          `json:"float"`
	Text   string           `json:"text"`
	Bytes  []byte           `json:"bytes"`
	List   []Inner          `json:"list"`
	Array  [2]string        `json:"array"`
	Map    map[string][]int `json:"map"`
	ByInt  map[int32]*Inner `json:"by_int"`
	Maybe  *string          `json:"maybe"`
	Sparse []string         `json:"sparse,omitzero"`
	Any    any              `json:"any"`
	Number json.Number      `json:"number,omitzero"`
	Quoted int64            `json:"quoted,string"`
	Evens  []even           `json:"evens"`
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"int":-9223372036854775808,"uint":18446744073709551615,"text":"\ud83d\ude00\n","list":[{"tiny":-128}],"x":[{"y":null}]}`,
		`{"uint":18446744073709551616}`, `{"tiny":128}`, `{"array":["a"]}`, `{"by_int":{"1":{}}}`, `{"text":"\ud83d"}`,
		`{"any":[{"a":1e3},9007199254740993],"number":"1.0","quoted":"-7","evens":"AgQ="}`, `[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := codec.Unmarshal[everything](data)
		if err != nil {
			return
		}
		encoded, err := codec.Marshal(value)
		require.NoError(t, err, "%s", data)
		require.True(t, json.Valid(encoded), "%s gave %s", data, encoded)
		again, err := codec.Unmarshal[everything](encoded)
		require.NoError(t, err, "%s changed on the way", encoded)
		require.Equal(t, value, again, "%s changed on the way", encoded)
	})
}

func TestNumbersOutOfRangeAreRefusedByField(t *testing.T) {
	for _, member := range []string{`"tiny":128`, `"tiny":-129`, `"uint":-1`, `"uint":18446744073709551616`, `"int":9223372036854775808`, `"int":1.5`, `"half":1e39`} {
		name := strings.Split(member, `"`)[1]
		_, err := codec.Unmarshal[everything]([]byte("{" + member + "}"))
		require.Error(t, err, member)
		assert.Regexp(t, "^"+regexp.QuoteMeta(name+": "), err.Error(), member)
	}
}

type special struct {
	PayWithin time.Duration
	HTTPCode  int
	SeatIDs   []string
	At        time.Time
	Big       *big.Int
	Hosts     map[netip.Addr]bool
	Next      *special
}

func TestNamesAndSpecialTypes(t *testing.T) {
	const text = `{"pay_within":"1m30s","http_code":0,"seat_ids":[],"at":"2030-01-02T03:04:05.000000006Z",` +
		`"big":123456789012345678901234567890,"hosts":{"127.0.0.1":true,"127.0.0.2":false}}`
	value, err := codec.Unmarshal[special]([]byte(text))
	again, _ := codec.Marshal(value)
	require.NoError(t, err)
	require.Equal(t, text, string(again))
	c, _ := codec.For[special]()
	schema := c.Schema()
	require.Len(t, schema.Required, 5)
	require.Equal(t, "#"+schema.Anchor, schema.Properties["next"].Ref)
}

func errorOf[T any]() error {
	_, err := codec.For[T]()
	return err
}

type (
	secret  string
	lenient int
)

func (secret) MarshalJSON() ([]byte, error) { return []byte(`"***"`), nil }
func (*lenient) UnmarshalJSON([]byte) error { return nil }

func TestWhatFormat1StoredInAnotherFormIsStillRead(t *testing.T) {
	type stored struct {
		*Inner
		Counts []even
		Price  json.Number
	}
	c, _ := codec.For[stored]()
	var value stored
	require.NoError(t, c.DecodeInput([]byte(`{"inner":{"flag":true},"counts":"AgQ=","price":"1.50"}`), &value))
	require.Equal(t, stored{&Inner{Flag: true}, []even{2, 4}, "1.50"}, value)
	again, err := codec.Marshal(value)
	require.NoError(t, err)
	require.JSONEq(t, `{"flag":true,"tiny":0,"word":0,"half":0,"counts":[2,4],"price":1.50}`, string(again))
	for _, counts := range []string{`"AgM="`, "[2,3]"} {
		require.EqualError(t, c.DecodeInput([]byte(`{"counts":`+counts+`}`), new(stored)), "counts.1: odd")
	}
}

func TestAnIntegerInAnInterfaceKeepsAllItsDigits(t *testing.T) {
	const text = `[1,1000000000000000000,9007199254740993,-9223372036854775807,18446744073709551615]`
	values, err := codec.Unmarshal[[]any]([]byte(text))
	require.NoError(t, err)
	require.Equal(t, []any{1.0, 1e18, int64(1<<53 + 1), int64(-math.MaxInt64), uint64(math.MaxUint64)}, values)
}

func TestWhatWouldNotSurviveIsRefused(t *testing.T) {
	type Hidden struct {
		A int `json:"-"`
	}
	type Stamped struct {
		time.Time
		Other int
	}
	type Quoted struct {
		Name string `json:"name,string"`
	}
	type Shadowing struct {
		*Inner
		Flag bool
	}
	type Chain struct{ *Chain }
	_, broken := codec.Marshal(json.RawMessage("{"))
	loop := &special{}
	loop.Next = loop
	_, cyclic := codec.Marshal(loop)
	_, nan := codec.Marshal(math.NaN())
	_, binary := codec.Marshal("plain text, then \xff")
	for want, err := range map[string]error{
		"unexported": errorOf[[]struct{ a int }](), `tagged "-"`: errorOf[Hidden](), "no JSON form": errorOf[map[string]error](),
		"two ways to be nil": errorOf[*[]int](), "encode itself alone": errorOf[Stamped](), "map key": errorOf[map[bool]int](),
		"two fields": errorOf[struct{ AB, Ab int }](), "contains itself": cyclic, "NaN": nan, "not UTF-8": binary,
		"no UnmarshalJSON": errorOf[[]secret](), "no MarshalJSON": errorOf[struct{ Price *lenient }](), "invalid JSON": broken,
		"is for numbers": errorOf[Quoted](), `two fields are named "flag"`: errorOf[Shadowing](), `two fields are named "chain"`: errorOf[Chain](),
	} {
		require.ErrorContains(t, err, want)
	}
}

type even uint8

func (e even) Validate() error {
	if e%2 != 0 {
		return errors.New("odd")
	}
	return nil
}

func TestOnlyInputIsValidatedAndTheErrorNamesThePath(t *testing.T) {
	type order struct{ Lines []struct{ Count even } }
	c, _ := codec.For[order]()
	data := []byte(`{"lines":[{"count":2},{"count":3}]}`)
	require.EqualError(t, c.DecodeInput(data, new(order)), "lines.1.count: odd")
	require.NoError(t, c.Decode(data, new(order)))
}

func TestTwoSpellingsOfOneKeyAreRefusedInInput(t *testing.T) {
	c, err := codec.For[map[int]string]()
	require.NoError(t, err)
	require.ErrorContains(t, c.DecodeInput([]byte(`{"1":"a","01":"b"}`), new(map[int]string)), "the same key")
}

func TestATimeWhoseOffsetHasSecondsKeepsItsInstant(t *testing.T) {
	text, err := codec.Marshal(time.Unix(0, 0).In(time.FixedZone("Monrovia", -2670)))
	require.NoError(t, err)
	require.Equal(t, `"1970-01-01T00:00:00Z"`, string(text))
}
