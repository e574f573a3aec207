package sqlitewriter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/actord/actord/internal/storage/files"
)

// Create opens a new file, in place of any at path. It syncs nothing, so until the first
// Commit a loss of power may leave any bytes there, and the owner must know to create it again.
func Create(path string, format *Format) (*Writer, error) {
	if files.Exists(path) || files.Exists(path+logSuffix) {
		if err := Remove(path); err != nil {
			return nil, err
		}
	}
	if err := format.writeBlank(path, false); err != nil {
		return nil, fmt.Errorf("create %s: %w", filepath.Base(path), err)
	}
	w, err := Open(path, format)
	if err == nil {
		w.log.newFile = true
	}
	return w, err
}

// OpenOrCreate makes a file that is missing appear whole or not at all.
func OpenOrCreate(path string, format *Format) (*Writer, error) {
	if !files.Exists(path) {
		err := format.writeBlank(path+".new", true)
		if err == nil {
			err = Replace(path, path+".new")
		}
		if err != nil {
			return nil, fmt.Errorf("create %s: %w", filepath.Base(path), err)
		}
	}
	return Open(path, format)
}

// Settled fails unless a file that was just closed is whole without its log.
func Settled(path string) error {
	if log, err := os.Stat(path + logSuffix); err == nil && log.Size() > 0 {
		return fmt.Errorf("%s could not take in its log; the disk may be full, or another program may have it open", path)
	}
	return nil
}

// Remove durably deletes a file that nobody has open, with its log.
func Remove(path string) error {
	// A file without its log may look sound and not be, so the file goes first.
	for _, suffixes := range [][]string{{""}, {logSuffix, "-shm"}} {
		var err error
		for _, suffix := range suffixes {
			err = errors.Join(err, files.Remove(path+suffix))
		}
		if err == nil {
			err = files.SyncFolder(filepath.Dir(path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Replace durably moves a synced file to path. If it is cut short, there may be no file at path.
func Replace(path, with string) error {
	if err := Remove(path); err != nil {
		return err
	}
	if err := files.Rename(with, path); err != nil {
		return err
	}
	return files.SyncFolder(filepath.Dir(path))
}
