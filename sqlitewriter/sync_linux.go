package sqlitewriter

import (
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/cmem"
	"github.com/actord/actord/internal/filesync"
)

// logMethods are those that SQLite gives a write-ahead log, but for syncLog.
var logMethods struct {
	once       sync.Once
	table      uintptr
	systemSync func(tls *libc.TLS, file uintptr, flags int32) int32
}

// shareSyncs has the open log synced through filesync, unless the program has put another VFS in place.
func (w *Writer) shareSyncs() {
	if w.err != nil {
		return
	}
	ask := func(what int32) uintptr {
		return w.made("main", func(name, out uintptr) int32 { return lib.Xsqlite3_file_control(w.tls, w.db, name, what, out) })
	}
	vfs, log := ask(lib.SQLITE_FCNTL_VFS_POINTER), ask(lib.SQLITE_FCNTL_JOURNAL_POINTER)
	if w.err != nil || libc.GoString(cmem.At[lib.Tsqlite3_vfs](vfs).FzName) != "unix" {
		return
	}
	file := cmem.At[lib.Tsqlite3_file](log)
	if file.FpMethods == 0 {
		return
	}
	logMethods.once.Do(func() {
		methods := *cmem.At[lib.Tsqlite3_io_methods](file.FpMethods)
		logMethods.systemSync = cmem.Function[func(*libc.TLS, uintptr, int32) int32](methods.FxSync)
		methods.FxSync = cmem.Pointer(syncLog)
		logMethods.table = cmem.New(w.tls, methods)
	})
	file.FpMethods = logMethods.table
}

func syncLog(tls *libc.TLS, log uintptr, flags int32) int32 {
	file := cmem.At[lib.TunixFile](log)
	if file.FctrlFlags&lib.UNIXFILE_DIRSYNC != 0 {
		return logMethods.systemSync(tls, log, flags) // which also syncs a new log's folder
	}
	if filesync.Data(int(file.Fh)) != nil {
		return lib.SQLITE_IOERR_FSYNC
	}
	return lib.SQLITE_OK
}
