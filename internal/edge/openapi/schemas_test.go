package openapi_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

// decimal is written as a string, and takes nothing else.
type decimal struct{ value big.Rat }

func (d decimal) MarshalJSON() ([]byte, error) { return json.Marshal(d.value.FloatString(2)) }

func (d *decimal) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	if _, ok := d.value.SetString(text); !ok {
		return errors.New("this is no decimal")
	}
	return nil
}

// lenient is a decimal that also takes a number.
type lenient struct{ decimal }

func (l *lenient) UnmarshalJSON(data []byte) error {
	return l.decimal.UnmarshalJSON(fmt.Appendf(nil, "%q", bytes.Trim(data, `"`)))
}

type node struct {
	Next *node
	Kids []node `json:",omitempty"`
}

type forest map[string]forest

type Audit struct{ By string }

type level uint8

type values struct {
	*Audit
	Levels   []level `json:",omitempty"`
	Number   *json.Number
	Tree     *node
	Forest   forest  `json:",omitempty"`
	Price    decimal `json:",omitzero"`
	Tip      *decimal
	Lenient  *lenient
	Point    *[2]int8
	Count    *uint32
	Big      *uint64
	Quoted   *int64 `json:",string"`
	Share    *float32
	Wait     *time.Duration
	At       *time.Time
	Data     []byte          `json:",omitempty"`
	Raw      json.RawMessage `json:",omitempty"`
	Anything any             `json:",omitempty"`
}

// members holds members of a payload, and whether the server takes each.
var members = map[string]bool{
	`"tree":{"next":{"next":null,"kids":[{}]}}`: true, `"tree":null`: true, `"tree":{"next":{"next":1}}`: false, `"tree":{"kids":[null]}`: false,
	`"by":"ann"`: true, `"audit":{"by":"ann"}`: true, `"levels":[1]`: true, `"levels":"AQI="`: true, `"levels":1`: false,
	`"number":1.5`: true, `"number":"1.5"`: true, `"number":null`: true, `"number":true`: false,
	`"forest":{"a":{"b":null}}`: true, `"forest":{"a":{"b":1}}`: false,
	`"price":"12.50"`: true, `"price":12.5`: false, `"price":{}`: false, `"price":null`: false, `"tip":null`: true,
	`"lenient":"1.5"`: true, `"lenient":1.5`: true, `"lenient":true`: false,
	`"point":[-128,127]`: true, `"point":[1]`: false, `"point":[1,2,3]`: false, `"point":[1,128]`: false,
	`"count":4294967295`: true, `"count":4294967296`: false, `"big":18446744073709551615`: true, `"big":-1`: false,
	`"quoted":"-5"`: true, `"quoted":5`: false, `"quoted":"five"`: false, `"share":0.5`: true,
	`"wait":"1h2.5µs"`: true, `"wait":"3 days"`: false, `"at":"2030-01-31T09:00:00+01:00"`: true, `"at":"soon"`: false,
	`"data":"aGk="`: true, `"data":[1]`: false, `"raw":null`: true, `"raw":[{}]`: true, `"anything":{"a":null}`: true, `"unknown":1`: false,
}

type ajvCase struct {
	Pointer []string        `json:"pointer"`
	Value   json.RawMessage `json:"value"`
}

// validForAjv also requires that Ajv compiles every schema of the document.
func validForAjv(t *testing.T, document string, cases []ajvCase) (valid []bool) {
	if _, err := os.Stat(Path("node_modules/ajv")); err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs Node.js, and Ajv from `npm ci`")
	}
	input, err := json.Marshal(map[string]any{"document": json.RawMessage(document), "cases": cases})
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), "node", "testdata/validate.js")
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &valid))
	return valid
}

func TestAValidatorAdmitsWhatTheServerTakesAndGives(t *testing.T) {
	slow.Test(t)
	w := New(t)
	module := sdk.NewModule("values")
	sdk.Operation(module, "echo", func(_ *sdk.Attempt, in values) (values, error) { return in, nil })
	w.Deploy(module)
	w.Add("a", 1)
	text := w.HTTP("GET", "/openapi.json", "").Body
	document, err := openapi3.NewLoader().LoadFromData([]byte(text))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))

	var cases []ajvCase
	var want []bool
	expect := func(place, value string, valid bool) {
		pointer := strings.Fields("paths /v1/tenants/{tenant}/operations/echo post " + place + " content application/json schema")
		cases, want = append(cases, ajvCase{pointer, json.RawMessage(value)}), append(want, valid)
	}
	for member, taken := range members {
		reply := w.HTTP("POST", "operations/echo", "{"+member+"}")
		assert.Equal(t, taken, reply.Status == 200, "%s gets %s", member, reply.Body)
		if expect("requestBody", "{"+member+"}", taken); taken {
			expect("responses 200", reply.Body, true)
		}
	}
	valid := validForAjv(t, text, cases)
	require.Len(t, valid, len(cases))
	for i, c := range cases {
		assert.Equal(t, want[i], valid[i], "%s", c.Value)
	}
}

func TestAQueryStringTakesADecimalAsTheDocumentSays(t *testing.T) {
	w := New(t)
	module := sdk.NewModule("prices")
	model := sdk.NewReadModel(module, "prices", `CREATE TABLE prices (price TEXT)`)
	sdk.Project(model, sdk.Foreign("cell"), func(*sdk.Projection, sdk.Event[fixture.Added]) {})
	sdk.Query(model, "echo", func(_ *sdk.Reading, in struct{ Price decimal }) (decimal, error) { return in.Price, nil })
	w.Deploy(module)
	w.Add("a", 1)
	for _, price := range []string{"12.5", "%2212.5%22"} {
		assert.Contains(t, w.HTTP("GET", "queries/echo?price="+price, "").Body, `"result":"12.50"`)
	}
}
