package disk

import (
	"bytes"
	"path/filepath"
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
	"github.com/actord/actord/internal/storage/files"
)

var (
	// mounts finds a Disk by its folder, and handles an open file by SQLite's pointer to it.
	mounts, handles sync.Map
	// system is the VFS that was the default.
	system lib.Tsqlite3_vfs
)

// register puts a shim in front of the default VFS and of package files, for the rest of the
// process. Files outside all mounts pass through it untouched.
var register = sync.OnceFunc(func() {
	files.Replace(goSystem{})
	tls := libc.NewTLS()
	defer tls.Close()
	system = *cmem.At[lib.Tsqlite3_vfs](lib.Xsqlite3_vfs_find(tls, 0))
	shim := system
	shim.FzName, shim.FxOpen, shim.FxDelete = cmem.New(tls, [...]byte{'s', 'h', 'i', 'm', 0}), cmem.Pointer(open), cmem.Pointer(remove)
	lib.Xsqlite3_vfs_register(tls, cmem.New(tls, shim), 1)
	// A full disk has files opened through this one, which the shim hides by taking its name.
	shim.FzName = cmem.New(tls, [...]byte{'u', 'n', 'i', 'x', '-', 'e', 'x', 'c', 'l', 0})
	lib.Xsqlite3_vfs_register(tls, cmem.New(tls, shim), 0)
})

func diskOf(path string) *Disk {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if d, ok := mounts.Load(dir); ok {
			return d.(*Disk)
		}
	}
	return nil
}

// handle is one opening of a file.
type handle struct {
	*Disk
	file   *file
	system lib.Tsqlite3_io_methods
	// folder is to be synced with the file's first sync, as the system's VFS does for a log.
	folder string
}

// lock finds a handle, and locks its disk.
func lock(id uintptr) *handle {
	found, _ := handles.Load(id)
	h := found.(*handle)
	h.mu.Lock()
	return h
}

func open(tls *libc.TLS, vfs, cPath, id uintptr, flags int32, outFlags uintptr) int32 {
	systemOpen := cmem.Function[func(*libc.TLS, uintptr, uintptr, uintptr, int32, uintptr) int32](system.FxOpen)
	path := libc.GoString(cPath)
	d := diskOf(path)
	if d == nil {
		return systemOpen(tls, vfs, cPath, id, flags, outFlags)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	opened := cmem.At[lib.Tsqlite3_file](id)
	opened.FpMethods = 0 // or SQLite would close a file that failed to open
	if code := d.admit(Names, lib.SQLITE_CANTOPEN, 0); code != lib.SQLITE_OK {
		return code
	}
	n := d.find(path)
	if code := systemOpen(tls, vfs, cPath, id, flags, outFlags); code != lib.SQLITE_OK {
		return code
	}
	if n.cached == nil {
		n.cached = &file{}
	}
	h := &handle{Disk: d, file: n.cached, system: *cmem.At[lib.Tsqlite3_io_methods](opened.FpMethods)}
	if flags&lib.SQLITE_OPEN_CREATE != 0 && flags&(lib.SQLITE_OPEN_WAL|lib.SQLITE_OPEN_MAIN_JOURNAL) != 0 {
		h.folder = filepath.Dir(path)
	}
	shim := h.system
	shim.FxClose, shim.FxRead, shim.FxWrite = cmem.Pointer(closeFile), cmem.Pointer(read), cmem.Pointer(write)
	shim.FxTruncate, shim.FxSync = cmem.Pointer(truncate), cmem.Pointer(syncFile)
	if shim.FxShmMap != 0 {
		shim.FxShmMap = cmem.Pointer(mapIndex)
	}
	opened.FpMethods = cmem.New(tls, shim)
	handles.Store(id, h)
	d.open++
	return lib.SQLITE_OK
}

func remove(tls *libc.TLS, vfs, cPath uintptr, syncFolder int32) int32 {
	systemDelete := cmem.Function[func(*libc.TLS, uintptr, uintptr, int32) int32](system.FxDelete)
	path := libc.GoString(cPath)
	d := diskOf(path)
	if d == nil {
		return systemDelete(tls, vfs, cPath, syncFolder)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if code := d.admit(Names, lib.SQLITE_IOERR_DELETE, 0); code != lib.SQLITE_OK {
		return code
	}
	if d.find(path).cached = nil; syncFolder != 0 {
		d.syncFolder(filepath.Dir(path))
	}
	return systemDelete(tls, vfs, cPath, 0)
}

func closeFile(tls *libc.TLS, id uintptr) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	h.open--
	handles.Delete(id)
	defer libc.Xfree(tls, cmem.At[lib.Tsqlite3_file](id).FpMethods)
	return cmem.Function[func(*libc.TLS, uintptr) int32](h.system.FxClose)(tls, id)
}

type transfer = func(tls *libc.TLS, id, buffer uintptr, size int32, offset int64) int32

func read(tls *libc.TLS, id, buffer uintptr, size int32, offset int64) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	if code := h.admit(Reads, lib.SQLITE_IOERR_READ, 0); code != lib.SQLITE_OK {
		return code
	}
	return cmem.Function[transfer](h.system.FxRead)(tls, id, buffer, size, offset)
}

func write(tls *libc.TLS, id, buffer uintptr, size int32, offset int64) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	halted := h.halted
	code := h.admit(h.file.writeCall(int(offset), int(size)), lib.SQLITE_IOERR_WRITE, lib.SQLITE_FULL)
	if code != lib.SQLITE_OK {
		// A write that fails may have come part of the way.
		if size = h.random.Int32N(size); halted || size == 0 {
			return code
		}
	}
	if failed := cmem.Function[transfer](h.system.FxWrite)(tls, id, buffer, size, offset); failed != lib.SQLITE_OK {
		return failed
	}
	h.file.note(change{int(offset), bytes.Clone(libc.GoBytes(buffer, int(size)))})
	return code
}

func truncate(tls *libc.TLS, id uintptr, size int64) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	if code := h.admit(Writes, lib.SQLITE_IOERR_TRUNCATE, 0); code != lib.SQLITE_OK {
		return code
	}
	h.file.note(change{offset: int(size)})
	return cmem.Function[func(*libc.TLS, uintptr, int64) int32](h.system.FxTruncate)(tls, id, size)
}

// syncFile leaves the real file unsynced, since only the Disk's power can fail.
func syncFile(_ *libc.TLS, id uintptr, _ int32) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	code := h.admit(Syncs, lib.SQLITE_IOERR_FSYNC, 0)
	if h.finishSync(h.file, code == lib.SQLITE_OK); code == lib.SQLITE_OK && h.folder != "" {
		h.syncFolder(h.folder)
		h.folder = ""
	}
	return code
}

// mapIndex can fail too, but the index needs no record: its first user builds it anew.
func mapIndex(tls *libc.TLS, id uintptr, region, size, extend int32, out uintptr) int32 {
	h := lock(id)
	defer h.mu.Unlock()
	if extend != 0 {
		if code := h.admit(Writes|growth, lib.SQLITE_IOERR_SHMMAP, lib.SQLITE_IOERR_SHMSIZE); code != lib.SQLITE_OK {
			return code
		}
	}
	return cmem.Function[func(*libc.TLS, uintptr, int32, int32, int32, uintptr) int32](h.system.FxShmMap)(tls, id, region, size, extend, out)
}
