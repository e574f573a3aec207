package node

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// minFreeBytes is about what one tenant needs to wake and commit.
const minFreeBytes = 256 << 10

// Folder is the data folder while this process has it: its lock, the node's database and the journal.
type Folder struct {
	dir     string
	lock    *flock.Flock
	db      *sqlitewriter.Shared
	journal shard.Journal
	// local is nil in a cluster.
	local *shard.LocalJournal
}

func (f *Folder) tenants() shard.Folder { return TenantsFolder(f.dir) }

// Scratch makes a folder on the data's disk, for the caller to remove. The next Open does so too.
func (f *Folder) Scratch() (string, error) { return os.MkdirTemp(scratchFolder(f.dir), "") }

// acquire creates the folder if need be, locks it, and empties its scratch space.
func (f *Folder) acquire() error {
	if err := errors.Join(os.MkdirAll(string(f.tenants()), 0o700), os.MkdirAll(journalFolder(f.dir), 0o700), os.MkdirAll(stagingDir(f.dir), 0o700)); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	if err := errors.Join(files.SyncFolder(f.dir), files.SyncFolder(filepath.Join(f.dir, ".."))); err != nil {
		return fmt.Errorf("sync the data folder: %w", err)
	}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another actord is using it; stop that one, or pass another --data")
	}
	if err != nil {
		return fmt.Errorf("lock the data folder %s: %w", f.dir, err)
	}
	if err := os.RemoveAll(scratchFolder(f.dir)); err != nil {
		return err
	}
	return os.Mkdir(scratchFolder(f.dir), 0o700)
}

// checkDatabaseIsThere refuses tenants without the node's database. A new one would
// take any file for the right one, and miss none.
func (f *Folder) checkDatabaseIsThere() error {
	if files.Exists(f.db.Path) {
		return nil
	}
	names, err := f.tenants().Names()
	if err != nil || len(names) == 0 {
		return err
	}
	return fmt.Errorf("%s has tenants but no %s, which holds the app and says how far each tenant had come; "+
		"restore a backup into a new data folder, or pass --accept-journal-loss once to go on with what is left", f.dir, databaseFile)
}

func (f *Folder) release(log *slog.Logger) {
	if f.local != nil {
		if err := f.local.Close(); err != nil {
			log.Error("the journal stays for the next start", "error", err)
		}
	}
	f.db.Close()
	_ = f.lock.Close()
}

// CheckDisk fails if the data folder has no room for writes.
func (f *Folder) CheckDisk() error {
	_, free, err := files.Space(string(f.tenants()))
	if err != nil {
		return app.Errorf(app.Unavailable, "the data folder cannot be read: %v", err)
	}
	if free < minFreeBytes || f.local != nil && f.local.Log.CheckRoom() != nil {
		return app.Errorf(app.StorageFull, "the data disk is full, so writes fail; reads, backups and deletes still work")
	}
	return nil
}

func isDataFolder(dir string) bool {
	_, errDatabase := os.Stat(filepath.Join(dir, databaseFile))
	_, errTenants := os.Stat(string(TenantsFolder(dir)))
	return errDatabase == nil && errTenants == nil
}

// Uses reports whether a file at path would be one that a server reads, writes or removes, running or not.
func Uses(path string) bool {
	// Clean and Abs would take a ".." after a link for the folder that holds the link.
	dir, name := filepath.Split(path)
	if working, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) {
		dir = working + string(filepath.Separator) + dir
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	if isDataFolder(dir) {
		_, err := os.Lstat(path)
		return err == nil || strings.HasPrefix(name, databaseFile)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if above := filepath.Dir(dir); isDataFolder(above) && slices.Contains(ownFolders(above), dir) {
			return true
		}
	}
	return false
}

// ownFolders lists those in a data folder whose files a server may replace or remove.
func ownFolders(dir string) []string {
	return []string{string(TenantsFolder(dir)), scratchFolder(dir), journalFolder(dir), stagingDir(dir)}
}

func scratchFolder(dir string) string { return filepath.Join(dir, "scratch") }
