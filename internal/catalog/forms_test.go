package catalog_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
)

func TestAChangeThatWouldLoseStoredFieldsIsARemoval(t *testing.T) {
	manifest := func(version int, fields string) *app.Manifest {
		var m app.Manifest
		text := `{"name":"m","aggregates":[{"name":"a","events":[{"name":"E","schema_version":%d,"payload":{"type":"object","properties":{%s}}}]}]}`
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, text, version, fields), &m))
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
		_, removed := catalog.Diff(stored, manifest(1, fields))
		assert.Equal(t, want, strings.Join(removed, ", "), "what %s removes", fields)
		_, removed = catalog.Diff(stored, manifest(2, fields))
		assert.Empty(t, removed, "what %s removes with an upcast", fields)
	}
}
