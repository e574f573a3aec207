package disk

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/files"
)

// goSystem is to Go's calls what the shim of the VFS is to SQLite's. It implements files.System.
type goSystem struct{ files.OS }

// admitCall is admit with Go's errors.
func (d *Disk) admitCall(call Calls, path string) error {
	switch d.admit(call, lib.SQLITE_IOERR, lib.SQLITE_FULL) {
	case lib.SQLITE_OK:
		return nil
	case lib.SQLITE_FULL:
		return &fs.PathError{Op: "write", Path: path, Err: syscall.ENOSPC}
	}
	return &fs.PathError{Op: "use", Path: path, Err: syscall.EIO}
}

// onDisk runs f with the path's disk locked, if the call is admitted. For a path outside all mounts it runs outside.
func onDisk(call Calls, path string, outside func() error, f func(d *Disk, path string) error) error {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	d := diskOf(path)
	if d == nil {
		return outside()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.admitCall(call, path); err != nil {
		return err
	}
	return f(d, path)
}

func (s goSystem) Open(path string, flags int) (opened files.File, err error) {
	open := func() (err error) {
		opened, err = s.OS.Open(path, flags)
		return err
	}
	err = onDisk(Names, path, open, func(d *Disk, path string) error {
		n := d.find(path)
		if err := open(); err != nil {
			return err
		}
		if n.cached == nil || flags&os.O_EXCL != 0 {
			n.cached = &file{}
		}
		d.open++
		opened = &goFile{opened, d, n.cached, path}
		return nil
	})
	return opened, err
}

func (s goSystem) Rename(from, to string) error {
	rename := func() error { return s.OS.Rename(from, to) }
	return onDisk(Names, to, rename, func(d *Disk, to string) error {
		dir, err := filepath.EvalSymlinks(filepath.Dir(from))
		source, target := d.find(filepath.Join(dir, filepath.Base(from))), d.find(to)
		if err == nil {
			err = rename()
		}
		if err == nil {
			source.cached, target.cached, target.renamedFrom = nil, source.cached, source
		}
		return err
	})
}

func (s goSystem) Remove(path string) error {
	remove := func() error { return s.OS.Remove(path) }
	return onDisk(Names, path, remove, func(d *Disk, path string) error {
		d.find(path).cached = nil
		return remove()
	})
}

func (s goSystem) SyncFolder(path string) error {
	return onDisk(Syncs, filepath.Join(path, "entry"), func() error { return s.OS.SyncFolder(path) }, func(d *Disk, entry string) error {
		d.syncFolder(filepath.Dir(entry))
		return nil
	})
}

type goFile struct {
	files.File
	disk    *Disk
	content *file
	path    string
}

func (f *goFile) WriteAt(data []byte, offset int64) (int, error) {
	d := f.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	halted := d.halted
	failure := d.admitCall(f.content.writeCall(int(offset), len(data)), f.path)
	if failure != nil {
		// A write that fails may have come part of the way.
		if data = data[:d.random.IntN(len(data)+1)]; halted || len(data) == 0 {
			return 0, failure
		}
	}
	n, err := f.File.WriteAt(data, offset)
	if f.content.note(change{int(offset), bytes.Clone(data[:n])}); err != nil {
		return n, err
	}
	return n, failure
}

func (f *goFile) Sync() error {
	d := f.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.admitCall(Syncs, f.path)
	d.finishSync(f.content, err == nil)
	return err
}

func (f *goFile) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.disk.open--
	return f.File.Close()
}
