package tables

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// Check applies each module's migrations to an empty file and prepares its statements there, which finds
// all bad SQL that does not depend on the data. It gives next the histories that follow from those of before.
func Check(next, before *catalog.Catalog) error {
	histories := map[string]catalog.History{}
	maps.Copy(histories, before.Histories())
	for _, t := range next.Tables {
		history, err := try(t, histories, next.Limits)
		if err != nil {
			return app.Errorf(app.Invalid, "module %s: %v", t, err)
		}
		histories[t.String()] = history
	}
	next.SetHistories(histories)
	return nil
}

// trial is one module's migrations on an empty file.
type trial struct {
	db        *store.Store
	module    string
	histories map[string]catalog.History
	// engines holds the names that the file had at first, and names those that the migrations have defined.
	engines, names map[string]bool
}

func try(t *catalog.Tables, histories map[string]catalog.History, limits *app.Limits) (history catalog.History, _ error) {
	db, err := store.OpenScratch()
	if err != nil {
		return history, err
	}
	defer db.Abandon()
	tr := &trial{db: db, module: t.String(), histories: histories, engines: map[string]bool{}, names: map[string]bool{}}
	for _, definition := range db.Definitions() {
		tr.engines[definition.Name] = true
	}
	scope := &sqlitewriter.Scope{Owns: func(name string) bool { return !store.Reserved(name) }, Refusal: reserved}
	history.Migrations = slices.Clone(histories[tr.module].Migrations)
	for i := range t.Migrations {
		if _, err := (migration{db: db, limits: limits, scope: scope, defined: tr.noteNames}).apply(t, i); err != nil {
			return history, err
		}
		deployed := catalog.Deployed{Script: t.Migrations[i].Digest, Schema: tr.digest()}
		switch {
		case i == len(history.Migrations):
			history.Migrations = append(history.Migrations, deployed)
		case history.Migrations[i].Script == deployed.Script:
		case history.Migrations[i].Schema == deployed.Schema:
			history.Migrations[i] = deployed
		default:
			return history, fmt.Errorf("migration %d was deployed with another schema, which tenants may have; "+
				"put it back as it was and add a migration or, in development, start with an empty data folder", i+1)
		}
	}
	history.Names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(histories[tr.module].Names), maps.Keys(tr.names)))))
	return history, cmp.Or(tr.checkParents(), tr.checkBodies(scope, limits), tr.checkStatements(t, limits))
}

const reserved = "is reserved, as are all names that begin with actord_, sqlite_, pragma_, or rm, a number and an underscore"

// own lists what the migrations have defined so far.
func (tr *trial) own() []store.Definition {
	return slices.DeleteFunc(tr.db.Definitions(), func(d store.Definition) bool { return tr.engines[d.Name] })
}

func (tr *trial) noteNames() error {
	for _, definition := range tr.own() {
		name := definition.Name
		if tr.names[name] {
			continue
		}
		// The guard is not told the name that a table is renamed to.
		if tr.names[name] = true; store.Reserved(name) {
			return fmt.Errorf("%s %s", name, reserved)
		}
		for module, history := range tr.histories {
			if module != tr.module && slices.Contains(history.Names, name) {
				return fmt.Errorf("the name %s belongs to the tables of module %s, which tenants keep even if that is removed", name, module)
			}
		}
	}
	return nil
}

func (tr *trial) digest() string {
	var schema strings.Builder
	for _, definition := range tr.own() {
		schema.WriteString(definition.SQL + "\n;")
	}
	return catalog.DigestSQL(schema.String())
}

func (tr *trial) checkParents() error {
	own := tr.own()
	for _, child := range own {
		for _, parent := range tr.db.Parents(child.Name) {
			if !slices.ContainsFunc(own, func(d store.Definition) bool { return d.Name == parent }) {
				return fmt.Errorf("a foreign key of %s refers to %s, which is none of the module's tables", child.Name, parent)
			}
		}
	}
	return nil
}

// checkBodies finds the views and triggers that name what is not there, which SQLite looks for only when a table is renamed.
// One such would fail that in the migrations of all modules.
func (tr *trial) checkBodies(scope *sqlitewriter.Scope, limits *app.Limits) error {
	edit := tr.db.Migration(limits.StateBytes)
	defer edit.Undo()
	guard := &sqlitewriter.Guard{Scope: scope, May: sqlitewriter.MayDefine, Deadline: time.Now().Add(limits.AttemptTime), MaxBytes: limits.StateBytes}
	if err := edit.Define(guard, `CREATE TABLE "a trial" (n)`); err != nil {
		return err
	}
	return edit.Define(guard, `ALTER TABLE "a trial" RENAME TO "the trial"`)
}

func (tr *trial) checkStatements(t *catalog.Tables, limits *app.Limits) error {
	edit := tr.db.Edit(limits.StateBytes)
	defer edit.Undo()
	scope := catalog.NewScope(func(name string) bool { return tr.names[name] })
	for _, statement := range t.Statements {
		guard := &sqlitewriter.Guard{Scope: scope, Deadline: time.Now().Add(limits.AttemptTime), MaxBytes: limits.StateBytes}
		if err := statements.Check(edit, guard, statement); err != nil {
			return err
		}
	}
	return nil
}
