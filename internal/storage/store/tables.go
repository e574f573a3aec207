package store

import (
	"github.com/actord/actord/sqlitewriter"
)

// Edit is modules' SQL on their tables. It shows at once, and must end with
// Keep or Undo before the Store writes anything else.
type Edit struct {
	*sqlitewriter.Edit
	store *Store
}

// Edit begins one whose rows may have maxBytes.
func (s *Store) Edit(maxBytes int) Edit { return Edit{s.db.Edit(maxBytes), s} }

// Migration is Edit for SQL that may also define tables.
func (s *Store) Migration(maxBytes int) Edit { return Edit{s.db.Migration(maxBytes), s} }

// Keep ends the Edit and adds its changes to batch, which must then be written. After an error it must be undone.
func (e Edit) Keep(batch *Batch) (err error) {
	batch.Tables, err = e.Edit.Keep()
	batch.edited = true
	return err
}

// Undo ends the Edit, and leaves all that was written before it.
func (e Edit) Undo() {
	if e.Edit.Undo() {
		e.store.reapply()
	}
}

// reapply is for when SQLite has ended the open transaction. It reads the file as it was saved, and applies the batches since.
func (s *Store) reapply() {
	before := s.View
	batches, err := s.unsaved.Batches()
	s.db.Fail(err)
	s.View, s.unsavedBytes = newView(s.db), 0
	s.db.Look(s.read)
	for _, batch := range batches {
		s.apply(batch)
	}
	s.committed, s.places, s.tableEdits, s.lastTask = before.committed, before.places, before.tableEdits, max(s.lastTask, before.lastTask)
}

func (s *Store) applyTables(batch *Batch) {
	if len(batch.Tables) == 0 {
		return
	}
	if s.tableEdits++; !batch.edited {
		s.db.Apply(batch.Tables)
	}
}

// TableEdits counts the batches that have changed modules' tables since the file opened.
func (s *View) TableEdits() int64 { return s.tableEdits }

const migrationsMark = "migrations of "

// Migrations counts those of a module that the file has had.
func (s *View) Migrations(module string) int { return int(s.Mark(migrationsMark + module)) }

// Migrated returns the mark that says so.
func Migrated(module string, count int) Mark { return Mark{migrationsMark + module, int64(count)} }

// eventsView is as the schema has it.
const eventsView = `CREATE VIEW events AS SELECT * FROM actord_events`

// Define is that of sqlitewriter.Edit. The view that shows events under their plain name gives way to a scope that owns it.
func (e Edit) Define(guard *sqlitewriter.Guard, sql string) error {
	if guard.Scope.Owns("events") && e.store.db.Read(`SELECT count(*) FROM sqlite_schema WHERE sql = ?`).Text(eventsView).Scalar() > 0 {
		if err := e.Edit.Define(guard, `DROP VIEW events`); err != nil {
			return err
		}
	}
	return e.Edit.Define(guard, sql)
}

// Definition is a table, a view, an index or a trigger.
type Definition struct{ Name, SQL string }

// Definitions lists all in the order of their names, which are in lower case.
func (s *View) Definitions() (all []Definition) {
	for row := range s.db.Read(`SELECT lower(name), sql FROM sqlite_schema WHERE sql != ? ORDER BY 1, 2`).Text(eventsView).Rows() {
		all = append(all, Definition{row.Text(), row.Text()})
	}
	return all
}

// Parents lists the tables that a table's foreign keys refer to.
func (s *View) Parents(table string) []string {
	return collect(s.db.Read(`SELECT lower("table") FROM pragma_foreign_key_list(?)`).Text(table), func(row *sqlitewriter.Row) (string, int) { return row.Text(), 0 })
}

// OpenScratch returns a new tenant's file that is only in memory.
func OpenScratch() (*Store, error) { return load(sqlitewriter.OpenBlank(format)) }
