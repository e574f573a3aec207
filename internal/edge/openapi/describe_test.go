package openapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestTheDocumentIsValidAndDescribesRealRequestsAndReplies(t *testing.T) {
	slow.Test(t)
	w := New(t)
	w.Deploy(rig.WASM(t, Path("examples/bank")), rig.WASM(t, Path("examples/ledger")))
	text := w.As("reader").HTTP("GET", "/openapi.json", "").Body
	document, err := openapi3.NewLoader().LoadFromData([]byte(text))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	require.NotContains(t, text, `/refund"`, "it shows an internal handler")
	require.NotContains(t, text, "inside", "it shows an internal handler")

	conforms := func(content openapi3.Content, text string) error {
		var value any
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		return content.Get("application/json").Schema.Value.VisitJSON(value)
	}
	operation := func(method, path string) *openapi3.Operation {
		return document.Paths.Value("/v1/tenants/{tenant}/" + path).GetOperation(method)
	}
	for _, c := range [][3]string{
		{"POST", "aggregates/wallet/{id}/deposit", `{"amount":5}`},
		{"POST", "aggregates/wallet/{id}/transfer", `{"to":"b","amount":1}`},
		{"POST", "operations/single", `{"steps":[{"do":"nap","or_else":{"do":"nap","or_else":{"do":"nap"}}}]}`},
		{"POST", "queries/richest", `{"limit":3}`},
		{"GET", "queries/total"},
		{"GET", "aggregates/wallet/{id}"},
	} {
		if c[2] != "" {
			require.NoError(t, conforms(operation(c[0], c[1]).RequestBody.Value.Content, c[2]))
		}
		reply := w.HTTP(c[0], strings.Replace(c[1], "{id}", "a", 1), c[2])
		require.NoError(t, conforms(operation(c[0], c[1]).Responses.Status(200).Value.Content, reply.Body))
	}
	for _, bad := range []string{`{}`, `{"amount":"5"}`, `{"amount":5,"more":1}`} {
		require.Error(t, conforms(operation("POST", "aggregates/wallet/{id}/deposit").RequestBody.Value.Content, bad), bad+" is refused")
	}
}
