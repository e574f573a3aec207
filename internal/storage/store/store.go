// Package store is the schema of a tenant's file and all the SQL on it.
//
// Every write that is not derived is part of a Batch, and one function applies
// those, for a turn and for a journal's replay alike. The transaction stays open
// over many turns, and is saved only when a journal has all of its batches.
//
// On the path of a command it only appends rows, since an index with
// random keys would cost a page write per command. The newest rows (the tail)
// are indexed in memory; Tidy indexes them on disk later, in sorted bulk.
// Opening a file reads the tail, which is bounded, and nothing else of size.
//
// Errors stick, as in sqlitewriter: after Err or Save reports one, the Store
// and all that was read from it must be dropped.
package store

import (
	"embed"

	"github.com/actord/actord/sqlitewriter"
)

//go:embed schema/*.sql
var migrations embed.FS

var format = &sqlitewriter.Format{ApplicationID: 0x61637464, Migrations: migrations} // "actd"

// A tail is indexed when it is this long, or shorter if the file is about to close.
const (
	tailRows        = 16 << 10
	closingTailRows = 128
)

// The marks that the store keeps itself.
const (
	indexedMark = "indexed"
	chainedMark = "chained"
	// A tenant gets a new era when it is restored, or created again after a delete. Until then it is 0.
	EraMark = "era"
	// BirthMark is drawn at random when a tenant is created, and kept through restores.
	BirthMark = "birth"
)

// View reads an open tenant file, with all that was written to it. It is not safe for concurrent use.
type View struct {
	db *sqlitewriter.Writer
	// Once remembers calls for their window, and Receipts for good.
	Once, Receipts *Ledger

	times
	position, committed int64
	streams             streamIndex
	era, birth          int64
	// chained is as the mark, and no event after caused has a cause.
	chained, caused int64
	// due holds each queue's earliest ready task. It may be early, never late.
	due map[string]int64
	// marks holds all of them, or is nil if they are many.
	marks map[string]int64
	// lastTask is the highest id of a task since the file opened. While it is 0, there are no tasks to ask for.
	lastTask   int64
	places     places
	tableEdits int64
}

// Store is a View that can also write. Only a tenant's shard and its journal get one.
type Store struct {
	View
	// uncommitted says that there are batches which the journal lacks.
	uncommitted bool
	// unsaved holds the batches of the open transaction, and unsavedBytes is about what they add to the file.
	unsaved      Commit
	unsavedBytes int
	space        space
}

// Open opens a tenant's file.
func Open(path string) (*Store, error) { return load(sqlitewriter.Open(path, format)) }

// Create opens a new file, as sqlitewriter.Create does.
func Create(path string) (*Store, error) { return load(sqlitewriter.Create(path, format)) }

func load(db *sqlitewriter.Writer, err error) (*Store, error) {
	if err != nil {
		return nil, err
	}
	s := &Store{View: newView(db)}
	db.Look(s.read)
	if err := db.Err(); err != nil {
		db.Abandon()
		return nil, err
	}
	return s, nil
}

func newView(db *sqlitewriter.Writer) View {
	return View{db: db, Once: &Ledger{db: db, table: "once"}, Receipts: &Ledger{db: db, table: "receipts"}}
}

func (s *Store) read() {
	for row := range s.db.Read(`SELECT position, time FROM actord_events ORDER BY position DESC LIMIT 1`).Rows() {
		s.position, s.eventTime = row.Int(), row.Int()
	}
	s.readMarks()
	s.readTimes()
	s.committed, s.caused, s.chained = s.position, s.position, s.Mark(chainedMark)
	s.era, s.birth = s.Mark(EraMark), s.Mark(BirthMark)
	s.places.reached = Place{s.Mark(tagMark), s.Mark(sequenceMark)}
	s.places.saved = s.places.reached
	s.lastTask = s.db.Read(`SELECT max(id) FROM actord_tasks`).Scalar()
	s.readTail()
	s.readQueues()
}

// Position is that of the last event, committed or not.
func (s *View) Position() int64 { return s.position }

// Committed is the position of the last event that the journal has.
func (s *View) Committed() int64 { return s.committed }

// Bytes is the size of the file with all that its log holds.
func (s *View) Bytes() int64 { return s.db.Bytes() }

// Err returns the first storage error, if any.
func (s *View) Err() error { return s.db.Err() }

// TrimCache frees most of what SQLite has cached for the file.
func (s *Store) TrimCache() { s.db.TrimCache() }

// Tidy does a short slice of the deferred work on indexes, expired records and free pages,
// and reports whether more is waiting. Records count as expired at now.
func (s *Store) Tidy(now int64) (more bool) {
	streams, once, receipts := s.tidyStreams(), s.Once.tidy(now), s.Receipts.tidy(now)
	if more = s.tidyChains() || streams || once || receipts; more {
		s.space.measured = false
		return true
	}
	return s.tidySpace()
}

// pageBytes bounds one page of a listing, which holds at least one row.
const pageBytes = 8 << 20

// collect reads rows until they end or fill a page. read also returns a row's size.
func collect[T any](statement *sqlitewriter.Statement, read func(*sqlitewriter.Row) (T, int)) []T {
	var items []T
	total := 0
	for row := range statement.Rows() {
		item, size := read(row)
		items = append(items, item)
		if total += size; total > pageBytes {
			break
		}
	}
	return items
}

// first reads the first row, or returns nil.
func first[T any](statement *sqlitewriter.Statement, read func(*sqlitewriter.Row) (*T, int)) *T {
	for row := range statement.Rows() {
		item, _ := read(row)
		return item
	}
	return nil
}
