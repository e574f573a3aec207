package sqlitewriter

import (
	"os"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

const (
	logSuffix        = "-wal"
	defaultPageBytes = 4096
	// A commit empties a log of maxLogPages. A sync, which is half of that work, empties a shorter one.
	maxLogPages   = 1024
	shortLogPages = 64
	// maxLogBytes is what the setting journal_size_limit cuts a log back to when it is reused.
	maxLogBytes = 16 << 20
)

// logState is what a Writer knows of its file's write-ahead log.
type logState struct {
	// pages counts those in the log, and checkedAt those that it had when it could last not be emptied.
	pages, checkedAt int
	unsynced         bool
	// inherited says that the log was there at the opening, and is yet to be written anew.
	inherited bool
	// newFile says that the file itself has never been synced.
	newFile bool
}

// LogIsLong reports whether readers have kept the log of the file at path from being reused.
func LogIsLong(path string) bool {
	log, err := os.Stat(path + logSuffix)
	return err == nil && log.Size() > maxLogBytes
}

func (w *Writer) countLog() {
	if w.db != 0 {
		w.log.pages += w.status(lib.SQLITE_DBSTATUS_CACHE_WRITE)
	}
}

// EmptyLog moves the log into the file without waiting for anyone. It reports
// false if a reader, an open transaction or a full disk prevents that.
func (w *Writer) EmptyLog() bool {
	if w.rewriteLog(); w.writing || w.err != nil {
		return false
	}
	w.waitForLocks(0)
	defer w.waitForLocks(lockMillis)
	busy := w.Read(`PRAGMA wal_checkpoint(TRUNCATE)`).Scalar() != 0
	if Full(w.err) {
		busy, w.err = true, nil
	}
	if w.log.checkedAt = w.log.pages; busy || w.err != nil {
		return false
	}
	w.log = logState{newFile: w.log.newFile}
	return true
}

func (w *Writer) syncLog() {
	if w.rewriteLog(); w.log.unsynced && w.err == nil {
		w.systemFile(lib.SQLITE_FCNTL_JOURNAL_POINTER).sync()
		w.log.unsynced = w.err != nil
	}
}

// rewriteLog writes an inherited log onto itself. Its last writer may have met a failed
// sync, after which Linux still shows what was written but never stores it.
func (w *Writer) rewriteLog() {
	if w.log.inherited && w.err == nil {
		w.systemFile(lib.SQLITE_FCNTL_JOURNAL_POINTER).rewrite()
		w.log.inherited = false
	}
}

// syncNewFile comes before the first commit, so that no file shows a commit while its other pages may be lost.
func (w *Writer) syncNewFile() {
	if w.log.newFile && w.err == nil {
		w.systemFile(lib.SQLITE_FCNTL_FILE_POINTER).sync()
		w.log.newFile = false
	}
}

// systemFile is a file as SQLite has it open. To open and close it anew would drop the process's locks on it.
type systemFile struct {
	*conn
	handle  uintptr
	methods lib.Tsqlite3_io_methods
}

func (c *conn) systemFile(which int32) systemFile {
	f := systemFile{conn: c}
	f.handle = c.made("main", func(name, out uintptr) int32 { return lib.Xsqlite3_file_control(c.tls, c.db, name, which, out) })
	if f.handle == 0 || cmem.At[lib.Tsqlite3_file](f.handle).FpMethods == 0 {
		c.Fail(&Error{Code: lib.SQLITE_MISUSE, Message: "the file is not open"})
	} else {
		f.methods = *cmem.At[lib.Tsqlite3_io_methods](cmem.At[lib.Tsqlite3_file](f.handle).FpMethods)
	}
	return f
}

func (f systemFile) check(code int32) {
	if code != lib.SQLITE_OK {
		f.Fail(&Error{Code: int(code), Message: libc.GoString(lib.Xsqlite3_errstr(f.tls, code))})
	}
}

func (f systemFile) sync() {
	if f.err == nil {
		f.check(cmem.Function[func(*libc.TLS, uintptr, int32) int32](f.methods.FxSync)(f.tls, f.handle, lib.SQLITE_SYNC_FULL|lib.SQLITE_SYNC_DATAONLY))
	}
}

func (f systemFile) rewrite() {
	// SQLite's file layer takes less than 128 KiB at once.
	const partBytes = 64 << 10
	type transfer = func(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32
	buffer := f.alloc(partBytes)
	defer libc.Xfree(f.tls, buffer)
	if f.err != nil {
		return
	}
	f.check(cmem.Function[func(*libc.TLS, uintptr, uintptr) int32](f.methods.FxFileSize)(f.tls, f.handle, buffer))
	for at, size := int64(0), *cmem.At[int64](buffer); at < size && f.err == nil; at += partBytes {
		part := int32(min(size-at, partBytes))
		if f.check(cmem.Function[transfer](f.methods.FxRead)(f.tls, f.handle, buffer, part, at)); f.err == nil {
			f.check(cmem.Function[transfer](f.methods.FxWrite)(f.tls, f.handle, buffer, part, at))
		}
	}
}
