package gateway

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
)

// FuzzQueryString checks that no argument can add or change another.
func FuzzQueryString(f *testing.F) {
	f.Add(`text=a%22,%22n%22:1&n=5&list=1&list=[2]&other=x`)
	f.Add(`n=1,"text":"b"&%ff=1`)
	schema := &app.Schema{Type: "object", Properties: map[string]*app.Schema{
		"text": {Type: "string"}, "n": {Type: "integer"}, "list": {Type: "array", Items: &app.Schema{Type: "integer"}}, "any": {Type: "array"},
	}}
	f.Fuzz(func(t *testing.T, query string) {
		args, _ := url.ParseQuery(query)
		payload, err := payloadOf(args, schema)
		var members map[string]jsontext.Value
		if err != nil || json.Unmarshal(payload, &members) != nil {
			return // the payload's check refuses it next
		}
		var text string
		_ = json.Unmarshal(members["text"], &text)
		require.Len(t, members, len(args), "%v became %s", args, payload)
		require.Equal(t, args.Get("text"), text, "%v became %s", args, payload)
	})
}
