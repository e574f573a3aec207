package cluster

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

var errDiverged = errors.New("the file disagrees with the log")

// localFiles brings this node's copies of tenants up to date with their logs. Callers hold the lock of the tenant's ownership.
type localFiles struct {
	shard.Folder
	dataDir string
	logs    *logs
	objects *objects
	log     *slog.Logger
}

// catchUp opens the tenant's file and replays the log up to the record last. A file that is missing, damaged, too old or diverged is rebuilt.
func (f *localFiles) catchUp(tenant string, last *record) (*store.Store, error) {
	path := f.Path(tenant)
	if files.Exists(path) {
		db, err := store.Open(path)
		var reached uint64
		var blank bool
		if err == nil {
			blank = db.Place() == store.Place{} && db.Birth() == 0 && db.Position() == 0
			if reached, err = uint64(db.Place().Sequence), errDiverged; reached != 0 && reached >= last.Base {
				err = f.replay(tenant, db, last)
			}
			if err == nil {
				return db, nil
			}
			db.Abandon()
		}
		if app.CodeOf(err) != "" || sqlitewriter.Full(err) {
			return nil, err
		}
		// A file that is empty, or only older than the snapshot, holds nothing that the log lacks.
		if blank || reached != 0 && reached <= last.Base {
			err = sqlitewriter.Remove(path)
		} else {
			err = f.setAside(tenant, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.rebuild(tenant, last)
}

func (f *localFiles) rebuild(tenant string, last *record) (*store.Store, error) {
	path, open := f.Path(tenant), store.Create
	if last.Snapshot != "" {
		open = store.Open
		if err := f.download(last.Snapshot, path); err != nil {
			return nil, err
		}
	}
	db, err := open(path)
	if err == nil {
		if err = f.replay(tenant, db, last); err == nil {
			return db, nil
		}
		db.Abandon()
	}
	return nil, errors.Join(err, sqlitewriter.Remove(path))
}

// setAsideFolder keeps, for an operator, replaced files that may hold data which the log does not.
func (f *localFiles) setAsideFolder(tenant string) string {
	return filepath.Join(f.dataDir, "set-aside", tenant)
}

func (f *localFiles) setAside(tenant string, cause error) error {
	folder := filepath.Join(f.setAsideFolder(tenant), time.Now().UTC().Format("20060102-150405.000"))
	f.log.Warn("rebuilding a tenant's file from the log", "tenant", tenant, "cause", cause, "old_file", folder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	path := f.Path(tenant)
	_ = os.Rename(path+"-wal", filepath.Join(folder, filepath.Base(path)+"-wal"))
	if err := os.Rename(path, filepath.Join(folder, filepath.Base(path))); err != nil {
		return err
	}
	return sqlitewriter.Remove(path)
}

// replay applies the records that db lacks, up to last. A commit whose last part is missing was never acknowledged, and is skipped.
func (f *localFiles) replay(tenant string, db *store.Store, last *record) error {
	r := record{sequence: max(uint64(db.Place().Sequence), last.Base), Tag: db.Place().Tag}
	var commit []byte
	for r.sequence < last.sequence {
		next, err := f.logs.read(tenant, r.sequence+1)
		if err != nil {
			return err
		}
		if next.sequence == 0 {
			return unavailable("give the log", errors.New("a record is missing"))
		}
		if next.After != r.Tag {
			return errDiverged
		}
		if r = next; r.Part == 0 {
			commit = commit[:0]
		}
		if commit = append(commit, r.body...); r.More {
			continue
		}
		if err := applyCommit(db, commit, &r); err != nil {
			return err
		}
	}
	if r.Tag != last.Tag || db.Position() != last.Position {
		return errDiverged
	}
	return nil
}

func applyCommit(db *store.Store, commit []byte, r *record) (err error) {
	var batches []*store.Batch
	if len(commit) > 0 {
		batches, err = decodeBatches(r.Format, commit)
	}
	if errors.Is(err, store.ErrLaterRelease) {
		return app.Errorf(app.Unavailable, "record %d of the log: %v", r.sequence, err)
	} else if err != nil {
		return app.Errorf(app.Unavailable, "record %d of the log is damaged: %v", r.sequence, err)
	}
	return db.Replay(batches, r.place())
}

func (f *localFiles) download(name, path string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := f.objects.get(name, file); err != nil {
		return err
	}
	if err := sqlitewriter.Remove(path); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
