package shard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/sqlitewriter"
)

// FileSuffix ends the name of a tenant's file.
const FileSuffix = ".db"

// Keeper is where tenants' data lasts: a Folder, or a cluster's log. An error
// with the code Moved means that the tenant is another node's.
type Keeper interface {
	Path(tenant string) string
	Exists(tenant string) (bool, error)
	// Tombstone returns what is kept under a tenant's name, which is only that name if nothing is.
	Tombstone(tenant string) (Tombstone, error)
	// SetTombstone durably replaces a tenant's tombstone.
	SetTombstone(tombstone Tombstone) error
	// Open returns a tenant's file, up to date. It creates the tenant if need be.
	Open(tenant string) (*store.Store, error)
	// Record comes before the commit of each turn that has written, or has
	// answers to give, and may add to it. An error fails the turn.
	Record(tenant string, db *store.Store, batches []*store.Batch) error
	// Closed follows each Open that succeeded.
	Closed(tenant string)
	// Discard is told of a closed file that is damaged, and reports whether the next Open makes a sound one.
	Discard(tenant string, cause error) bool
	// Unpublish removes the copies of a tenant's events and commands that are kept for other programs. It precedes a delete.
	Unpublish(tenant string) error
	// Replace makes the file at path all of a tenant or, if path is empty, deletes the tenant. Its file is closed.
	Replace(tenant, path string) error
}

// Folder keeps tenants in their files alone.
type Folder string

// Path implements Keeper.
func (f Folder) Path(tenant string) string { return f.file(tenant, FileSuffix) }

func (f Folder) file(tenant, suffix string) string { return filepath.Join(string(f), tenant+suffix) }

// Exists implements Keeper. A file that cannot be looked at counts.
func (f Folder) Exists(tenant string) (bool, error) {
	_, err := os.Stat(f.Path(tenant))
	return !errors.Is(err, fs.ErrNotExist), nil
}

// Open implements Keeper.
func (f Folder) Open(tenant string) (*store.Store, error) { return store.Open(f.Path(tenant)) }

// Discard implements Keeper.
func (Folder) Discard(string, error) bool { return false }

// Unpublish implements Keeper.
func (Folder) Unpublish(string) error { return nil }

// Replace implements Keeper. The file at path must be synced, and on the same disk.
func (f Folder) Replace(tenant, path string) error {
	own := f.Path(tenant)
	if path == "" {
		return sqlitewriter.Remove(own)
	}
	// A log that a crash left goes into its file first, in case this is cut short.
	if _, err := os.Stat(own + "-wal"); err == nil {
		if db, err := store.Open(own); err == nil {
			db.Close()
		}
		_, _ = os.Remove(own+"-wal"), os.Remove(own+"-shm")
	}
	if err := os.Rename(path, own); err != nil {
		return err
	}
	return sqlitewriter.Sync(string(f))
}

// Record implements Keeper.
func (Folder) Record(string, *store.Store, []*store.Batch) error { return nil }

// Closed implements Keeper.
func (Folder) Closed(string) {}

// Names lists the tenants that have a file, in order.
func (f Folder) Names() ([]string, error) { return f.names(FileSuffix) }

func (f Folder) names(suffix string) ([]string, error) {
	folder, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	files, err := folder.Readdirnames(0)
	var names []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, suffix); ok && app.CheckTenant(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}
