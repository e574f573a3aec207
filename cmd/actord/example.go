package main

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
)

// clientCalls gives the commands and transactions that a client may run, the former with their aggregates' names.
func clientCalls(manifests []*app.Manifest) iter.Seq2[string, *app.Endpoint] {
	return func(yield func(string, *app.Endpoint) bool) {
		each := func(aggregate string, endpoints []*app.Endpoint) (goOn bool) {
			return !slices.ContainsFunc(endpoints, func(e *app.Endpoint) bool { return e.Access != app.Internal && !yield(aggregate, e) })
		}
		for _, manifest := range manifests {
			for _, aggregate := range manifest.Aggregates {
				if !each(aggregate.Name, aggregate.Commands) {
					return
				}
			}
			if manifest.Tables != nil && !each("", manifest.Tables.Transactions) {
				return
			}
		}
	}
}

// callPath is where such a call goes, below its tenant.
func callPath(aggregate, id, name string) string {
	if aggregate == "" {
		return "operations/" + name
	}
	return "aggregates/" + aggregate + "/" + id + "/" + name
}

// curlLine makes the first call that a client may.
func curlLine(url string, manifests []*app.Manifest) string {
	for aggregate, call := range clientCalls(manifests) {
		return fmt.Sprintf("curl %s/v1/tenants/demo/%s -d %s", url, callPath(aggregate, "alice", call.Name), shellQuote(example(call.Payload)))
	}
	return ""
}

// example is a small value that follows schema.
func example(schema *app.Schema) string {
	if schema == nil {
		return "{}"
	}
	switch schema.Type {
	case "boolean":
		return "true"
	case "integer", "number":
		return "100"
	case "array":
		return "[]"
	case "string":
		if text, ok := map[string]string{"date-time": "2030-01-01T00:00:00Z", "go-duration": "1h", "byte": "aGk="}[schema.Format]; ok {
			return strconv.Quote(text)
		}
		return `"example"`
	}
	var members []string
	for _, name := range schema.Required {
		members = append(members, strconv.Quote(name)+":"+example(schema.Properties[name]))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
