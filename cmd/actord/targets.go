package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/files"
)

var urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// checkLocal refuses a URL, which would be taken for a folder named after its scheme.
func checkLocal(path string) error {
	if urlScheme.MatchString(path) {
		return fmt.Errorf("%s is a URL, and backups are local files; give a path, and copy it with another tool", path)
	}
	return nil
}

// checkTarget refuses to write a backup where it would harm a server's files or, unless replace is set, any file.
func checkTarget(path string, replace bool) error {
	if err := checkLocal(path); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch _, errLog := os.Stat(path + "-wal"); {
	case node.Uses(path):
		return fmt.Errorf("%s is in the part of a data folder that the server uses; write the backup elsewhere", path)
	case exists && !info.Mode().IsRegular():
		return fmt.Errorf("%s exists, and is no plain file; give another name", path)
	case errLog == nil:
		return fmt.Errorf("%s-wal exists, so a program has that file open or did not close it; give another name", path)
	case exists && !replace:
		return fmt.Errorf("%s exists; give another name, or pass --replace to lose it", path)
	case strings.HasSuffix(path, "/"):
		return fmt.Errorf("%s names a folder; give a file", path)
	}
	return nil
}

// save makes a file that is either whole or as it was. write may read back what it wrote, by the file's name.
func save(path string, write func(*os.File) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file.File); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return files.SyncFolder(filepath.Dir(path))
}
