package sqlitewriter

import (
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// SQLite has no limit on the temporary files into which it spills sorts and
// subqueries, so those of guarded SQL are measured as they are written.

const spillFactor = 16

func (g *Guard) maxSpillBytes() int64 { return spillFactor * int64(g.MaxBytes) }

// spill is an open temporary file of guarded SQL.
type spill struct {
	guard *Guard
	bytes int64
	// methods are those that SQLite gave the file.
	methods *lib.Tsqlite3_io_methods
}

var (
	// spills holds each spill by the address of its file.
	spills sync.Map
	// spillMethods are the same for all spills.
	spillMethods struct {
		once  sync.Once
		table uintptr
	}
)

func openFile(tls *libc.TLS, vfs, name, address uintptr, flags int32, outFlags uintptr) int32 {
	code := system.open(tls, vfs, name, address, flags, outFlags)
	// A statement's journal is never larger than the file, and outlives the statement.
	if code != lib.SQLITE_OK || name != 0 || flags&lib.SQLITE_OPEN_SUBJOURNAL != 0 {
		return code
	}
	if guard := guardOn(tls); guard != nil {
		file := cmem.At[lib.Tsqlite3_file](address)
		s := &spill{guard: guard, methods: cmem.At[lib.Tsqlite3_io_methods](file.FpMethods)}
		spillMethods.once.Do(func() {
			methods := *s.methods
			// With a later version SQLite would grow the file by other means than writes.
			methods.FiVersion, methods.FxWrite, methods.FxClose = 1, cmem.Pointer(writeSpill), cmem.Pointer(closeSpill)
			spillMethods.table = cmem.New(tls, methods)
		})
		spills.Store(address, s)
		file.FpMethods = spillMethods.table
	}
	return code
}

func writeSpill(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	value, _ := spills.Load(file)
	s := value.(*spill)
	growth := max(offset+int64(size)-s.bytes, 0)
	if s.guard.spilled+growth > s.guard.maxSpillBytes() {
		s.guard.overflowed = true
		return lib.SQLITE_FULL
	}
	s.bytes += growth
	s.guard.spilled += growth
	return cmem.Function[func(*libc.TLS, uintptr, uintptr, int32, int64) int32](s.methods.FxWrite)(tls, file, data, size, offset)
}

func closeSpill(tls *libc.TLS, file uintptr) int32 {
	value, _ := spills.LoadAndDelete(file)
	s := value.(*spill)
	s.guard.spilled -= s.bytes
	return cmem.Function[func(*libc.TLS, uintptr) int32](s.methods.FxClose)(tls, file)
}
