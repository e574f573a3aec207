package catalog_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/sdk"
)

func fromJSON(manifests ...string) (*catalog.Catalog, error) {
	var modules []*catalog.Module
	for _, text := range manifests {
		module := &catalog.Module{}
		if err := json.Unmarshal([]byte(text), &module.Manifest); err != nil {
			return nil, err
		}
		modules = append(modules, module)
	}
	return catalog.New(1, new(app.DefaultLimits()), modules)
}

const base = `{"name":"base","aggregates":[{"name":"a","commands":[{"name":"c"}],
	"events":[{"name":"E","schema_version":1,"payload":{"type":"object","properties":{"id":{"type":"string"}}}}]}]}`

var badManifests = map[string]string{
	`"name":"m","read_models":[{"name":"r","tables":"","on":[{"aggregate":"a","event":"E"}],"queries":[{"name":"q","once":{}}]}]`: "cannot declare once",
	`"name":"../x"`:                                                                                             "must match",
	`"name":"m","aggregates":[{"name":"a"}]`:                                                                    "clashes with the aggregate of that name in module base",
	`"name":"m","aggregates":[null]`:                                                                            "null",
	`"name":"m","operations":[{"name":"o","once":{"window_ms":599999}}]`:                                        "the minimum is 10m",
	`"name":"m","operations":[{"name":"o","access":"everyone"}]`:                                                "unknown access",
	`"name":"m","operations":[{"name":"o","payload":{"$ref":"#x"}}]`:                                            "no enclosing",
	`"name":"m","policies":[{"name":"p","on":[{"aggregate":"a","event":"F"}]}]`:                                 "no deployed module declares",
	`"name":"m","policies":[{"name":"p","delay_ms":-1,"on":[{"aggregate":"a","event":"E"}]}]`:                   "between zero",
	`"name":"m","processes":[{"name":"p","on":[{"aggregate":"a","event":"E"}]}]`:                                "no event starts",
	`"name":"m","processes":[{"name":"p","on":[{"aggregate":"a","event":"E","starts":true,"by":["missing"]}]}]`: "no string or integer field",
}

func TestABadManifestIsRefusedWithItsReason(t *testing.T) {
	for members, reason := range badManifests {
		_, err := fromJSON(base, "{"+members+"}")
		Fails(t, err, app.Invalid, reason)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(base, `{"id":"x"}`)
	f.Add(`{"name":"m","operations":[{"name":"o","payload":{"$anchor":"x","type":"array","items":{"$ref":"#x"}}}]}`, `[[],[[1]]]`)
	for members := range badManifests {
		f.Add("{"+members+"}", "")
	}
	f.Fuzz(func(t *testing.T, manifest, payload string) {
		deployed, err := fromJSON(manifest)
		if err != nil {
			return
		}
		catalog.Diff(nil, &deployed.Modules[0].Manifest)
		if endpoint, err := deployed.Endpoint(app.Target{Name: "o"}, catalog.ForHandlers); err == nil {
			if accepted, err := endpoint.Accept([]byte(payload)); err == nil {
				require.NoError(t, catalog.CheckOutput("payload", &accepted, len(payload)+2), "accepted %q, which is not JSON", payload)
			}
		}
	})
}

type (
	line struct {
		Count uint8
		Parts []line `json:",omitempty"`
	}
	payload struct {
		Name  string
		Lines []line            `json:",omitempty"`
		Tags  map[string]string `json:",omitempty"`
		Note  *string
	}
)

func TestAPayloadIsRefusedByTheNameOfItsBadField(t *testing.T) {
	module := sdk.NewModule("m")
	sdk.Operation(module, "o", func(*sdk.Attempt, payload) (sdk.None, error) { return sdk.None{}, nil })
	described, err := catalog.Describe(t.Context(), module, "hash")
	require.NoError(t, err)
	deployed, err := catalog.New(1, new(app.DefaultLimits()), []*catalog.Module{described})
	require.NoError(t, err)
	endpoint, _ := deployed.Endpoint(app.Target{Name: "o"}, catalog.ForClients)
	nested := func(levels int) string {
		return `{"name":"","lines":[` + strings.Repeat(`{"count":1,"parts":[`, levels) + strings.Repeat("]}", levels) + "]}"
	}
	for _, good := range []string{`{"name":""}`, `{"name":"x","note":null,"lines":null,"tags":{"a":"b"}}`, nested(63)} {
		_, err := endpoint.Accept([]byte(good))
		require.NoError(t, err, good)
	}
	for bad, reason := range map[string]string{
		``:                           `the field "name" is missing`,
		`{"name":null}`:              "name: expected string, got null",
		`{"Name":""}`:                "Name: unknown field; the fields are: lines, name, note, tags",
		`{"name":"","name":""}`:      "duplicate",
		`{"name":"\ud800"}`:          "surrogate",
		"{\"name\":\"\xff\"}":        "UTF-8",
		`{"name":"","tags":{"a":1}}`: "tags.a: expected string, got number",
		`{"name":"","lines":[{"count":1,"parts":[{"count":256}]}]}`: "lines.0.parts.0.count: expected an integer that fits uint8",
		`{"name":"","lines":[{"count":1},{}]}`:                      `lines.1: the field "count" is missing`,
		`{"name":""} {}`:                                            "more after",
		nested(64):                                                  "deeper than the limit of 128",
	} {
		_, err := endpoint.Accept([]byte(bad))
		Fails(t, err, app.Invalid, reason)
	}
}

func FuzzSQL(f *testing.F) {
	f.Add("CREATE TABLE t (n); -- c;\nCREATE INDEX [i] ON `t`(n)", `SELECT ';', "t".n, t(1) FROM t /* :x */ WHERE n = :n`)
	f.Fuzz(func(t *testing.T, tables, sql string) {
		model := &app.ReadModel{Name: "r", Tables: tables, On: []app.Trigger{{Aggregate: "a", Event: "E"}}, Statements: []app.Statement{{SQL: sql}}}
		module := &catalog.Module{Manifest: app.Manifest{
			Name: "m", ReadModels: []*app.ReadModel{model},
			Aggregates: []*app.Aggregate{{Name: "a", Events: []app.EventType{{Name: "E", SchemaVersion: 1}}}},
		}}
		if deployed, err := catalog.New(1, new(app.DefaultLimits()), []*catalog.Module{module}); err == nil {
			const prefix = "\x00"
			statement := deployed.Models[0].SQL[0]
			require.Equal(t, statement.With(""), strings.ReplaceAll(statement.With(prefix), prefix, ""), "%q changed by more than its prefixes", sql)
			_ = readmodel.Check(deployed)
		}
	})
}
