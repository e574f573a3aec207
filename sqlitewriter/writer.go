package sqlitewriter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
	"github.com/actord/actord/internal/storage/files"
)

// Writer is the one connection that writes a file.
type Writer struct {
	*conn
	log       logState
	pageBytes int64
	cramped   bool
	schema    schemaCache
	// shadowsWritten says that full-text indexes may have cached what is no longer so.
	shadowsWritten bool
}

// lockMillis is how long a writer waits for another program to let go of its file.
const lockMillis = 1000

// NORMAL syncs only around checkpoints, which keeps the file sound through a loss of
// power. SQLite would hide the errors of its own checkpoints, so the Writer makes them.
const settings = `
	PRAGMA synchronous = NORMAL;
	PRAGMA fullfsync = ON;
	PRAGMA journal_mode = WAL;
	PRAGMA wal_autocheckpoint = 0;
	PRAGMA journal_size_limit = 16777216;`

// Open opens the file at path, and migrates it to format. What a crashed writer had committed is there, but is not durable before Sync.
func Open(path string, format *Format) (*Writer, error) {
	w, err := open(path, format, connect(path, lib.SQLITE_OPEN_READWRITE))
	if Full(err) {
		// This VFS keeps the log's index in memory, for which it locks other processes out.
		if w, err = open(path, format, connect(uri(path, "vfs=unix-excl"), lib.SQLITE_OPEN_READWRITE|lib.SQLITE_OPEN_URI)); err == nil {
			w.cramped = true
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", filepath.Base(path), err)
	}
	return w, nil
}

func open(path string, format *Format, c *conn) (*Writer, error) {
	w := &Writer{conn: c}
	if log, err := os.Stat(path + logSuffix); err == nil && log.Size() > 0 {
		w.log = logState{pages: int(log.Size()/defaultPageBytes) + 1, inherited: true, unsynced: true}
	}
	w.waitForLocks(lockMillis)
	// Without this, SQLite prepares a statement with LIMIT ? anew each time that it runs.
	w.enable(lib.SQLITE_DBCONFIG_ENABLE_QPSG)
	// A file that is not ours to write stays as it is.
	version, steps := w.version(format)
	if version == 0 {
		w.Fail(errEmpty)
	}
	w.Script(settings)
	w.migrate(format, version, steps)
	if err := w.err; err != nil {
		w.Abandon()
		return nil, err
	}
	return w, nil
}

func (w *Writer) waitForLocks(millis int32) { lib.Xsqlite3_busy_timeout(w.tls, w.db, millis) }

// Cramped reports whether the disk was full when the file was opened. No other process can read it until it closes.
func (w *Writer) Cramped() bool { return w.cramped }

// Write is Read for a statement that changes the file. It joins the open
// transaction, or begins one.
func (w *Writer) Write(sql string) *Statement {
	w.Begin()
	return w.Read(sql)
}

// Begin opens a transaction unless one is open.
func (w *Writer) Begin() {
	if !w.writing {
		w.writing = true
		w.Read(`BEGIN IMMEDIATE`).Run()
	}
}

// Look runs the reads of f in one transaction, which spares each its own locks. None may be open.
func (w *Writer) Look(f func()) {
	w.Read(`BEGIN`).Run()
	f()
	w.Read(`COMMIT`).Run()
}

// Bytes is the size of the file with all that its log holds.
func (w *Writer) Bytes() int64 {
	if w.pageBytes == 0 {
		w.pageBytes = w.Read(`PRAGMA page_size`).Scalar()
	}
	return w.pageBytes * w.Read(`PRAGMA page_count`).Scalar()
}

// Pages is the size of the file as the last statement saw it. Unlike a statement, it can be asked while one runs.
func (w *Writer) Pages() int64 {
	main := cmem.At[lib.TDb](cmem.At[lib.Tsqlite3](w.db).FaDb)
	return int64(cmem.At[lib.TBtShared](cmem.At[lib.TBtree](main.FpBt).FpBt).FnPage)
}

// FreePages counts those that hold nothing.
func (w *Writer) FreePages() int64 { return w.Read(`PRAGMA freelist_count`).Scalar() }

// Shrink cuts up to so many free pages off the file, and reports whether it could cut more.
// A file of the first format was made without that ability, and only reuses them.
func (w *Writer) Shrink(pages int) (more bool) {
	before := w.FreePages()
	w.Begin()
	w.Script(fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages))
	after := w.FreePages()
	return 0 < after && after < before
}

// Writing reports whether a transaction is open.
func (w *Writer) Writing() bool { return w.writing }

// Commit shows all writes since the last Commit to readers, and to the next process.
// A loss of power may still undo them all. After an error they may be there or not.
func (w *Writer) Commit() error {
	if w.writing {
		w.writing = false
		w.syncNewFile()
		w.log.unsynced = true
		w.Read(`COMMIT`).Run()
		if w.countLog(); w.log.pages >= w.log.checkedAt+maxLogPages {
			w.EmptyLog()
		}
	}
	return w.err
}

// Sync is Commit, and returns when all commits are durable.
func (w *Writer) Sync() error {
	if w.Commit() == nil && w.log.pages >= shortLogPages {
		w.EmptyLog()
	}
	w.syncLog()
	return w.err
}

// checkpoint is Sync, and leaves the file whole without its log, unless another program reads it or the disk is full.
func (w *Writer) checkpoint() error {
	if w.Commit() == nil && w.log.pages > 0 {
		w.EmptyLog()
	}
	w.syncLog()
	return w.err
}

// Close returns when all commits are durable and, if that is possible, the file is whole without its log.
func (w *Writer) Close() error {
	defer w.Abandon()
	return w.checkpoint()
}

// Abandon closes the file, and drops whatever is not committed.
func (w *Writer) Abandon() {
	// SQLite's own checkpoint would trust a log that may not be on the disk.
	if w.countLog(); w.log.pages > 0 {
		w.enable(lib.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
	}
	w.conn.Close()
}

// Full reports whether err means that the disk had no room.
func Full(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (failure.Code&0xff == lib.SQLITE_FULL || failure.Code == lib.SQLITE_IOERR_SHMSIZE) || files.Full(err)
}
