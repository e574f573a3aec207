package catalog_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
)

func TestAChangeThatWouldLoseStoredFieldsIsARemoval(t *testing.T) {
	manifest := func(version int, fields string) *app.Manifest {
		var m app.Manifest
		text := `{"name":"m","aggregates":[{"name":"a","events":[{"name":"E","schema_version":%d,"payload":{"type":"object","properties":{%s}}}]}]}`
		if err := json.Unmarshal(fmt.Appendf(nil, text, version, fields), &m); err != nil {
			t.Fatal(err)
		}
		return &m
	}
	const amount, lines = `"amount":{"type":"integer"},`, `"lines":{"type":"array","items":{"type":"object","properties":{"sku":{"type":"string"}}}}`
	stored := manifest(1, amount+lines)
	for fields, want := range map[string]string{
		amount + lines + `,"added":{"type":"string"}`:   "",
		`"amount":{"type":"number"},` + lines:           "",
		`"by":{"type":"integer"},` + lines:              "field amount of event a.E",
		`"amount":{"type":"string"},` + lines:           "field amount as integer of event a.E",
		amount + strings.Replace(lines, "sku", "id", 1): "field lines.sku of event a.E",
	} {
		if _, removed := catalog.Diff(stored, manifest(1, fields)); strings.Join(removed, ", ") != want {
			t.Errorf("%s removes %q, want %q", fields, removed, want)
		}
		if _, removed := catalog.Diff(stored, manifest(2, fields)); len(removed) > 0 {
			t.Errorf("%s with an upcast removes %q", fields, removed)
		}
	}
}
