package sqlitewriter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// An Edit learns from SQLite's pre-update hook which rows a statement is about to
// change, and reads those rows when it ends. So it gets the net effect of triggers,
// cascades and failed statements without knowing of any, and that of a full-text
// index from the plain tables behind it.

// Edit is guarded SQL within a Writer's transaction, which is undone by itself or
// kept as Changes. Until it ends, the Writer must write nothing else.
type Edit struct {
	w *Writer
	// maxBytes bounds the rows that it keeps, and bytes counts them. keyBytes counts the keys that are noted.
	maxBytes, bytes, keyBytes int
	// guard is that of the last statement that could write, and nil before the first.
	guard *Guard
	// touched holds the tables with changes that are not captured yet.
	touched []*touchedTable
	// sequences is SQLite's table of AUTOINCREMENT counters before those changes, or nil if no table has one.
	sequences map[string]int64
	changes   []Change
	// maxPages is how large the file may grow.
	maxPages int64
	// overflowed stays set when SQLite undoes what was past a limit.
	overflowed bool
	// migrates leaves foreign keys unchecked until the end, so that a table can be replaced without its cascades.
	migrates bool
	// usedLastID says that a row has got the largest id there is.
	usedLastID bool
}

// touchedTable holds the encoded keys of a table's changed rows, each once.
type touchedTable struct {
	name string
	keys []string
	seen map[string]struct{}
}

// growthFactor times an Edit's limit is how much the file may grow, with indexes and half-empty pages.
const growthFactor = 8

func noIDsLeft() *Fault {
	return &Fault{Message: "a table with AUTOINCREMENT must not use the largest id there is"}
}

// Edit begins one whose rows may have maxBytes.
func (w *Writer) Edit(maxBytes int) *Edit { return &Edit{w: w, maxBytes: maxBytes} }

// Migration is Edit for SQL that may also define tables.
func (w *Writer) Migration(maxBytes int) *Edit {
	return &Edit{w: w, maxBytes: maxBytes, migrates: true}
}

// Run is that of the Writer, but a Fault undoes only the statement. Only after one about a Constraint, and without EndsEdit, may the Edit go on.
func (e *Edit) Run(guard *Guard, f func(prepare func(sql string) *Statement)) error {
	w := e.w
	if e.guard == nil && w.err == nil {
		lib.Xsqlite3_set_last_insert_rowid(w.tls, w.db, 0)
	}
	if w.refreshIndexes(); guard.May == MayRead {
		return w.confine(guard, func() { f(w.guest) })
	}
	e.begin(guard)
	flags := uint64(lib.SQLITE_Defensive) // which keeps statements off the tables behind a full-text index
	if !e.migrates {
		flags |= lib.SQLITE_ForeignKeys
	}
	return e.record(func() { w.withFlags(flags, 0, func() { f(w.guest) }) })
}

func (e *Edit) begin(guard *Guard) {
	w := e.w
	if e.guard == nil && w.err == nil {
		w.Write(`SAVEPOINT edit`).Run()
		e.maxPages = w.Pages() + int64(e.maxBytes/defaultPageBytes*growthFactor)
	}
	if e.guard = guard; e.sequences == nil && (e.migrates || w.autoincrements(guard.Scope)) {
		e.sequences = w.sequences()
	}
}

// record runs f under the guard, and notes the rows that it changes.
func (e *Edit) record(f func()) error {
	w := e.w
	e.guard.edit = e
	err := w.confine(e.guard, func() {
		lib.Xsqlite3_preupdate_hook(w.tls, w.db, cmem.Pointer(noteChange), 0)
		f()
		lib.Xsqlite3_preupdate_hook(w.tls, w.db, 0, 0)
	})
	e.guard.edit = nil
	if fault, ok := errors.AsType[*Fault](err); ok {
		fault.EndsEdit = !w.inTransaction()
	}
	return err
}

// withFlags runs f with some of the connection's options on and some off. They count when a
// statement is prepared. sqlite3_db_config would have all others prepared again each time.
func (c *conn) withFlags(on, off uint64, f func()) {
	flags := &cmem.At[lib.Tsqlite3](c.db).Fflags
	before := *flags & (on | off)
	*flags = *flags&^off | on
	f()
	*flags = *flags&^(on|off) | before
}

func (e *Edit) oversized() bool {
	e.overflowed = e.overflowed || max(e.bytes, e.keyBytes) > e.maxBytes || e.w.Pages() > e.maxPages
	return e.overflowed
}

func (e *Edit) tooLarge() *Fault {
	return &Fault{Message: fmt.Sprintf("the rows that it changes are past the limit of %d bytes", e.maxBytes), TooLarge: true}
}

// noteChange is the pre-update hook.
func noteChange(tls *libc.TLS, _, db uintptr, operation int32, _, name uintptr, oldID, newID int64) {
	e := guardOn(tls).edit
	table := e.table(libc.GoBytes(name, int(libc.Xstrlen(tls, name))))
	primaryKey := cmem.At[lib.TPreUpdate](cmem.At[lib.Tsqlite3](db).FpPreUpdate).FpPk
	note := func(id int64, column func(*libc.TLS, uintptr, int32, uintptr) int32) {
		var buffer [64]byte
		key := buffer[:0]
		if primaryKey == 0 {
			key, e.usedLastID = appendInteger(key, id), e.usedLastID || id == math.MaxInt64
		} else {
			out, index := tls.Alloc(pointerBytes), cmem.At[lib.TIndex](primaryKey)
			defer tls.Free(pointerBytes)
			for i := range uintptr(index.FnKeyCol) {
				code := column(tls, db, int32(*cmem.At[int16](index.FaiColumn + 2*i)), out)
				if code != lib.SQLITE_OK {
					e.w.Fail(&Error{Code: int(code), Message: "a changed row's key cannot be read"})
					return
				}
				key = appendValue(key, tls, *cmem.At[uintptr](out))
			}
		}
		e.touch(table, key)
	}
	if operation != lib.SQLITE_INSERT {
		note(oldID, lib.Xsqlite3_preupdate_old)
	}
	if operation != lib.SQLITE_DELETE {
		note(newID, lib.Xsqlite3_preupdate_new)
	}
}

func (e *Edit) table(name []byte) *touchedTable {
	for _, table := range e.touched {
		if table.name == string(name) {
			return table
		}
	}
	e.touched = append(e.touched, &touchedTable{name: string(name), seen: map[string]struct{}{}})
	return e.touched[len(e.touched)-1]
}

func (e *Edit) touch(table *touchedTable, key []byte) {
	// keyOverhead is about what a key takes in memory besides its bytes.
	const keyOverhead = 16
	if _, seen := table.seen[string(key)]; !seen {
		table.keys = append(table.keys, string(key))
		table.seen[table.keys[len(table.keys)-1]] = struct{}{}
		e.keyBytes += len(key) + keyOverhead
	}
}

// Define runs a CREATE, ALTER or DROP within a Migration.
func (e *Edit) Define(guard *Guard, sql string) error {
	w := e.w
	e.begin(guard)
	if err := e.capture(); err != nil {
		return err
	}
	last := w.Read(`SELECT max(rowid) FROM sqlite_schema`).Scalar()
	err := e.Run(guard, func(prepare func(string) *Statement) { prepare(sql).Run() })
	if w.forgetSchema(); err != nil {
		return err
	}
	// CREATE TABLE … AS SELECT may give other rows when it runs again, and the hook sees none of them.
	var name string
	for row := range w.Read(`SELECT name, sql FROM sqlite_schema WHERE rowid > ? ORDER BY rowid LIMIT 1`).Int(last).Rows() {
		if made, plainly := row.Text(), row.Text(); strings.HasPrefix(plainly, "CREATE TABLE") {
			name, sql = made, plainly
		}
	}
	e.changes = append(e.changes, Change{SQL: sql})
	if name != "" {
		e.touchAll(name)
	}
	return e.capture()
}

func (e *Edit) touchAll(name string) {
	if l := e.w.layout(name); l != nil && !l.unreachable {
		table := e.table([]byte(name))
		for row := range e.w.Read(l.selectKeys).Rows() {
			if e.touch(table, row.appendAll(nil)); e.oversized() {
				return
			}
		}
	}
}

// Keep ends the Edit, and returns what it changed. After an error it must be undone.
func (e *Edit) Keep() ([]Change, error) {
	if e.guard == nil {
		return nil, e.w.err
	}
	if err := e.checkForeignKeys(); err != nil {
		return nil, err
	}
	if err := e.capture(); err != nil {
		return nil, err
	}
	e.w.Read(`RELEASE edit`).Run()
	e.guard = nil
	return e.changes, e.w.err
}

// checkForeignKeys covers those that SQLite would leave to the COMMIT, which is not the Edit's own.
func (e *Edit) checkForeignKeys() error {
	w := e.w
	if !e.migrates {
		if w.err == nil && w.status(lib.SQLITE_DBSTATUS_DEFERRED_FKS) != 0 {
			return &Fault{Message: "FOREIGN KEY constraint failed", Constraint: ForeignKey}
		}
		return w.err
	}
	var broken error
	err := e.trusted(func() {
		for _, name := range w.ownTables(e.guard.Scope) {
			for row := range w.Read(`SELECT parent FROM pragma_foreign_key_check(?) LIMIT 1`).Text(name).Rows() {
				broken = &Fault{Message: fmt.Sprintf("FOREIGN KEY constraint failed: a row of %s refers to none of %s", name, row.Text()), Constraint: ForeignKey}
			}
		}
	})
	return cmp.Or(err, broken)
}

// trusted is record for our own statements, whose failure may still be due to the owner's tables.
func (e *Edit) trusted(f func()) error { return e.record(func() { e.w.unguarded(f) }) }

// Undo ends the Edit, and takes back what it changed. It reports whether SQLite
// has ended the whole transaction instead, with all that was written before the Edit.
func (e *Edit) Undo() (lostTransaction bool) {
	w := e.w
	if e.guard == nil || w.err != nil {
		return false
	}
	if e.guard = nil; e.migrates || !w.inTransaction() {
		defer w.forgetSchema()
	}
	if !w.inTransaction() {
		w.writing = false
		return true
	}
	w.Read(`ROLLBACK TO edit`).Run()
	w.Read(`RELEASE edit`).Run()
	return false
}
