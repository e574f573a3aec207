package node

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/files"
)

// Staging keeps the files of restores, where every node can read them. Those under one id are an upload.
type Staging interface {
	// Put stores a file durably, and whole or not at all.
	Put(id, name string, content io.Reader) error
	Get(id, name string, into io.Writer) error
	// Size fails with the code NotFound if there is no such file.
	Size(id, name string) (int64, error)
	// Remove succeeds also if there is no such file.
	Remove(id, name string) error

	// Renew lists an upload, under a new stamp.
	Renew(id string) error
	// Uploads returns the stamp of each.
	Uploads() (map[string]int64, error)
	// Drop removes all of an upload.
	Drop(id string) error
}

// stagingFolder is the Staging of a single node. Its files are named ID.NAME.
type stagingFolder string

// stampFile is empty. Its time is the stamp.
const stampFile = "stamp"

func stagingDir(dir string) string { return filepath.Join(dir, "restores") }

func (f stagingFolder) path(id, name string) string { return filepath.Join(string(f), id+"."+name) }

func (f stagingFolder) Put(id, name string, content io.Reader) (err error) {
	partial := f.path(id, name+"."+rand.Text())
	file, err := files.Create(partial)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(file, 0), content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = files.Rename(partial, f.path(id, name))
	}
	if err != nil {
		return errors.Join(err, files.Remove(partial))
	}
	return files.SyncFolder(string(f))
}

func (f stagingFolder) Get(id, name string, into io.Writer) error {
	file, err := os.Open(f.path(id, name))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(into, file)
	return err
}

func (f stagingFolder) Size(id, name string) (int64, error) {
	info, err := os.Stat(f.path(id, name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, app.AsError(err, app.NotFound)
	} else if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f stagingFolder) Remove(id, name string) error {
	if err := files.Remove(f.path(id, name)); err != nil {
		return err
	}
	return files.SyncFolder(string(f))
}

func (f stagingFolder) Renew(id string) error {
	if err := os.WriteFile(f.path(id, stampFile), nil, 0o600); err != nil {
		return err
	}
	return os.Chtimes(f.path(id, stampFile), time.Time{}, time.Now())
}

func (f stagingFolder) Uploads() (map[string]int64, error) {
	entries, err := os.ReadDir(string(f))
	stamps := map[string]int64{}
	for _, entry := range entries {
		id, name, _ := strings.Cut(entry.Name(), ".")
		if _, listed := stamps[id]; !listed {
			stamps[id] = 0
		}
		if name != stampFile {
			continue
		}
		if info, err := entry.Info(); err == nil {
			stamps[id] = info.ModTime().UnixNano()
		}
	}
	return stamps, err
}

func (f stagingFolder) Drop(id string) error {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), id+".") {
			err = errors.Join(err, files.Remove(filepath.Join(string(f), entry.Name())))
		}
	}
	return errors.Join(err, files.SyncFolder(string(f)))
}
