package sqlitewriter

import (
	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

type (
	openCall = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	timeCall = func(tls *libc.TLS, vfs, out uintptr) int32
)

// system holds SQLite's own calls, whose place ours have taken.
var system struct {
	open openCall
	time timeCall
}

// patchSystemCalls puts openFile and currentTime into each VFS that opens files as the one named "unix" does.
func patchSystemCalls(tls *libc.TLS) {
	var unix lib.Tsqlite3_vfs
	for address := lib.Xsqlite3_vfs_find(tls, 0); address != 0; address = cmem.At[lib.Tsqlite3_vfs](address).FpNext {
		if vfs := cmem.At[lib.Tsqlite3_vfs](address); libc.GoString(vfs.FzName) == "unix" {
			unix = *vfs
		}
	}
	system.open, system.time = cmem.Function[openCall](unix.FxOpen), cmem.Function[timeCall](unix.FxCurrentTimeInt64)
	for address := lib.Xsqlite3_vfs_find(tls, 0); address != 0; address = cmem.At[lib.Tsqlite3_vfs](address).FpNext {
		if vfs := cmem.At[lib.Tsqlite3_vfs](address); vfs.FxOpen == unix.FxOpen {
			vfs.FxOpen, vfs.FxCurrentTimeInt64 = cmem.Pointer(openFile), cmem.Pointer(currentTime)
		}
	}
}

// unixEpoch is 1970 as SQLite counts time, in milliseconds of Julian days.
const unixEpoch = 210_866_760_000_000

func currentTime(tls *libc.TLS, vfs, out uintptr) int32 {
	guard := guardOn(tls)
	if guard == nil || guard.Now == 0 {
		return system.time(tls, vfs, out)
	}
	*cmem.At[int64](out) = unixEpoch + guard.Now/1000
	return lib.SQLITE_OK
}
