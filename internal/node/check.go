package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/actord/actord/internal/store"
	"github.com/actord/actord/sqlitewriter"
)

// Finding is a fault in one file.
type Finding struct {
	File  string `json:"file"`
	Fault string `json:"fault"`
}

// BackupFile lists what a backup of all tenants holds. Such a folder has tenants as a data folder has.
const BackupFile = "backup.json"

// Check reads all files of a data folder or a backup, also while a server has it open. It tells each before it reads one.
func Check(ctx context.Context, dir string, each func(done, total int)) (findings []Finding, err error) {
	folder := TenantsFolder(dir)
	names, err := folder.Names()
	if err != nil {
		return nil, fmt.Errorf("%s is no data folder: %w", dir, err)
	}
	var files []string
	if _, err := os.Stat(filepath.Join(dir, BackupFile)); err != nil {
		files = append(files, filepath.Join(dir, databaseFile))
	}
	for _, name := range names {
		files = append(files, folder.Path(name))
	}
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		each(i, len(files))
		findings = append(findings, CheckFile(files[i])...)
	}
	return findings, ctx.Err()
}

// CheckFile reads a tenant's file or a node's own, and returns its first fault.
func CheckFile(path string) []Finding {
	var fault error
	if filepath.Base(path) == databaseFile && isDataFolder(filepath.Dir(path)) {
		own := sqlitewriter.Inspect(path)
		defer own.Close()
		own.Check(format)
		fault = own.Err()
	} else {
		fault = store.Check(path)
	}
	if fault == nil {
		return nil
	}
	return []Finding{{path, fault.Error()}}
}
