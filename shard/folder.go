package shard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actord/actord/app"
)

// FileSuffix ends the name of a tenant's file.
const FileSuffix = ".db"

// Folder holds tenants' files and tombstones.
type Folder string

// Path is where a tenant's file is.
func (f Folder) Path(tenant string) string { return f.file(tenant, FileSuffix) }

func (f Folder) file(tenant, suffix string) string { return filepath.Join(string(f), tenant+suffix) }

// Names lists the tenants that have a file, in order.
func (f Folder) Names() ([]string, error) { return f.names(FileSuffix) }

func (f Folder) list() ([]string, error) {
	folder, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

func (f Folder) names(suffix string) ([]string, error) {
	files, err := f.list()
	var names []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, suffix); ok && app.CheckTenant(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}
