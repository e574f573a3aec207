package sqlitewriter

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// Change is a step of what an Edit did: SQL that changes the schema, or else records for a table.
//
// A record is a byte that says what it is, and then values. A value is its Kind in a byte, and
// then a signed varint, the eight bytes of a float, nothing, or a length as a varint and so many bytes.
type Change struct {
	SQL, Table string
	Records    []byte
}

const (
	// deleteRecord has the key of a row that is gone, and putRecord all that is stored of a row.
	deleteRecord = iota
	putRecord
	// sequenceRecord has the table's AUTOINCREMENT counter.
	sequenceRecord
)

var errMalformed = errors.New("the changes to a table are malformed, or do not fit it")

// capture turns the rows that are noted into changes.
func (e *Edit) capture() error {
	w := e.w
	if w.err == nil && cmem.At[lib.Tsqlite3](w.db).FnVTrans > 0 {
		// A savepoint makes full-text indexes write what they have buffered.
		if err := e.trusted(func() {
			w.Read(`SAVEPOINT flush`).Run()
			w.Read(`RELEASE flush`).Run()
		}); err != nil {
			return err
		}
	}
	if e.oversized() {
		return e.tooLarge()
	}
	moved := e.movedSequences()
	for _, table := range e.touched {
		l := w.layout(table.name)
		if l == nil {
			continue
		}
		if l.unreachable {
			return &Fault{Message: "the table " + table.name + " has columns named rowid, oid and _rowid_, so it needs an INTEGER PRIMARY KEY"}
		}
		records, err := e.readRecords(l, table.keys)
		if err != nil {
			return err
		}
		// Putting a row back can move the counter where the statement that made it did not.
		if counter, has := e.sequences[table.name]; has {
			moved[table.name] = counter
		}
		e.changes = append(e.changes, Change{Table: table.name, Records: records})
	}
	for _, name := range slices.Sorted(maps.Keys(moved)) {
		if moved[name] == math.MaxInt64 {
			return noIDsLeft()
		}
		e.changes = append(e.changes, Change{Table: name, Records: appendInteger([]byte{sequenceRecord}, moved[name])})
	}
	e.touched, e.keyBytes = nil, 0
	return w.err
}

// movedSequences reads the counters anew. An INSERT can move one without changing a row.
func (e *Edit) movedSequences() (moved map[string]int64) {
	if e.sequences == nil {
		return nil
	}
	before := e.sequences
	e.sequences = e.w.sequences()
	moved = maps.Clone(e.sequences)
	maps.DeleteFunc(moved, func(name string, counter int64) bool {
		old, had := before[name]
		return had && old == counter
	})
	return moved
}

func (e *Edit) readRecords(l *layout, keys []string) (records []byte, _ error) {
	for _, key := range keys {
		before, statement := len(records), e.w.Read(l.selectRow)
		statement.bindEncoded([]byte(key), l.keys)
		for row := range statement.Rows() {
			records = row.appendAll(append(records, putRecord))
		}
		if len(records) == before {
			records = append(append(records, deleteRecord), key...)
		}
		// An index merges its parts when it sees fit, which must not fail the Edit that it happens in.
		if !l.shadow {
			e.bytes += len(records) - before
		}
		if e.bytes > e.maxBytes {
			return nil, e.tooLarge()
		}
	}
	return records, nil
}

// Apply makes the changes that an Edit kept, in a file that is as that one was when it began.
func (w *Writer) Apply(changes []Change) {
	w.Begin()
	for _, change := range changes {
		if w.err != nil {
			return
		}
		if change.SQL != "" {
			statement := w.prepare(change.SQL)
			statement.Run()
			statement.close()
			w.forgetSchema()
		} else if l := w.layout(change.Table); l == nil || l.unreachable {
			w.Fail(errMalformed)
		} else {
			// What triggers did is among the changes, and the checks have passed once.
			w.withFlags(lib.SQLITE_IgnoreChecks, lib.SQLITE_EnableTrigger, func() { w.applyRecords(change.Table, l, change.Records) })
			w.shadowsWritten = w.shadowsWritten || l.shadow
		}
	}
}

// applyRecords needs no order: a row that REPLACE removes for a clash is not yet as it ends up, so its own record follows.
func (w *Writer) applyRecords(table string, l *layout, records []byte) {
	for len(records) > 0 && w.err == nil {
		var statement *Statement
		var values int
		switch records[0] {
		case deleteRecord:
			statement, values = w.Read(l.deleteRow), l.keys
		case putRecord:
			statement, values = w.Read(l.putRow), l.columns
		case sequenceRecord:
			w.Read(`DELETE FROM sqlite_sequence WHERE name = ?`).Text(table).Run()
			statement, values = w.Read(`INSERT INTO sqlite_sequence VALUES (?, ?)`).Text(table), 1
		default:
			w.Fail(errMalformed)
			return
		}
		records = statement.bindEncoded(records[1:], values)
		statement.Run()
	}
}

// refreshIndexes drops what full-text indexes have cached, if Apply has written their tables behind their backs.
func (w *Writer) refreshIndexes() {
	if w.shadowsWritten {
		w.shadowsWritten = false
		w.closeGuests()
		w.Script(`PRAGMA writable_schema = RESET`)
	}
}

func appendInteger(out []byte, n int64) []byte {
	return binary.AppendVarint(append(out, byte(Integer)), n)
}

// appendValue encodes an sqlite3_value.
func appendValue(out []byte, tls *libc.TLS, value uintptr) []byte {
	switch kind := Kind(lib.Xsqlite3_value_type(tls, value)); kind {
	case Integer:
		return appendInteger(out, lib.Xsqlite3_value_int64(tls, value))
	case Real:
		return binary.LittleEndian.AppendUint64(append(out, byte(kind)), math.Float64bits(lib.Xsqlite3_value_double(tls, value)))
	case Null:
		return append(out, byte(kind))
	default:
		data := libc.GoBytes(lib.Xsqlite3_value_blob(tls, value), int(lib.Xsqlite3_value_bytes(tls, value)))
		return append(binary.AppendUvarint(append(out, byte(kind)), uint64(len(data))), data...)
	}
}

// appendAll encodes the row's columns.
func (r *Row) appendAll(out []byte) []byte {
	tls, handle := r.statement.conn.tls, r.statement.handle
	for i := range lib.Xsqlite3_data_count(tls, handle) {
		out = appendValue(out, tls, lib.Xsqlite3_column_value(tls, handle, i))
	}
	return out
}

// bindEncoded binds so many values from data, and returns the rest of that.
func (s *Statement) bindEncoded(data []byte, values int) []byte {
	for range values {
		size := -1
		if len(data) > 0 {
			size = s.bindValue(Kind(data[0]), data[1:])
		}
		if size < 0 {
			s.conn.Fail(errMalformed)
			return nil
		}
		data = data[1+size:]
	}
	return data
}

// bindValue returns how much of data the value takes, or -1 if that holds none.
func (s *Statement) bindValue(kind Kind, data []byte) int {
	const floatBytes = 8
	number, size := binary.Uvarint(data)
	switch {
	case kind == Null:
		s.Null()
		return 0
	case kind == Real && len(data) >= floatBytes:
		s.Float(math.Float64frombits(binary.LittleEndian.Uint64(data)))
		return floatBytes
	case size <= 0:
		return -1
	case kind == Integer:
		integer, _ := binary.Varint(data)
		s.Int(integer)
		return size
	case number > uint64(len(data)-size):
		return -1
	case kind == Text:
		s.TextBytes(data[size:][:number])
	case kind == Blob:
		s.Blob(data[size:][:number])
	default:
		return -1
	}
	return size + int(number)
}
