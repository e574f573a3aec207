package apptest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"
)

// imageTime bounds, in real time, the wait for an instant at which no file changes.
const imageTime = time.Minute

// reserveFile only holds room on the disk. It is large, and the server makes it anew.
const reserveFile = "journal/reserve"

// image is the content of a data folder's files at one instant, by their paths in it.
type image map[string][]byte

// takeImage reads a folder that a server is using. One reading can mix earlier files with
// later ones, which no kill would leave. Two that agree show the instant between them.
func takeImage(folder fs.FS) (image, error) {
	var last image
	for began := time.Now(); time.Since(began) < imageTime; {
		next, err := readFolder(folder)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			next = nil // the server removed a file meanwhile
		case err != nil:
			return nil, err
		case last != nil && maps.EqualFunc(last, next, bytes.Equal):
			return next, nil
		}
		last = next
	}
	return nil, fmt.Errorf("the app wrote for %v without a pause, so its files could not be copied for the crash", imageTime)
}

func readFolder(folder fs.FS) (image, error) {
	files := image{}
	return files, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != reserveFile {
			files[path], err = fs.ReadFile(folder, path)
		}
		return err
	})
}

func (i image) write(dir string) error {
	for path, content := range i {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
