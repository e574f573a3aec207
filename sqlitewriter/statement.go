package sqlitewriter

import (
	"iter"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// scratchBytes is the memory that a statement keeps for its parameters.
const scratchBytes = 512

// Statement is prepared SQL. Bind its parameters in order, then finish with
// Run, Rows or Scalar.
type Statement struct {
	conn   *conn
	handle uintptr
	bound  int32
	reused bool
	// SQLite reads parameters in place, so they are copied out of Go's heap:
	// into scratch while they fit, else into memory of their own.
	scratch uintptr
	used    int
	spilled []uintptr
	columns []string
}

// Int binds the next parameter.
func (s *Statement) Int(value int64) *Statement {
	if c := s.conn; c.err == nil {
		s.bound++
		c.check(lib.Xsqlite3_bind_int64(c.tls, s.handle, s.bound, value))
	}
	return s
}

// Float binds the next parameter.
func (s *Statement) Float(value float64) *Statement {
	if c := s.conn; c.err == nil {
		s.bound++
		c.check(lib.Xsqlite3_bind_double(c.tls, s.handle, s.bound, value))
	}
	return s
}

// Null binds the next parameter.
func (s *Statement) Null() *Statement {
	if c := s.conn; c.err == nil {
		s.bound++
		c.check(lib.Xsqlite3_bind_null(c.tls, s.handle, s.bound))
	}
	return s
}

// Bool binds the next parameter as 1 or 0.
func (s *Statement) Bool(value bool) *Statement {
	if value {
		return s.Int(1)
	}
	return s.Int(0)
}

// Text binds the next parameter.
func (s *Statement) Text(value string) *Statement { return bind(s, value, lib.Xsqlite3_bind_text) }

// TextBytes binds the next parameter as text.
func (s *Statement) TextBytes(value []byte) *Statement { return bind(s, value, lib.Xsqlite3_bind_text) }

// Blob binds the next parameter.
func (s *Statement) Blob(value []byte) *Statement { return bind(s, value, lib.Xsqlite3_bind_blob) }

type binder func(tls *libc.TLS, statement uintptr, index int32, data uintptr, size int32, destructor uintptr) int32

func bind[T string | []byte](s *Statement, value T, as binder) *Statement {
	c := s.conn
	if c.err != nil {
		return s
	}
	if memory := s.reserve(len(value)); c.err == nil {
		copy(libc.GoBytes(memory, len(value)), value)
		s.bound++
		c.check(as(c.tls, s.handle, s.bound, memory, int32(len(value)), 0))
	}
	return s
}

func (s *Statement) reserve(size int) uintptr {
	if s.used+size > scratchBytes {
		memory := s.conn.alloc(size)
		s.spilled = append(s.spilled, memory)
		return memory
	}
	if s.scratch == 0 {
		s.scratch = s.conn.alloc(scratchBytes)
	}
	s.used += size
	return s.scratch + uintptr(s.used-size)
}

func (s *Statement) step() bool {
	c := s.conn
	if c.err != nil {
		return false
	}
	code := lib.Xsqlite3_step(c.tls, s.handle)
	if code != lib.SQLITE_ROW {
		c.check(code)
	}
	return code == lib.SQLITE_ROW
}

func (s *Statement) reset() {
	if s.handle == 0 {
		return
	}
	tls := s.conn.tls
	// A statement that is left before its end may fail only now.
	s.conn.check(lib.Xsqlite3_reset(tls, s.handle))
	if len(s.spilled) > 0 {
		lib.Xsqlite3_clear_bindings(tls, s.handle)
	}
	for _, memory := range s.spilled {
		libc.Xfree(tls, memory)
	}
	s.bound, s.used, s.spilled = 0, 0, s.spilled[:0]
}

func (s *Statement) close() {
	s.reset()
	lib.Xsqlite3_finalize(s.conn.tls, s.handle)
	libc.Xfree(s.conn.tls, s.scratch)
	s.handle, s.scratch = 0, 0
}

// Run executes the statement and returns how many rows it changed.
func (s *Statement) Run() int64 {
	s.step()
	s.reset()
	if s.conn.err != nil {
		return 0
	}
	return lib.Xsqlite3_changes64(s.conn.tls, s.conn.db)
}

// Drain is Run for a statement that may give rows, or change none.
func (s *Statement) Drain() (changed int64) {
	for s.step() {
		continue
	}
	if s.reset(); s.conn.err != nil || lib.Xsqlite3_stmt_readonly(s.conn.tls, s.handle) != 0 {
		return 0
	}
	return lib.Xsqlite3_changes64(s.conn.tls, s.conn.db)
}

// Rows executes the statement. The same SQL must not run again inside the loop.
func (s *Statement) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		defer s.reset()
		for row := (Row{statement: s}); s.step() && yield(&row); {
			row.column = 0
		}
	}
}

// Scalar returns the first column of the first row, or 0 for NULL or no row.
func (s *Statement) Scalar() int64 {
	for row := range s.Rows() {
		return row.Int()
	}
	return 0
}

// Columns names the columns of the statement's rows.
func (s *Statement) Columns() []string {
	if s.columns == nil && s.handle != 0 {
		for i := range lib.Xsqlite3_column_count(s.conn.tls, s.handle) {
			s.columns = append(s.columns, libc.GoString(lib.Xsqlite3_column_name(s.conn.tls, s.handle, i)))
		}
	}
	return s.columns
}

// Row gives the columns of a result row, in order.
type Row struct {
	statement *Statement
	column    int32
}

// Int reads the next column. NULL is 0.
func (r *Row) Int() int64 {
	r.column++
	return lib.Xsqlite3_column_int64(r.statement.conn.tls, r.statement.handle, r.column-1)
}

// Kind is the type of a value.
type Kind int32

// The kinds.
const (
	Integer Kind = lib.SQLITE_INTEGER
	Real    Kind = lib.SQLITE_FLOAT
	Text    Kind = lib.SQLITE_TEXT
	Blob    Kind = lib.SQLITE_BLOB
	Null    Kind = lib.SQLITE_NULL
)

// Kind tells the type of the next column without reading it.
func (r *Row) Kind() Kind {
	return Kind(lib.Xsqlite3_column_type(r.statement.conn.tls, r.statement.handle, r.column))
}

// Float reads the next column.
func (r *Row) Float() float64 {
	r.column++
	return lib.Xsqlite3_column_double(r.statement.conn.tls, r.statement.handle, r.column-1)
}

// Text reads the next column. NULL is "".
func (r *Row) Text() string { return string(r.View()) }

// Bytes reads the next column. NULL and empty are nil.
func (r *Row) Bytes() []byte { return append([]byte(nil), r.View()...) }

// View is Bytes without the copy. It is valid until the next row.
func (r *Row) View() []byte {
	r.column++
	tls, handle := r.statement.conn.tls, r.statement.handle
	data := lib.Xsqlite3_column_blob(tls, handle, r.column-1)
	return libc.GoBytes(data, int(lib.Xsqlite3_column_bytes(tls, handle, r.column-1)))
}
