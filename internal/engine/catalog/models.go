package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
)

// ConsistencyParameter is the one name that a query's URL does not take as an argument.
const ConsistencyParameter = "consistency"

// Model is a deployed read model.
type Model struct {
	*app.ReadModel
	Module *Module
	// Layout identifies its tables, and Definition all that decides their rows.
	Layout, Definition string
	// Creates makes the tables and indexes of Names.
	Creates []SQL
	Names   []string
	// SQL holds the Statements.
	SQL []*Statement
	// Previous, if set, is the model as it was with its last other layout. That
	// can serve a tenant until the new tables are built.
	Previous *Model

	queries map[string]*Endpoint
}

// Query returns the model's query of that name, or nil.
func (m *Model) Query(name string) *Endpoint { return m.queries[name] }

// Follows reports whether the model's projection takes a type of event.
func (m *Model) Follows(aggregate, event string) bool {
	return follows(m.On, aggregate, event)
}

func follows(on []app.Trigger, aggregate, event string) bool {
	return slices.ContainsFunc(on, func(t app.Trigger) bool { return t.Event == event && t.Aggregate == aggregate })
}

// Model returns the read model of that name.
func (c *Catalog) Model(name string) (*Model, error) {
	var names []string
	for _, model := range c.Models {
		if names = append(names, model.Name); model.Name == name {
			return model, nil
		}
	}
	return nil, notFound("read model", name, names)
}

// Succeed tells a catalog that is not in use yet about the one before.
func (c *Catalog) Succeed(before *Catalog) {
	c.Retired = slices.DeleteFunc(append(before.Reactions(), before.Retired...), func(name string) bool { return c.reactions[name] != nil })
	c.retireForms(before)
	for _, model := range c.Models {
		if old, err := before.Model(model.Name); err == nil && old.Layout == model.Layout {
			model.Previous = old.Previous
		} else if err == nil {
			model.Previous = new(*old)
			model.Previous.Previous = nil
		}
	}
}

func (b *builder) addModel(declared *app.ReadModel) {
	b.claim("models", "read model", declared.Name)
	layout := declared.Tables
	if declared.TypedValues {
		layout += "\x00typed" // so that no table has values of both forms
	}
	sum := sha256.Sum256([]byte(layout))
	model := &Model{ReadModel: declared, Module: b.module, Layout: hex.EncodeToString(sum[:8]), queries: map[string]*Endpoint{}}
	if model.Definition = model.Layout + " " + b.module.Hash; declared.Version != 0 {
		model.Definition = model.Layout + " " + strconv.FormatInt(declared.Version, 10)
	}
	b.Models = append(b.Models, model)
	var err error
	if model.Creates, model.Names, err = parseTables(declared.Tables); err != nil {
		b.problemf("read model %s: %v", model.Name, err)
	}
	for i := range declared.Statements {
		statement, err := newStatement(&declared.Statements[i], model.Names, declared.TypedValues)
		if model.SQL = append(model.SQL, statement); err != nil {
			b.problemf("read model %s: %s: %v", model.Name, statement, err)
		}
	}
	for _, query := range b.addQueries(declared.Queries) {
		query.Model, model.queries[query.Name] = model, query
	}
}

func (b *builder) addQueries(declared []*app.Endpoint) (added []*Endpoint) {
	for _, query := range declared {
		if query == nil {
			b.problemf("the manifest lists a null")
			continue
		}
		b.claim("handlers", "query", query.Name)
		if query.Once != nil || query.NeedsKey {
			b.problemf("the query %s changes nothing, so it cannot declare once or need a key", query.Name)
		}
		if query.Payload != nil && query.Payload.Properties[ConsistencyParameter] != nil {
			b.problemf("the query %s has a field named %s, which is reserved", query.Name, ConsistencyParameter)
		}
		b.queries[query.Name] = b.endpoint(nil, query)
		added = append(added, b.queries[query.Name])
	}
	return added
}
