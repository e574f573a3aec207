package node

import (
	"os"
	"path/filepath"
	"strings"
)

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
