package gateway

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/shard"
)

func (g *Gateway) query(r *request) error {
	query, err := g.node.Catalog().Query(r.PathValue("name"), r.who.may())
	if err != nil {
		return r.who.lookedUp(err)
	}
	args, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return app.Errorf(app.Invalid, "the query string is malformed: %v", err)
	}
	consistency := args.Get(catalog.ConsistencyParameter)
	if args.Del(catalog.ConsistencyParameter); consistency != "" && consistency != "eventual" && consistency != "strong" {
		return app.Errorf(app.Invalid, "consistency: %.40q is neither strong nor eventual", consistency)
	}
	watching := wantsEvents(r.Request)
	if watching {
		args.Del(tokenParameter)
	}
	question := readmodel.Question{Tenant: r.tenant, Query: query, Caller: r.who.caller, Eventual: consistency == "eventual"}
	switch {
	case r.Method != http.MethodPost:
		question.Payload, err = payloadOf(args, query.Payload)
	case len(args) > 0:
		err = app.Errorf(app.Invalid, "a POST takes the query's arguments in its body")
	default:
		question.Payload, err = g.readBody(r, g.node.Config.Limits.BodyBytes)
	}
	if err == nil && watching {
		return g.serveWatch(r, question)
	}
	var body []byte
	if err == nil {
		body, err = g.ask(r.Context(), r.who, &question)
	}
	if err == nil {
		err = r.writeRead(body)
	}
	return err
}

// ask returns the JSON of a query's answer.
func (g *Gateway) ask(ctx context.Context, who *principal, question *readmodel.Question) (_ []byte, err error) {
	if question.Payload, err = question.Query.Accept(question.Payload); err != nil {
		return nil, err
	}
	if !question.Eventual {
		if err := g.confirm(question.Tenant); err != nil {
			return nil, who.conceal(err)
		}
	}
	answer, err := g.node.Models.Ask(ctx, question)
	if err != nil {
		return nil, who.conceal(err)
	}
	return answerJSON(&answer), nil
}

// confirm makes sure that a tenant is still this node's, which any turn proves.
func (g *Gateway) confirm(tenant string) error {
	if g.cluster == nil {
		return nil
	}
	return g.node.Shards.Do(tenant, shard.Reader, func(*shard.Shard) error { return nil })
}

func answerJSON(answer *readmodel.Answer) []byte {
	body := append(append(make([]byte, 0, 48+len(answer.Result)), `{"result":`...), answer.Result...)
	if answer.Era != 0 {
		body = strconv.AppendInt(append(body, `,"era":`...), answer.Era, 10)
	}
	return append(strconv.AppendInt(append(body, `,"position":`...), answer.Position, 10), '}')
}

// payloadOf makes a JSON object of a query string. The schema says which values
// are text; a list is a name that is repeated.
func payloadOf(args url.Values, schema *app.Schema) (payload []byte, err error) {
	payload = append(make([]byte, 0, 64), '{')
	for name, values := range args {
		if len(payload) > 1 {
			payload = append(payload, ',')
		}
		var field *app.Schema
		if schema != nil {
			field = schema.Properties[name]
		}
		payload, _ = jsontext.AppendQuote(payload, name)
		payload = append(payload, ':')
		list := field != nil && field.Type == "array"
		if list {
			payload, field = append(payload, '['), field.Items
		} else if len(values) > 1 {
			return nil, app.Errorf(app.Invalid, "%.40s: given more than once", name)
		}
		for i, value := range values {
			if i > 0 {
				payload = append(payload, ',')
			}
			if isJSONFor(field, jsontext.Value(value)) {
				payload = append(payload, value...)
			} else if payload, err = jsontext.AppendQuote(payload, value); err != nil {
				return nil, app.Errorf(app.Invalid, "%.40s: must be UTF-8", name)
			}
		}
		if list {
			payload = append(payload, ']')
		}
	}
	return append(payload, '}'), nil
}

// isJSONFor reports whether a value in a query string is JSON, and not text that needs quotes.
func isJSONFor(field *app.Schema, value jsontext.Value) bool {
	if field == nil || field.Type == "string" || !value.IsValid() {
		return false
	}
	// For a decimal that reads only strings, 12.5 is text.
	return !slices.Contains(field.Types, "string") || slices.Contains(field.Types, catalog.JSONType(value.Kind()))
}

func (g *Gateway) readModels(r *request) error {
	models, err := g.node.Models.Status(r.tenant)
	return respondList(r, "models", models, err)
}

func (g *Gateway) rebuild(r *request) error {
	if err := g.node.Rebuild(r.tenant, r.PathValue("name")); err != nil {
		return err
	}
	return g.readModels(r)
}
