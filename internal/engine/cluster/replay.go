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

var errDisagrees = errors.New("the file disagrees with the log")

// localFiles brings this node's copies of tenants up to date with their logs. Callers hold the tenant's tenure.
type localFiles struct {
	shard.Folder
	dataDir string
	logs    *logs
	objects *objects
	log     *slog.Logger
}

// bringUp returns the tenant's file as it is after the record last, and rebuilds it if it must.
func (f *localFiles) bringUp(tenant string, last *record) (*store.Store, error) {
	path := f.Path(tenant)
	if files.Exists(path) {
		db, err := store.Open(path)
		var reached uint64
		var blank bool
		if err == nil {
			blank = db.Place() == store.Place{} && db.Birth() == 0 && db.Position() == 0
			if reached, err = uint64(db.Place().Sequence), errDisagrees; reached != 0 && reached >= last.Base {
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
		// A file that the log has merely passed holds nothing of its own.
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

// asideFolder keeps files that may hold what the log does not.
func (f *localFiles) asideFolder(tenant string) string {
	return filepath.Join(f.dataDir, "set-aside", tenant)
}

func (f *localFiles) setAside(tenant string, cause error) error {
	folder := filepath.Join(f.asideFolder(tenant), time.Now().UTC().Format("20060102-150405.000"))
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

// replay applies the records that db lacks, up to last. A turn whose parts stop short was never acknowledged.
func (f *localFiles) replay(tenant string, db *store.Store, last *record) error {
	r := record{sequence: max(uint64(db.Place().Sequence), last.Base), Tag: db.Place().Tag}
	var turn []byte
	for r.sequence < last.sequence {
		next, err := f.logs.read(tenant, r.sequence+1)
		if err != nil {
			return err
		}
		if next.sequence == 0 {
			return failed("give the log", errors.New("a record is missing"))
		}
		if next.After != r.Tag {
			return errDisagrees
		}
		if r = next; r.Part == 0 {
			turn = turn[:0]
		}
		if turn = append(turn, r.body...); r.More {
			continue
		}
		if err := applyTurn(db, turn, &r); err != nil {
			return err
		}
	}
	if r.Tag != last.Tag || db.Position() != last.Position {
		return errDisagrees
	}
	return nil
}

func applyTurn(db *store.Store, turn []byte, r *record) (err error) {
	var batches []*store.Batch
	if len(turn) > 0 {
		batches, err = decodeBatches(r.Format, turn)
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
