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

// Guard confines SQL that is not ours.
type Guard struct {
	// Prefix starts the names of the only tables that it can reach, unless Scope names those.
	Prefix string
	Scope  *Scope
	May    Permission
	// Deadline is when a statement is stopped.
	Deadline time.Time
	// MaxBytes bounds a value or a row. A statement's temporary files may have spillFactor times as much.
	MaxBytes int
	// Now, if set, is what SQL's date and time functions take for the present, in microseconds since 1970.
	Now int64

	// spilled is the size of those files now, and overflowed says that they met the limit.
	spilled    int64
	overflowed bool
	// edit is set while one runs the SQL.
	edit *Edit
	// refusal says why the SQL was last refused something, if that can be told.
	refusal string
}

// Fault is guarded SQL's own failure, which does not stick.
type Fault struct {
	Message            string
	TimedOut, TooLarge bool
	// Constraint is set if the SQL broke one.
	Constraint Constraint
	// EndsEdit says that more than the statement was undone, as by OR ROLLBACK.
	EndsEdit bool
	// Offset is where in the SQL the mistake is, or else 0.
	Offset int
}

func (f *Fault) Error() string { return f.Message }

// Constraint is a kind of rule on rows.
type Constraint int

// The kinds. OtherConstraint is a trigger's RAISE, or the type of a STRICT table's column.
const (
	Unique Constraint = iota + 1
	Check
	NotNull
	ForeignKey
	OtherConstraint
)

func constraintOf(code int) Constraint {
	switch code {
	case lib.SQLITE_CONSTRAINT_UNIQUE, lib.SQLITE_CONSTRAINT_PRIMARYKEY, lib.SQLITE_CONSTRAINT_ROWID:
		return Unique
	case lib.SQLITE_CONSTRAINT_CHECK:
		return Check
	case lib.SQLITE_CONSTRAINT_NOTNULL:
		return NotNull
	case lib.SQLITE_CONSTRAINT_FOREIGNKEY:
		return ForeignKey
	}
	if code&0xff == lib.SQLITE_CONSTRAINT {
		return OtherConstraint
	}
	return 0
}

const (
	// stepsPerCheck is how many instructions SQLite runs between looks at the deadline.
	// One instruction on a value of many megabytes takes milliseconds.
	stepsPerCheck = 50
	// maxPatternBytes bounds LIKE and GLOB.
	maxPatternBytes = 256
	// maxGuestStatements bounds the statements kept from code that has since changed, or that made them as it ran.
	maxGuestStatements = 256
)

type guestKey struct {
	prefix, sql string
	scope       *Scope
	may         Permission
}

// guards holds each Guard in use by its connection's TLS, which is all that SQLite's functions and files are given.
var guards sync.Map

// guardOn returns nil if the SQL that is running is our own.
func guardOn(tls *libc.TLS) *Guard {
	value, _ := guards.Load(tls)
	guard, _ := value.(*Guard)
	return guard
}

// Run lets f prepare and run statements under a guard. If the SQL is at fault, any
// transaction is rolled back and the error is a *Fault.
func (c *conn) Run(guard *Guard, f func(prepare func(sql string) *Statement)) error {
	err := c.confine(guard, func() { f(c.guest) })
	if err == nil || c.err != nil {
		return err
	}
	if c.writing = false; c.inTransaction() {
		c.Read(`ROLLBACK`).Run()
	}
	if c.err != nil {
		return c.err
	}
	return err
}

func (c *conn) inTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// confine is Run without the rollback.
func (c *conn) confine(guard *Guard, f func()) error {
	if c.err != nil {
		return c.err
	}
	if c.guests == nil {
		c.guests = map[guestKey]*Statement{}
		c.setAuthorizer()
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
	if !ok || !guard.isAtFault(failure.Code) {
		return c.err
	}
	c.err = nil
	return guard.describe(failure)
}

var faults = []int{
	lib.SQLITE_ERROR, lib.SQLITE_AUTH, lib.SQLITE_INTERRUPT, lib.SQLITE_CONSTRAINT, lib.SQLITE_TOOBIG,
	lib.SQLITE_MISMATCH, lib.SQLITE_RANGE, lib.SQLITE_SCHEMA,
}

func (g *Guard) isAtFault(code int) bool {
	// SQLite calls a full-text index corrupt when SQL has let it drift from its table, and the disk full when a table has no ids left.
	return slices.Contains(faults, code&0xff) || g.overflowed || code == lib.SQLITE_CORRUPT_VTAB ||
		code == lib.SQLITE_FULL && g.edit != nil && g.edit.usedLastID
}

func (g *Guard) describe(failure *Error) *Fault {
	f := &Fault{Message: failure.Message, Constraint: constraintOf(failure.Code), Offset: failure.offset}
	switch {
	case g.overflowed:
		f.Message = fmt.Sprintf("it needs more than %d bytes of temporary files; an index would spare it the sorting", g.maxSpillBytes())
	case g.edit != nil && g.edit.oversized():
		return g.edit.tooLarge()
	case failure.Code == lib.SQLITE_FULL:
		return noIDsLeft()
	case failure.Code == lib.SQLITE_INTERRUPT:
		f.TimedOut = true
	case failure.Code == lib.SQLITE_TOOBIG:
		f.Message += fmt.Sprintf("; the limit is %d bytes", g.MaxBytes)
	case failure.Code == lib.SQLITE_CORRUPT_VTAB:
		f.Message = "a full-text index does not agree with its table: " + f.Message
	case g.refusal != "":
		f.Message += "; " + g.refusal
	}
	if g.Prefix != "" {
		f.Message = strings.ReplaceAll(f.Message, g.Prefix, "")
	}
	return f
}

// guest is Read for one statement under a guard.
func (c *conn) guest(sql string) *Statement {
	key := guestKey{c.guard.Prefix, sql, c.guard.Scope, c.guard.May}
	s := c.guests[key]
	if s != nil {
		return s
	}
	c.unguarded(func() {
		c.tables = c.tables[:0]
		for row := range c.Read(`SELECT name FROM sqlite_schema`).Rows() {
			c.tables = append(c.tables, strings.ToLower(row.Text()))
		}
	})
	if s = c.prepare(sql); s.handle != 0 {
		c.guests[key] = s
	}
	return s
}

// unguarded lets statements of our own reach any table under a guard. Its limits still hold.
func (c *conn) unguarded(f func()) {
	guard := c.guard
	c.guard = nil
	f()
	c.guard = guard
}

func (c *conn) closeGuests() {
	for _, s := range c.guests {
		s.close()
	}
	clear(c.guests)
}

func overdue(tls *libc.TLS, _ uintptr) int32 {
	if guard := guardOn(tls); time.Until(guard.Deadline) < 0 || guard.edit != nil && guard.edit.oversized() {
		return 1
	}
	return 0
}

// IsKeyword reports whether SQL gives word a meaning.
func (c *conn) IsKeyword(word string) (found bool) {
	c.made(word, func(text, _ uintptr) int32 {
		found = lib.Xsqlite3_keyword_check(c.tls, text, int32(len(word))) != 0
		return lib.SQLITE_OK
	})
	return found
}
