package sqlitewriter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/libc"

	lib "modernc.org/sqlite/lib"
)

// Writer is the one connection that writes a file.
type Writer struct {
	*conn
	// written counts the pages since the log last grew.
	written   int
	walPages  int
	pageBytes int64
	cramped   bool
}

// A sync of blocks that the file already has is several times faster than one
// that grows it, so the log starts small and is soon reused. A file that stays
// busy gets a longer log, to checkpoint less often.
const (
	firstWALPages  = 32
	maxWALPages    = 1024
	pagesPerGrowth = 512
)

// lockMillis is how long a writer waits for another program to let go of its file.
const lockMillis = 1000

const settings = `
	PRAGMA synchronous = FULL;
	PRAGMA fullfsync = ON;
	PRAGMA journal_mode = WAL;
	PRAGMA journal_size_limit = 16777216;`

// Open opens or creates the file at path, and migrates it to format. All that
// it then holds is on disk, also what a crashed writer had not synced.
func Open(path string, format *Format) (*Writer, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// SQLite syncs the folder before its first commit to a log. One that is left over is not this file's.
		_ = os.Remove(path + "-wal")
		if err := format.create(path); err != nil {
			return nil, fmt.Errorf("create %s: %w", filepath.Base(path), err)
		}
	}
	w, err := open(path, format, connect(path, lib.SQLITE_OPEN_READWRITE))
	if full(err) {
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
	log, err := os.Stat(path + "-wal")
	recovering := err == nil && log.Size() > 0

	w := &Writer{conn: c}
	w.waitForLocks(lockMillis)
	// A file that is not ours to write stays as it is.
	version, steps := w.version(format)
	w.Script(settings)
	w.limitWAL(firstWALPages)
	if recovering && w.err == nil {
		w.recover(path)
	}
	w.migrate(format, version, steps)
	w.shareSyncs()
	if err := w.err; err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) waitForLocks(millis int32) { lib.Xsqlite3_busy_timeout(w.tls, w.db, millis) }

// recover makes a log that was left behind durable. It empties the log into the
// file, unless somebody is reading it or the file has no room to grow.
func (w *Writer) recover(path string) {
	w.waitForLocks(0)
	stays := w.Read(`PRAGMA wal_checkpoint(FULL)`).Scalar() != 0
	if w.waitForLocks(lockMillis); full(w.err) {
		stays, w.err = true, nil
	}
	if stays {
		w.Fail(errors.Join(Sync(path+"-wal"), Sync(filepath.Dir(path))))
	}
}

func full(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Full()
}

// Cramped reports whether the disk was full when the file was opened. No other process can read it until it closes.
func (w *Writer) Cramped() bool { return w.cramped }

func (w *Writer) limitWAL(pages int) {
	if w.err == nil {
		w.walPages = pages
		w.check(lib.Xsqlite3_wal_autocheckpoint(w.tls, w.db, int32(pages)))
	}
}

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

// Bytes is the size of the file with all that its log holds.
func (w *Writer) Bytes() int64 {
	if w.pageBytes == 0 {
		w.pageBytes = w.Read(`PRAGMA page_size`).Scalar()
	}
	return w.pageBytes * w.Read(`PRAGMA page_count`).Scalar()
}

// Writing reports whether a transaction is open.
func (w *Writer) Writing() bool { return w.writing }

// Commit makes all writes since the last Commit durable with one sync. After
// an error they may or may not be there when the file is next opened.
func (w *Writer) Commit() error {
	if w.writing {
		w.writing = false
		sound := w.err == nil
		if w.Read(`COMMIT`).Run(); sound && w.err != nil {
			w.keepLog()
		}
		w.growWAL()
	}
	return w.err
}

func (w *Writer) growWAL() {
	if w.err != nil || w.walPages >= maxWALPages {
		return
	}
	if w.written += w.status(lib.SQLITE_DBSTATUS_CACHE_WRITE); w.written >= pagesPerGrowth {
		w.written = 0
		w.limitWAL(2 * w.walPages)
	}
}

// keepLog leaves a failed commit for the next Open to settle. Close would delete
// the log without syncing the folder, and a power loss could then bring the
// commit back after the file had been read without it.
func (w *Writer) keepLog() {
	if failure, ok := errors.AsType[*Error](w.err); ok && failure.Code == lib.SQLITE_FULL {
		return // the commit was not written whole, and the log's room is needed
	}
	args := libc.NewVaList(int32(1), uintptr(0))
	defer libc.Xfree(w.tls, args)
	lib.Xsqlite3_db_config(w.tls, w.db, lib.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, args)
}

// Sync makes a closed file durable, or the creation, renaming and removal of files in a folder.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Settled syncs a file that was just closed, and fails unless it is whole without its log.
func Settled(path string) error {
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("%s could not take in its log; the disk may be full, or another program may have it open", path)
	}
	return Sync(path)
}

// Remove deletes a file that nobody has open, with its log.
func Remove(path string) error {
	// The log goes first, since a later file of that name must not meet it.
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return Sync(filepath.Dir(path))
}
