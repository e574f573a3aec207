package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/actord/actord/internal/storage/journal"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// Finding is a fault in one file.
type Finding struct {
	File  string `json:"file"`
	Fault string `json:"fault"`
}

// BackupFile lists what a backup of all tenants holds. The backup's folder keeps tenants' files where a data folder does.
const BackupFile = "backup.json"

// Check reads all files of a data folder or a backup, even while a server has it open. It calls each before every file, to show progress.
func Check(ctx context.Context, dir string, each func(done, total int)) (findings []Finding, err error) {
	folder := TenantsFolder(dir)
	names, err := folder.Names()
	if err != nil {
		return nil, fmt.Errorf("%s is no data folder: %w", dir, err)
	}
	var paths []string
	var pending map[string]bool
	if _, err := os.Stat(filepath.Join(dir, BackupFile)); err != nil {
		paths = append(paths, filepath.Join(dir, databaseFile))
		findings, pending = checkJournal(dir)
		if _, err := folder.Tombstones(); err != nil {
			findings = append(findings, Finding{string(folder), err.Error()})
		}
	}
	for _, name := range names {
		if path := folder.Path(name); !pending[path] {
			paths = append(paths, path)
		}
	}
	for i := 0; i < len(paths) && ctx.Err() == nil; i++ {
		each(i, len(paths))
		findings = append(findings, CheckFile(paths[i])...)
	}
	return findings, ctx.Err()
}

// checkJournal compares the files with what was acknowledged. It also returns the paths that need no
// further look. A running server may move on meanwhile, so a fault counts only if it stays.
func checkJournal(dir string) (findings []Finding, done map[string]bool) {
	const tries = 3
	for range tries {
		if findings, done = compareWithJournal(dir); len(findings) == 0 {
			break
		}
	}
	return findings, done
}

func compareWithJournal(dir string) (findings []Finding, done map[string]bool) {
	db := sqlitewriter.Inspect(filepath.Join(dir, databaseFile))
	defer db.Close()
	// A folder of format 1 has no journal, and the check of the database tells of other errors.
	if db.Freeze(); db.Read(`SELECT count(*) FROM sqlite_schema WHERE name = 'journal'`).Scalar() == 0 {
		return nil, nil
	}
	log, err := journal.Inspect(journal.Config{Dir: journalFolder(dir), Register: frozenRegister{db: db}})
	if err != nil {
		findings = append(findings, Finding{journalFolder(dir), err.Error()})
	}
	if err != nil && !errors.Is(err, journal.ErrLoss) {
		return findings, nil
	}
	local, done := shard.LocalJournal{Folder: TenantsFolder(dir), Log: log}, map[string]bool{}
	names, err := log.Names()
	if err != nil {
		return append(findings, Finding{journalFolder(dir), err.Error()}), nil
	}
	for _, name := range names {
		path := local.Path(name)
		replaced, err := local.Check(name)
		if done[path] = replaced || err != nil; err != nil {
			findings = append(findings, Finding{path, err.Error()})
		}
	}
	return findings, done
}

// CheckFile reads a tenant's file or a node's own, and returns its first fault.
func CheckFile(path string) []Finding {
	var fault error
	if filepath.Base(path) == databaseFile && isDataFolder(filepath.Dir(path)) {
		own := sqlitewriter.Inspect(path)
		defer own.Close()
		own.Check(format)
		for row := range own.Read(`SELECT hash, wasm FROM code`).Rows() {
			hash := row.Text()
			own.Fail(checkCode(hash, row.View()))
		}
		fault = own.Err()
	} else {
		fault = store.Check(path)
	}
	if fault == nil {
		return nil
	}
	return []Finding{{path, fault.Error()}}
}
