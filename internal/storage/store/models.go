package store

import (
	"strconv"
	"strings"

	"github.com/actord/actord/sqlitewriter"
)

// Build is one set of a read model's tables. Read models are derived, so they
// are no part of any Batch.
type Build struct {
	ID    int64
	Model string
	// Layout identifies the tables, and Definition all that decides their rows.
	Layout, Definition string
	// Checkpoint is the position of the last event that the rows include.
	Checkpoint int64
	// Live means that queries read it.
	Live bool
}

// Prefix starts the names of the build's tables.
func (b *Build) Prefix() string { return "rm" + strconv.FormatInt(b.ID, 10) + "_" }

// Derived writes read models, and reads all else.
type Derived struct {
	*View
	store *Store
}

// Save is as that of a Store.
func (s Derived) Save() error { return s.store.Save() }

// Sync is as that of a Store.
func (s Derived) Sync() error { return s.store.Sync() }

// Derived returns the way to write read models. The open transaction must be saved first, since their SQL can undo it.
func (s *Store) Derived() Derived { return Derived{&s.View, s} }

// Builds lists all builds, oldest first.
func (s *View) Builds() []Build {
	return collect(s.db.Read(`SELECT id, model, layout, definition, checkpoint, live FROM actord_builds ORDER BY id`), func(row *sqlitewriter.Row) (Build, int) {
		return Build{row.Int(), row.Text(), row.Text(), row.Text(), row.Int(), row.Int() != 0}, 0
	})
}

// AddBuild stores a build with no tables yet, and gives it its id.
func (s Derived) AddBuild(b *Build) {
	b.ID = s.db.Write(`INSERT INTO actord_builds VALUES (NULL, ?, ?, ?, 0, 0) RETURNING id`).Text(b.Model).Text(b.Layout).Text(b.Definition).Scalar()
}

// SaveBuild stores a build's progress.
func (s Derived) SaveBuild(b *Build) {
	s.db.Write(`UPDATE actord_builds SET checkpoint = ?, live = ? WHERE id = ?`).Int(b.Checkpoint).Bool(b.Live).Int(b.ID).Run()
}

// DropBuild removes a build with its tables.
func (s Derived) DropBuild(b *Build) {
	s.db.Write(`DELETE FROM actord_builds WHERE id = ?`).Int(b.ID).Run()
	tables := s.db.Read(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB ?`).Text(b.Prefix() + "*")
	for _, table := range collect(tables, func(row *sqlitewriter.Row) (string, int) { return row.Text(), 0 }) {
		s.db.Script(`DROP TABLE "` + strings.ReplaceAll(table, `"`, `""`) + `"`)
	}
}

// Guarded runs a read model's own SQL within the transaction. If that SQL
// fails, the whole transaction is undone.
func (s Derived) Guarded(guard *sqlitewriter.Guard, f func(prepare func(sql string) *sqlitewriter.Statement)) error {
	s.db.Begin()
	return s.db.Run(guard, f)
}

// Checkpoint reads a build's checkpoint, or reports that the build is gone.
func Checkpoint(r *sqlitewriter.Reader, build int64) (position int64, found bool) {
	for row := range r.Read(`SELECT checkpoint FROM actord_builds WHERE id = ?`).Int(build).Rows() {
		return row.Int(), true
	}
	return 0, false
}

// EmptyLog moves the write-ahead log into the file, and reports false if a reader prevents that.
func (s Derived) EmptyLog() bool { return s.db.EmptyLog() }
