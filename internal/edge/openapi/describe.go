// Package openapi describes the deployed commands, transactions, operations and
// queries that clients may use.
package openapi

import (
	"maps"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
)

const (
	tenantPath = "/v1/tenants/{tenant}"
	schemaPath = "#/components/schemas/"
)

var (
	text    = &schema{Type: "string"}
	integer = &schema{Type: "integer", Format: "int64"}

	tenant      = parameter{Name: "tenant", In: "path", Required: true, Schema: text}
	id          = parameter{Name: "id", In: "path", Required: true, Schema: text}
	consistency = parameter{
		Name: catalog.ConsistencyParameter, In: "query", Description: "An eventual answer does not wait for the latest events.",
		Schema: &schema{Type: "string", Enum: []*string{new("strong"), new("eventual")}},
	}
	ifMatch         = parameter{Name: "If-Match", In: "header", Description: "The ETag that the aggregate must have.", Schema: text}
	timerParameters = []parameter{
		{Name: "delay", In: "query", Description: "Schedules it after a duration such as 10m.", Schema: text},
		{Name: "at", In: "query", Description: "Schedules it for a time.", Schema: &schema{Type: "string", Format: "date-time"}},
		{Name: "cron", In: "query", Description: "Schedules it on a cron line.", Schema: text},
		{Name: "or_else", In: "query", Description: "Runs if a scheduled run is rejected or given up: a command of this aggregate, or type/id/command.", Schema: text},
		{Name: "or_else_payload", In: "query", Description: "The JSON payload for or_else.", Schema: text},
		{Name: "attempts", In: "query", Description: "How often a scheduled run is tried if it fails.", Schema: text},
		{Name: "retry_first", In: "query", Description: "The pause after its first failure, such as 10s. It doubles each time.", Schema: text},
		{Name: "retry_max", In: "query", Description: "The longest pause between its attempts.", Schema: text},
	}
)

// Describe returns the OpenAPI document of an app.
func Describe(deployed *catalog.Catalog) *Document {
	problem := object(map[string]*schema{"title": text, "status": integer, "code": text, "detail": text})
	problem.Properties["rejection"], problem.Properties["first_reply"] = text, &schema{Type: "object"}
	problem.Properties["data"] = &schema{}
	d := &Document{
		OpenAPI: "3.0.3", Info: info{"actord", strconv.FormatInt(deployed.Revision, 10)},
		Security: []map[string][]string{{"token": {}}}, Paths: map[string]map[string]*operation{},
		Components: components{
			Schemas:         map[string]*schema{"Problem": problem},
			SecuritySchemes: map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}},
		},
	}
	for _, module := range deployed.Modules {
		for _, aggregate := range module.Manifest.Aggregates {
			d.addAggregate(aggregate)
		}
		for _, each := range forClients(module.Manifest.Operations) {
			op := d.addCall(tenantPath+"/operations/"+each.Name, each.Name, "operations", each, map[string]*schema{})
			op.Parameters = append(op.Parameters, keyParameter(each))
		}
		for _, model := range module.Manifest.ReadModels {
			for _, query := range forClients(model.Queries) {
				d.addQuery(model.Name, query)
			}
		}
		if tables := module.Manifest.Tables; tables != nil {
			d.addTables(module.Manifest.Name, tables)
		}
	}
	return d
}

func forClients(endpoints []*app.Endpoint) []*app.Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e *app.Endpoint) bool { return !catalog.ForClients(&catalog.Endpoint{Endpoint: e}) })
}

func object(properties map[string]*schema) *schema {
	return &schema{Type: "object", Properties: properties, Required: slices.Sorted(maps.Keys(properties))}
}

func asJSON(s *schema) map[string]media { return map[string]media{"application/json": {s}} }

func keyParameter(e *app.Endpoint) parameter {
	return parameter{Name: "Idempotency-Key", In: "header", Required: e.NeedsKey, Description: "A repetition with this key gets the first reply.", Schema: text}
}

func (d *Document) add(method, path, name, tag string, reply map[string]*schema) *operation {
	op := &operation{ID: name, Tags: []string{tag}, Parameters: []parameter{tenant}, Responses: map[string]body{
		"200":     {Description: "Done.", Content: asJSON(object(reply))},
		"default": {Description: "A rejection or an error.", Content: map[string]media{"application/problem+json": {&schema{Ref: schemaPath + "Problem"}}}},
	}}
	if d.Paths[path] == nil {
		d.Paths[path] = map[string]*operation{}
	}
	d.Paths[path][method] = op
	return op
}

func (d *Document) addCall(path, name, tag string, e *app.Endpoint, reply map[string]*schema) *operation {
	reply["result"] = d.convert(e.Result, nil)
	op := d.add("post", path, name, tag, reply)
	if e.Access == app.Public {
		op.Security = []map[string][]string{{}, {"token": {}}}
	}
	op.Body = &body{Required: e.Payload != nil && len(e.Payload.Required) > 0, Content: asJSON(d.convert(e.Payload, nil))}
	return op
}

func (d *Document) addAggregate(aggregate *app.Aggregate) {
	path := tenantPath + "/aggregates/" + aggregate.Name + "/{id}"
	state := map[string]*schema{"version": integer, "position": integer, "state": d.convert(aggregate.State, nil)}
	read := d.add("get", path, "state.of."+aggregate.Name, aggregate.Name, state)
	read.Parameters = append(read.Parameters, id)
	for _, command := range forClients(aggregate.Commands) {
		reply := map[string]*schema{"version": integer, "position": integer, "events": {Type: "array", Items: text}}
		op := d.addCall(path+"/"+command.Name, aggregate.Name+"."+command.Name, aggregate.Name, command, reply)
		op.Parameters = append(op.Parameters, id, keyParameter(command), ifMatch)
		op.addTimer()
	}
}

func (op *operation) addTimer() {
	op.Parameters = append(op.Parameters, timerParameters...)
	op.Responses["202"] = body{Description: "Scheduled.", Content: asJSON(object(map[string]*schema{"timer": text, "due": {Type: "string", Format: "date-time"}}))}
}

func (d *Document) addTables(tag string, tables *app.Tables) {
	for _, each := range forClients(tables.Transactions) {
		op := d.addCall(tenantPath+"/operations/"+each.Name, each.Name, tag, each, map[string]*schema{})
		op.Parameters = append(op.Parameters, keyParameter(each))
		op.addTimer()
	}
	for _, query := range forClients(tables.Queries) {
		d.addQuery(tag, query)
	}
}

func (d *Document) addQuery(tag string, query *app.Endpoint) {
	path, reply := tenantPath+"/queries/"+query.Name, map[string]*schema{"position": integer}
	post := d.addCall(path, "query.post."+query.Name, tag, query, reply)
	get := d.add("get", path, query.Name, tag, reply)
	reply["era"] = integer // only now, since it is optional
	post.Parameters, get.Parameters = append(post.Parameters, consistency), append(get.Parameters, consistency)
	payload := post.Body.Content["application/json"].Schema
	for _, name := range slices.Sorted(maps.Keys(payload.Properties)) {
		arg := parameter{Name: name, In: "query", Required: slices.Contains(payload.Required, name), Schema: payload.Properties[name]}
		if arg.Schema.Type == "object" {
			arg.Schema, arg.Content = nil, asJSON(arg.Schema)
		}
		get.Parameters = append(get.Parameters, arg)
	}
}
