package node

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/actord/actord/app"
)

// minFreeBytes is about what one tenant needs to wake and commit.
const minFreeBytes = 256 << 10

// CheckDisk fails if the data folder has no room for writes.
func (n *Node) CheckDisk() error {
	var disk unix.Statfs_t
	if err := unix.Statfs(string(n.folder()), &disk); err != nil {
		return app.Errorf(app.Unavailable, "the data folder cannot be read: %v", err)
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree // which counts the blocks that are reserved for root
	}
	// A file system without a limit reports a total of 0.
	if disk.Blocks > 0 && free*uint64(disk.Bsize) < minFreeBytes || disk.Files > 0 && disk.Ffree == 0 {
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
		if above := filepath.Dir(dir); isDataFolder(above) && (dir == string(TenantsFolder(above)) || dir == scratchFolder(above)) {
			return true
		}
	}
	return false
}

func scratchFolder(dir string) string { return filepath.Join(dir, "scratch") }
