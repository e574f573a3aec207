package scaffold

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// swap puts files in place of the folder dir, or removes it if there are none.
// It calls prepare once they are written, and a failure leaves dir as it was.
//
// Both versions move by a rename, so dir never holds a mix. A crash between the
// two renames leaves no dir, which the next upgrade writes anew.
func swap(dir string, files tree, prepare func() error) error {
	parent := filepath.Dir(dir)
	// Go passes by a folder whose name starts with a dot.
	stage := filepath.Join(parent, ".actord-upgrade")
	fresh, stale := filepath.Join(stage, "new"), filepath.Join(stage, "old")
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(stage, 0o755)); err != nil {
		return err
	}
	defer syscall.Rmdir(parent) //nolint:errcheck // it goes only if it is left empty
	defer os.RemoveAll(stage)
	if err := files.write(fresh); err != nil {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	present := exists(dir)
	if present {
		if err := os.Rename(dir, stale); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		return nil
	}
	err := os.Rename(fresh, dir)
	if err != nil && present {
		return errors.Join(err, os.Rename(stale, dir))
	}
	return err
}
