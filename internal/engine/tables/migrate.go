// Package tables applies modules' migrations to a tenant's file, and tries them on an empty one for a deploy.
package tables

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// migrationFactor times the limit on a transaction's rows is that on a migration's, which may have to rewrite a table.
const migrationFactor = 16

// migration is one being applied.
type migration struct {
	db     *store.Store
	limits *app.Limits
	scope  *sqlitewriter.Scope
	now    int64
	// defined is set for a trial, and follows each step that changes the schema.
	defined func() error
}

// Migrate applies the next migration that a file lacks, whole or not at all. It returns the batch that must then be written.
func Migrate(db *store.Store, t *catalog.Tables, limits *app.Limits, now int64) (*store.Batch, error) {
	return migration{db: db, limits: limits, scope: t.Scope, now: now}.apply(t, db.Migrations(t.String()))
}

func (m migration) apply(t *catalog.Tables, index int) (*store.Batch, error) {
	edit := m.db.Migration(migrationFactor * m.limits.StateBytes)
	guard := &sqlitewriter.Guard{Scope: m.scope, Deadline: time.Now().Add(m.limits.AttemptTime), MaxBytes: m.limits.StateBytes, Now: m.now}
	batch := &store.Batch{Marks: []store.Mark{store.Migrated(t.String(), index+1)}}
	for _, step := range t.Migrations[index].Steps {
		if err := m.run(edit, guard, step); err != nil {
			edit.Undo()
			return nil, fmt.Errorf("migration %d, line %d: %w", index+1, lineOf(step, err), m.describe(err))
		}
	}
	if err := edit.Keep(batch); err != nil {
		edit.Undo()
		return nil, fmt.Errorf("migration %d: %w", index+1, m.describe(err))
	}
	return batch, nil
}

func (m migration) run(edit store.Edit, guard *sqlitewriter.Guard, step catalog.Step) error {
	if !step.Defines {
		guard.May = sqlitewriter.MayWrite
		return edit.Run(guard, func(prepare func(string) *sqlitewriter.Statement) { prepare(step.SQL).Drain() })
	}
	guard.May = sqlitewriter.MayDefine
	if m.defined != nil {
		if err := checkAddedColumn(edit, guard, step); err != nil {
			return err
		}
	}
	if err := edit.Define(guard, step.SQL); err != nil || m.defined == nil {
		return err
	}
	return m.defined()
}

// checkAddedColumn refuses a column that SQLite adds only to an empty table, as that of a trial is.
// The program of such a statement has the message with which it would fail.
func checkAddedColumn(edit store.Edit, guard *sqlitewriter.Guard, step catalog.Step) (refusal error) {
	if !strings.EqualFold(step.SQL[:min(len(step.SQL), len("alter"))], "alter") {
		return nil
	}
	// A mistake in the statement is left to its run, which gives its line.
	_ = edit.Run(guard, func(prepare func(string) *sqlitewriter.Statement) {
		explained := prepare("EXPLAIN " + step.SQL)
		for row := range explained.Rows() {
			for range explained.Columns() {
				if text := row.Text(); strings.HasPrefix(strings.ToLower(text), "cannot add a ") {
					refusal = fmt.Errorf("it would fail in each tenant that has rows: %s; give the column a constant default, or replace the table", text)
				}
			}
		}
	})
	return refusal
}

func lineOf(step catalog.Step, err error) int {
	if fault, ok := errors.AsType[*sqlitewriter.Fault](err); ok && fault.Offset < len(step.SQL) {
		return step.Line + strings.Count(step.SQL[:fault.Offset], "\n")
	}
	return step.Line
}

func (m migration) describe(err error) error {
	if fault, ok := errors.AsType[*sqlitewriter.Fault](err); ok && fault.TimedOut {
		return fmt.Errorf("it ran past its time limit of %v", m.limits.AttemptTime)
	}
	return err
}
