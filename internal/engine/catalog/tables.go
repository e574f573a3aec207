package catalog

import (
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

// Tables is a deployed module's own tables.
type Tables struct {
	Module     *Module
	Migrations []Migration
	Statements []*Statement
	// Scope has all that the module's migrations have ever defined.
	Scope *sqlitewriter.Scope
}

// NewScope returns that of a module.
func NewScope(owns func(name string) bool) *sqlitewriter.Scope {
	return &sqlitewriter.Scope{Owns: owns, Refusal: "is none of the module's tables"}
}

// String returns the module's name.
func (t *Tables) String() string { return t.Module.Manifest.Name }

func (b *builder) addTables(declared *app.Tables) {
	t := &Tables{Module: b.module}
	b.Tables = append(b.Tables, t)
	for i, script := range declared.Migrations {
		migration, err := parseMigration(script)
		if t.Migrations = append(t.Migrations, migration); err != nil {
			b.problemf("migration %d: %v", i+1, err)
		}
	}
	for i := range declared.Statements {
		statement, err := tablesStatement(&declared.Statements[i])
		if t.Statements = append(t.Statements, statement); err != nil {
			b.problemf("%s: %v", statement, err)
		}
	}
	if slices.Contains(declared.Transactions, nil) {
		b.problemf("the manifest lists a null")
		return
	}
	for _, transaction := range declared.Transactions {
		b.claim("handlers", "transaction", transaction.Name)
		if transaction.Concurrency != "" {
			b.problemf("the transaction %s has no conflicts, so it cannot declare what to do on one", transaction.Name)
		}
		b.operations[transaction.Name] = b.endpoint(nil, transaction)
		b.operations[transaction.Name].Tables = t
	}
	for _, query := range b.addQueries(declared.Queries) {
		query.Tables = t
	}
}
