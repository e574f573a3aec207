// Package files makes the calls to the file system that durability rests on, other
// than SQLite's own. They all go through one System, so that a simulation can fail them.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
)

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes the content durable. After a failure, what was written since the last
	// Sync may still be read back, yet no later Sync stores it unless it is written again.
	Sync() error
}

// System is a file system. A new, removed or changed name is durable once its folder is synced.
type System interface {
	// Open takes the flags of os.OpenFile.
	Open(path string, flags int) (File, error)
	Rename(from, to string) error
	Remove(path string) error
	SyncFolder(path string) error
}

var replacement atomic.Pointer[System]

// Replace makes all later calls in the process go to s.
func Replace(s System) { replacement.Store(&s) }

func system() System {
	if s := replacement.Load(); s != nil {
		return *s
	}
	return OS{}
}

// Open opens a file that exists, to read and write it.
func Open(path string) (File, error) { return system().Open(path, os.O_RDWR) }

// Create opens a new file, in place of any that has the name.
func Create(path string) (File, error) {
	if err := Remove(path); err != nil {
		return nil, err
	}
	return system().Open(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
}

// Rename is os.Rename.
func Rename(from, to string) error { return system().Rename(from, to) }

// Remove succeeds also if there is no such file.
func Remove(path string) error {
	if err := system().Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SyncFolder makes the creation, renaming and removal of a folder's files durable.
func SyncFolder(path string) error { return system().SyncFolder(path) }

// Exists also reports true for a file that cannot be looked at.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Full reports whether err means that a write found no room.
func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// OS is the machine's file system.
type OS struct{}

type osFile struct{ *os.File }

// Open implements System.
func (OS) Open(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

// Rename implements System.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements System.
func (OS) Remove(path string) error { return os.Remove(path) }

// SyncFolder implements System.
func (OS) SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
