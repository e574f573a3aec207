package node

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/files"
)

// minFreeBytes is about what one tenant needs to wake and commit.
const minFreeBytes = 256 << 10

// CheckDisk fails if the data folder has no room for writes.
func (n *Node) CheckDisk() error {
	_, free, err := files.Space(string(n.folder()))
	if err != nil {
		return app.Errorf(app.Unavailable, "the data folder cannot be read: %v", err)
	}
	if free < minFreeBytes || n.local != nil && n.local.Log.CheckRoom() != nil {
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
