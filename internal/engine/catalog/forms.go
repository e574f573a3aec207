package catalog

import (
	"cmp"
	"slices"

	"github.com/actord/actord/app"
)

// Form is the schema with which one version of an event, or of a process's state, is stored and read.
type Form struct {
	// Name is such as "event wallet.Sent" or "process checkout".
	Name    string      `json:"name"`
	Version int64       `json:"version"`
	Schema  *app.Schema `json:"schema,omitzero"`
	// Exact is its manifest's ExactSchemas.
	Exact bool `json:"exact,omitzero"`
}

// lineage is the forms of one event or one process's state that a module reads.
type lineage struct {
	// Form is the one that the module writes.
	Form
	upcasts map[int64]*app.Schema
	module  *Module
}

// lineages returns all that the catalog's modules have, by name.
func (c *Catalog) lineages() map[string]lineage {
	all := map[string]lineage{}
	for _, module := range c.Modules {
		add := func(name string, version int64, schema *app.Schema, upcasts map[int64]*app.Schema) {
			all[name] = lineage{Form{name, version, schema, module.Manifest.ExactSchemas}, upcasts, module}
		}
		for _, aggregate := range module.Manifest.Aggregates {
			for _, event := range aggregate.Events {
				add("event "+aggregate.Name+"."+event.Name, event.SchemaVersion, event.Payload, event.Upcasts)
			}
		}
		for _, process := range module.Manifest.Processes {
			add("process "+process.Name, max(process.StateVersion, 1), process.State, process.StateUpcasts)
		}
	}
	return all
}

// form returns the form with which a version is read, if the module declares one.
func (l lineage) form(version int64) (Form, bool) {
	if l.module != nil && version == l.Version {
		return l.Form, true
	}
	schema, found := l.upcasts[version]
	return Form{l.Name, version, schema, l.Exact}, found
}

// storedForms lists the forms in which the app's data may be stored.
func (c *Catalog) storedForms() []Form {
	forms := slices.Clone(c.RetiredForms)
	for _, l := range c.lineages() {
		forms = append(forms, l.Form)
		for version, schema := range l.upcasts {
			forms = append(forms, Form{l.Name, version, schema, l.Exact})
		}
	}
	slices.SortFunc(forms, func(a, b Form) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version)) })
	return forms
}

// retireForms keeps the forms that before knew and c does not. The data stays
// stored, so code that takes up such a name and version later has to read it.
func (c *Catalog) retireForms(before *Catalog) {
	lineages := c.lineages()
	c.RetiredForms = slices.DeleteFunc(before.storedForms(), func(stored Form) bool {
		_, declared := lineages[stored.Name].form(stored.Version)
		return declared
	})
}
