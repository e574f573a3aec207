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
	// defined, if set, follows each step that changes the schema.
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
	if err := edit.Define(guard, step.SQL); err != nil || m.defined == nil {
		return err
	}
	return m.defined()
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
