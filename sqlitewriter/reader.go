package sqlitewriter

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	lib "modernc.org/sqlite/lib"
)

// Reader is a connection that cannot write, and sees only what is committed.
// It does not block the Writer. Open one only while the Writer is open, which
// is what has made a recovered log durable.
type Reader struct {
	*conn
}

// OpenReader opens the file at path. An error sticks.
func OpenReader(path string) *Reader {
	r := &Reader{connect(path, lib.SQLITE_OPEN_READONLY)}
	r.Script(`PRAGMA busy_timeout = 1000`)
	return r
}

// Inspect is OpenReader for a file that need not have a Writer, and whose folder may be read-only.
func Inspect(path string) *Reader {
	if _, err := os.Stat(path + "-shm"); err == nil || unix.Access(filepath.Dir(path), unix.W_OK) == nil {
		return OpenReader(path)
	}
	// SQLite would fail to create the log or its index. Without an index, nobody is writing.
	if _, err := os.Stat(path + "-wal"); err != nil {
		return &Reader{connect(uri(path, "immutable=1"), lib.SQLITE_OPEN_READONLY|lib.SQLITE_OPEN_URI)}
	}
	r := &Reader{connect(uri(path, "vfs=unix-none"), lib.SQLITE_OPEN_READONLY|lib.SQLITE_OPEN_URI)}
	r.Script(`PRAGMA locking_mode = EXCLUSIVE`) // which keeps the index in memory
	return r
}

func uri(path, query string) string { return "file:" + url.PathEscape(path) + "?" + query }

// Snapshot runs f on the file as it is at f's first read.
func (r *Reader) Snapshot(f func()) {
	r.Read(`BEGIN`).Run()
	f()
	if r.err == nil && lib.Xsqlite3_get_autocommit(r.tls, r.db) == 0 {
		r.Read(`COMMIT`).Run()
	}
}

// Pin is a first read within Snapshot.
func (r *Reader) Pin() { r.Read(`SELECT 1 FROM sqlite_schema LIMIT 1`).Scalar() }

// OpenScratch returns an empty database in memory.
func OpenScratch() *Writer {
	return &Writer{conn: connect(":memory:", lib.SQLITE_OPEN_READWRITE|lib.SQLITE_OPEN_CREATE)}
}

// Freeze makes the reader see the file as it is now, until it closes.
func (r *Reader) Freeze() { r.Script(`BEGIN; SELECT count(*) FROM sqlite_schema`) }

func (r *Reader) checkPages(pragma string) {
	for row := range r.Read(pragma).Rows() {
		if verdict := row.Text(); verdict != "ok" {
			r.Fail(&Error{Code: lib.SQLITE_CORRUPT, Message: "the file is damaged: " + strings.Join(strings.Fields(verdict), " ")})
		}
	}
}
