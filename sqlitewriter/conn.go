// Package sqlitewriter is one SQLite file with one writer.
//
// A Writer gathers statements into one transaction until Commit. That does not
// sync: a loss of power may undo the commits since the last Sync, whole and
// latest first, and leaves a sound file.
//
// Errors stick. After the first one every statement does nothing and reads
// find no rows, because SQLite may have ended the whole transaction and would
// autocommit what follows. The owner learns of it from Err or Commit, trusts
// nothing that it read since, and opens the file anew.
//
// Nothing here but Shared is safe for concurrent use.
package sqlitewriter

import (
	"errors"
	"fmt"
	"sync"

	"modernc.org/libc"
	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
)

// Error is a failure that SQLite reported.
type Error struct {
	// Code is SQLite's extended result code.
	Code    int
	Message string
	// offset is where in the SQL the mistake is, or else 0.
	offset int
}

func (e *Error) Error() string { return fmt.Sprintf("sqlite: %s (%d)", e.Message, e.Code) }

// Damage says what is wrong with a file that SQLite finds no fault in.
type Damage string

func (d Damage) Error() string { return string(d) }

// Damaged reports whether err means that a file is no sound database.
func Damaged(err error) bool {
	_, found := errors.AsType[Damage](err)
	e, ok := errors.AsType[*Error](err)
	return found || ok && (e.Code&0xff == lib.SQLITE_CORRUPT || e.Code == lib.SQLITE_NOTADB)
}

// conn calls SQLite's C interface directly, since database/sql would box and
// copy every value of every row.
type conn struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]*Statement
	err        error
	writing    bool

	// guard is set while guarded SQL runs. tables holds the file's names as guest last saw them.
	guard  *Guard
	guests map[guestKey]*Statement
	tables []string
}

// configure sets up SQLite for the process. The first two settings only gain speed, so a refusal is no failure.
var configure = sync.OnceFunc(func() {
	// This spares each commit the sync of the file's times.
	_, _ = sqlite.Fdatasync(true)
	// By default each connection takes the memory for 20 pages with its first.
	tls, noPool := libc.NewTLS(), libc.NewVaList(uintptr(0), int32(0), int32(0))
	defer tls.Close()
	defer libc.Xfree(tls, noPool)
	lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_PAGECACHE, noPool)
	patchSystemCalls(tls)
	scratch := dial(":memory:", lib.SQLITE_OPEN_READWRITE)
	defer scratch.Close()
	boundSlowFunctions(scratch)
})

const (
	pointerBytes = 8
	// A connection's own pool of small allocations is a third of SQLite's default, since thousands are open.
	lookasideSlotBytes = 1200
	lookasideSlots     = 13
	// smallCacheBytes holds the few pages that each command appends to.
	smallCacheBytes = 32 << 10
)

func connect(path string, flags int32) *conn {
	configure()
	return dial(path, flags)
}

// dial is connect for configure itself.
func dial(path string, flags int32) *conn {
	c := &conn{tls: libc.NewTLS(), statements: map[string]*Statement{}}
	c.db = c.made(path, func(name, out uintptr) int32 {
		code := lib.Xsqlite3_open_v2(c.tls, name, out, flags|lib.SQLITE_OPEN_NOMUTEX|lib.SQLITE_OPEN_EXRESCODE, 0)
		c.db = libc.AtomicLoadPUintptr(out) // which has the message if this failed
		return code
	})
	if c.err == nil {
		args := libc.NewVaList(uintptr(0), int32(lookasideSlotBytes), int32(lookasideSlots))
		c.check(lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_LOOKASIDE, args))
		libc.Xfree(c.tls, args)
	}
	return c
}

// enable turns on one of the connection's options, unless it failed to open.
func (c *conn) enable(option int32) {
	if c.db != 0 {
		args := libc.NewVaList(int32(1), uintptr(0))
		defer libc.Xfree(c.tls, args)
		lib.Xsqlite3_db_config(c.tls, c.db, option, args)
	}
}

// TrimCache frees the cached pages and the statements that were used only once,
// unless the pages are few. It is for a file that is seldom used. No statement may be in use.
func (c *conn) TrimCache() {
	if c.err != nil || c.status(lib.SQLITE_DBSTATUS_CACHE_USED) <= smallCacheBytes {
		return
	}
	for _, s := range c.statements {
		if !s.reused && s.handle != 0 {
			s.close()
		}
	}
	lib.Xsqlite3_db_release_memory(c.tls, c.db)
}

// status reads one of the connection's counters, and restarts it if it counts events.
func (c *conn) status(counter int32) int {
	const twoInts = 8
	out := c.tls.Alloc(twoInts)
	defer c.tls.Free(twoInts)
	lib.Xsqlite3_db_status(c.tls, c.db, counter, out, out+twoInts/2, 1)
	return int(libc.AtomicLoadPInt32(out))
}

// made calls a C function that takes a string and writes a handle.
func (c *conn) made(text string, call func(text, out uintptr) int32) uintptr {
	size := pointerBytes + len(text) + 1
	out := c.alloc(size)
	if out == 0 {
		return 0
	}
	defer libc.Xfree(c.tls, out)
	memory := libc.GoBytes(out, size)
	clear(memory)
	copy(memory[pointerBytes:], text)
	c.check(call(out+pointerBytes, out))
	return libc.AtomicLoadPUintptr(out)
}

func (c *conn) alloc(size int) uintptr {
	memory := libc.Xmalloc(c.tls, libc.Tsize_t(size))
	if memory == 0 {
		c.Fail(&Error{Code: lib.SQLITE_NOMEM, Message: "out of memory"})
	}
	return memory
}

func (c *conn) check(code int32) {
	if code != lib.SQLITE_OK && code != lib.SQLITE_DONE && c.err == nil {
		c.err = &Error{Code: int(code), Message: libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db)), offset: max(int(lib.Xsqlite3_error_offset(c.tls, c.db)), 0)}
	}
}

// Err returns the first error, if any.
func (c *conn) Err() error { return c.err }

// Fail makes err stick, unless it is nil or there is an error already.
func (c *conn) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Script runs statements that have no parameters.
func (c *conn) Script(sql string) {
	if c.err == nil {
		c.made(sql, func(text, _ uintptr) int32 { return lib.Xsqlite3_exec(c.tls, c.db, text, 0, 0, 0) })
	}
}

// Read returns the statement for a query, prepared once per file. It sees
// writes that are not committed yet.
func (c *conn) Read(sql string) *Statement {
	s, known := c.statements[sql]
	if !known || s.handle == 0 {
		s = c.prepare(sql)
		c.statements[sql] = s
	}
	s.reused = known
	return s
}

func (c *conn) prepare(sql string) *Statement {
	s := &Statement{conn: c}
	if c.err == nil {
		s.handle = c.made(sql, func(text, out uintptr) int32 {
			return lib.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, lib.SQLITE_PREPARE_PERSISTENT, out, 0)
		})
	}
	return s
}

// Close closes the file, and drops whatever is not committed.
func (c *conn) Close() {
	for _, s := range c.statements {
		s.close()
	}
	c.closeGuests()
	guarding.Delete(c.db)
	lib.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
	*c = conn{statements: map[string]*Statement{}, err: &Error{Code: lib.SQLITE_MISUSE, Message: "the file is closed"}}
}
