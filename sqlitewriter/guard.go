package sqlitewriter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// Permission is what guarded SQL may do to its own tables.
type Permission int

// Each permission includes those before it.
const (
	MayRead Permission = iota
	MayWrite
	MayDefine
)

// Guard confines SQL that is not ours.
type Guard struct {
	// Prefix starts the names of the only tables that it can reach.
	Prefix string
	May    Permission
	// Deadline is when a statement is stopped.
	Deadline time.Time
	// MaxBytes bounds a value or a row. A statement's temporary files may have spillFactor times as much.
	MaxBytes int

	// spilled is the size of those files now, and overflowed says that they met the limit.
	spilled    int64
	overflowed bool
}

// Fault is guarded SQL's own failure, which does not stick.
type Fault struct {
	Message  string
	TimedOut bool
}

func (f *Fault) Error() string { return f.Message }

const (
	// stepsPerCheck is how many instructions SQLite runs between looks at the deadline.
	// One instruction on a value of many megabytes takes milliseconds.
	stepsPerCheck = 50
	// maxPatternBytes bounds LIKE and GLOB.
	maxPatternBytes = 256
	// maxGuestStatements bounds the statements kept from models that have since changed.
	maxGuestStatements = 256
)

type guestKey struct {
	prefix, sql string
	may         Permission
}

// guarding finds a connection by its handle, for SQLite's callbacks.
var guarding sync.Map

// guards holds each Guard in use by its connection's TLS, which is all that SQLite's functions and files are given.
var guards sync.Map

// guardOn returns nil if the SQL that is running is our own.
func guardOn(tls *libc.TLS) *Guard {
	value, _ := guards.Load(tls)
	guard, _ := value.(*Guard)
	return guard
}

// Guarded runs f, which may use Guest. If the SQL is at fault, any transaction
// is rolled back and the error is a *Fault.
func (c *conn) Guarded(guard *Guard, f func()) error {
	if c.err != nil {
		return c.err
	}
	if c.guests == nil {
		c.guests = map[guestKey]*Statement{}
		guarding.Store(c.db, c)
		lib.Xsqlite3_set_authorizer(c.tls, c.db, cmem.Pointer(authorize), c.db)
		lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, maxPatternBytes)
	}
	if len(c.guests) > maxGuestStatements {
		c.closeGuests()
	}
	maxBytes := lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, int32(min(guard.MaxBytes, 1<<30)))
	lib.Xsqlite3_progress_handler(c.tls, c.db, stepsPerCheck, cmem.Pointer(overdue), 0)
	c.guard = guard
	guards.Store(c.tls, guard)
	f()
	guards.Delete(c.tls)
	c.guard = nil
	lib.Xsqlite3_progress_handler(c.tls, c.db, 0, 0, 0)
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, maxBytes)

	failure, ok := errors.AsType[*Error](c.err)
	if !ok || !slices.Contains(faults, failure.Code&0xff) && !guard.overflowed {
		return c.err
	}
	c.err, c.writing = nil, false
	if lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 {
		c.Read(`ROLLBACK`).Run()
	}
	if c.err != nil {
		return c.err
	}
	if guard.overflowed {
		failure.Message = fmt.Sprintf("it needs more than %d bytes of temporary files; an index would spare it the sorting", guard.maxSpillBytes())
	} else if failure.Code == lib.SQLITE_TOOBIG {
		failure.Message += fmt.Sprintf("; the limit is %d bytes", guard.MaxBytes)
	}
	return &Fault{strings.ReplaceAll(failure.Message, guard.Prefix, ""), failure.Code == lib.SQLITE_INTERRUPT}
}

var faults = []int{
	lib.SQLITE_ERROR, lib.SQLITE_AUTH, lib.SQLITE_INTERRUPT, lib.SQLITE_CONSTRAINT, lib.SQLITE_TOOBIG,
	lib.SQLITE_MISMATCH, lib.SQLITE_RANGE, lib.SQLITE_SCHEMA,
}

// Guest is Read for one statement within Guarded.
func (c *conn) Guest(sql string) *Statement {
	key := guestKey{c.guard.Prefix, sql, c.guard.May}
	s := c.guests[key]
	if s != nil {
		return s
	}
	guard := c.guard
	c.guard, c.tables = nil, c.tables[:0]
	for row := range c.Read(`SELECT name FROM sqlite_schema`).Rows() {
		c.tables = append(c.tables, strings.ToLower(row.Text()))
	}
	c.guard = guard
	if s = c.prepare(sql); s.handle != 0 {
		c.guests[key] = s
	}
	return s
}

func (c *conn) closeGuests() {
	for _, s := range c.guests {
		s.close()
	}
	clear(c.guests)
}

func guardOf(db uintptr) *conn {
	c, _ := guarding.Load(db)
	return c.(*conn)
}

func overdue(tls *libc.TLS, _ uintptr) int32 {
	if time.Until(guardOn(tls).Deadline) < 0 {
		return 1
	}
	return 0
}

func authorize(_ *libc.TLS, db uintptr, action int32, first, second, database, _ uintptr) int32 {
	c := guardOf(db)
	if c.guard == nil || libc.GoString(database) != "temp" && c.allows(action, strings.ToLower(libc.GoString(first)), libc.GoString(second)) {
		return lib.SQLITE_OK
	}
	return lib.SQLITE_DENY
}

var jsonTables = []string{"json_each", "json_tree", "jsonb_each", "jsonb_tree"}

// allows gets a table and a column, an index and its table, or nothing and a function.
func (c *conn) allows(action int32, first, second string) bool {
	own := strings.HasPrefix(first, c.guard.Prefix)
	// Defining a table writes the schema. SQLite lets no statement do that directly.
	schema := first == "sqlite_master" && (c.guard.May == MayDefine || action == lib.SQLITE_UPDATE)
	switch action {
	case lib.SQLITE_SELECT, lib.SQLITE_RECURSIVE:
		return true
	case lib.SQLITE_FUNCTION:
		return second != "load_extension" && !strings.HasPrefix(second, "sqlite_") && !strings.HasPrefix(second, "fts")
	case lib.SQLITE_READ:
		// A WITH clause's table, of which no column is used, looks like any other.
		builtIn := strings.HasPrefix(first, "sqlite_") || strings.HasPrefix(first, "pragma_") || first == "dbstat"
		common := second == "" && !builtIn && !slices.Contains(c.tables, first)
		return own || schema || common || slices.Contains(jsonTables, first) || first == "sqlite_master" && second == "ROWID"
	case lib.SQLITE_INSERT, lib.SQLITE_UPDATE, lib.SQLITE_DELETE:
		return own && c.guard.May >= MayWrite || schema
	case lib.SQLITE_CREATE_TABLE, lib.SQLITE_REINDEX:
		// SQLite makes its table of sequences for the first AUTOINCREMENT. No statement can take that name.
		return (own || first == "sqlite_sequence") && c.guard.May == MayDefine
	case lib.SQLITE_CREATE_INDEX:
		return strings.HasPrefix(second, c.guard.Prefix) && c.guard.May == MayDefine
	default:
		return false
	}
}

// IsKeyword reports whether SQL gives word a meaning.
func (c *conn) IsKeyword(word string) (found bool) {
	c.made(word, func(text, _ uintptr) int32 {
		found = lib.Xsqlite3_keyword_check(c.tls, text, int32(len(word))) != 0
		return lib.SQLITE_OK
	})
	return found
}
