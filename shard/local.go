package shard

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/journal"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// LocalJournal keeps the commits of a folder's tenants on the same disk. It implements Journal.
//
// A file is created, replaced or removed only after the journal has a record of that.
// So whatever a crash leaves half done, the next Open of the tenant finishes.
type LocalJournal struct {
	Folder
	Log *journal.Journal
}

func placeOf(p store.Place) journal.Place { return journal.Place{History: p.Tag, Sequence: p.Sequence} }

func newHistory(kind journal.Kind, tenant string) journal.Record {
	return journal.Record{Tenant: tenant, Kind: kind, History: rand.Int64() | 1}
}

// Exists implements Journal. A tenant whose file is lost exists, and is unavailable.
func (l LocalJournal) Exists(tenant string) (bool, error) {
	if first := l.Log.First(tenant); first.Kind != 0 || files.Exists(l.Path(tenant)) {
		return first.Kind != journal.Deletion, nil
	}
	last, err := l.Log.Last(tenant)
	return last.Kind != 0 && last.Kind != journal.Deletion, err
}

// Open implements Journal.
func (l LocalJournal) Open(tenant string) (db *store.Store, err error) {
	defer func() { l.noteFailure(err) }()
	path := l.Path(tenant)
	last, err := l.Log.Last(tenant)
	if err == nil {
		err = l.finishReplacing(tenant)
	}
	switch {
	case err != nil:
		return nil, err
	case last.Kind == 0 && files.Exists(path):
		return adopt(path)
	case last.Kind == 0 || last.Kind == journal.Deletion:
		birth := newHistory(journal.Birth, tenant)
		if err := l.Log.Append(birth); err != nil {
			return nil, err
		}
		return l.catchUp(tenant, birth.Place, true)
	}
	// A new file is not synced before its first save, so a loss of power may have left anything of it.
	if db, err = l.catchUp(tenant, last.Place, false); err != nil && !sqlitewriter.Full(err) && l.Log.HasAll(tenant) {
		return l.catchUp(tenant, last.Place, true)
	}
	return db, err
}

// adopt opens a file that the journal does not know, such as one of format 1.
func adopt(path string) (*store.Store, error) {
	db, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	if err := db.Sync(); err != nil {
		db.Abandon()
		return nil, err
	}
	return db, nil
}

// catchUp opens a tenant's file, or a new one, and replays the commits up to last.
func (l LocalJournal) catchUp(tenant string, last journal.Place, anew bool) (db *store.Store, err error) {
	switch path := l.Path(tenant); {
	case anew:
		if db, err = store.Create(path); err == nil {
			db.Reach(store.Place{Tag: last.History})
		}
	case !files.Exists(path):
		err = errFileMissing
	default:
		db, err = store.Open(path)
	}
	if err != nil {
		return nil, err
	}
	err = l.eachMissing(tenant, db.Place(), last, func(commit store.Commit, place store.Place) error {
		batches, err := commit.Batches()
		if err != nil {
			return fmt.Errorf("commit %d in the journal: %w", place.Sequence, err)
		}
		return db.Replay(batches, place)
	})
	if err != nil {
		db.Abandon()
		return nil, err
	}
	return db, nil
}

var errFileMissing = sqlitewriter.Damage("it is missing")

// eachMissing gives f the commits that take a file from where it is to last, and fails if there is no such way.
func (l LocalJournal) eachMissing(tenant string, at store.Place, last journal.Place, f func(store.Commit, store.Place) error) error {
	if at.Tag != last.History {
		return sqlitewriter.Damage("it is not the file that this server wrote last")
	}
	for record, err := range l.Log.Records(tenant, at.Sequence) {
		if errors.Is(err, journal.ErrDamaged) {
			err = sqlitewriter.Damage(fmt.Sprintf("it lacks commit %d, and %v", at.Sequence+1, err))
		}
		if err != nil {
			return err
		}
		if record.Sequence != at.Sequence+1 {
			break
		}
		at.Sequence++
		if err := f(record.Body, at); err != nil {
			return err
		}
	}
	if at.Sequence < last.Sequence {
		return sqlitewriter.Damage(fmt.Sprintf("it ends at commit %d of the %d that were acknowledged", at.Sequence, last.Sequence))
	}
	return nil
}

// Append implements Journal.
func (l LocalJournal) Append(tenant string, db *store.Store, commit store.Commit) (store.Place, error) {
	place := db.Place()
	place.Sequence++
	return place, l.Log.Append(journal.Record{Tenant: tenant, Kind: journal.Commit, Place: placeOf(place), Body: commit})
}

// Confirm implements Journal.
func (LocalJournal) Confirm(string) error { return nil }

// Closed implements Journal.
func (l LocalJournal) Closed(tenant string, db *store.Store, failure error) {
	l.noteSynced(tenant, db)
	l.noteFailure(failure)
}

func (l LocalJournal) noteSynced(tenant string, db *store.Store) {
	if place := db.SyncedPlace(); place != (store.Place{}) {
		l.Log.Synced(tenant, placeOf(place))
	}
}

func (l LocalJournal) noteFailure(err error) {
	if sqlitewriter.Full(err) {
		l.Log.DiskIsFull()
	}
}

// Discard implements Journal.
func (LocalJournal) Discard(string, error) bool { return false }

// Flush makes a tenant's file durable. db is that file if it is open. Nobody else may use the tenant meanwhile.
func (l LocalJournal) Flush(tenant string, db *store.Store) (err error) {
	if db == nil {
		if first := l.Log.First(tenant); first.Kind == 0 || first.Kind == journal.Deletion {
			return l.finishReplacing(tenant)
		}
		if db, err = l.Open(tenant); err != nil {
			return err
		}
		defer func() { l.Closed(tenant, db, db.Close()) }()
	}
	err = db.Sync()
	l.noteSynced(tenant, db)
	return err
}

const incomingSuffix = ".incoming"

// incoming is where a backup waits to become the start of a history.
func (l LocalJournal) incoming(tenant string, history int64) string {
	return l.file(tenant, fmt.Sprintf(".%x%s", history, incomingSuffix))
}

// Replace implements Journal. The file at path must be on the same disk.
func (l LocalJournal) Replace(tenant, path string, _ func() error) error {
	if path == "" {
		return l.remove(tenant)
	}
	restore := newHistory(journal.Restore, tenant)
	for _, step := range []func() error{
		func() error { return store.Stamp(path, store.Place{Tag: restore.History}) },
		func() error { return files.Rename(path, l.incoming(tenant, restore.History)) },
		func() error { return files.SyncFolder(string(l.Folder)) },
		func() error { return l.Log.Append(restore) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return l.finishReplacing(tenant)
}

func (l LocalJournal) remove(tenant string) error {
	deletion := newHistory(journal.Deletion, tenant)
	err := l.Log.Append(deletion)
	if sqlitewriter.Full(err) {
		// If this is cut short, the tenant is unavailable until it is deleted again.
		if err = sqlitewriter.Remove(l.Path(tenant)); err == nil {
			err = l.Log.Append(deletion)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(l.finishReplacing(tenant), l.DropIncoming(tenant+"."))
}

// finishReplacing does to a tenant's file what the journal says, unless that is done.
func (l LocalJournal) finishReplacing(tenant string) error {
	switch first := l.Log.First(tenant); {
	case first.Kind == journal.Deletion:
		if err := sqlitewriter.Remove(l.Path(tenant)); err != nil {
			return err
		}
		l.Log.Synced(tenant, first.Place)
	case first.Kind == journal.Restore && files.Exists(l.incoming(tenant, first.History)):
		return sqlitewriter.Replace(l.Path(tenant), l.incoming(tenant, first.History))
	}
	return nil
}

// DropIncoming removes the backups of restores that failed, for the tenants whose file names have a prefix.
func (l LocalJournal) DropIncoming(prefix string) error {
	names, err := l.list()
	for _, name := range names {
		if tenant, _, _ := strings.Cut(name, "."); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, incomingSuffix) {
			if path := filepath.Join(string(l.Folder), name); path != l.incoming(tenant, l.Log.First(tenant).History) {
				err = errors.Join(err, files.Remove(path))
			}
		}
	}
	return err
}

// Check finds what Open would refuse a sound file for, and changes nothing.
// It also reports whether Open would put another file in its place.
func (l LocalJournal) Check(tenant string) (replaced bool, _ error) {
	last, err := l.Log.Last(tenant)
	if err != nil || last.Kind == 0 {
		return false, err
	}
	path := l.Path(tenant)
	if waiting := l.incoming(tenant, last.History); files.Exists(waiting) {
		path, replaced = waiting, true
	}
	at, err := store.ReadPlace(path)
	if !files.Exists(path) {
		err = errFileMissing
	}
	if (err != nil || at.Tag != last.History) && l.Log.HasAll(tenant) {
		at, err, replaced = store.Place{Tag: last.History}, nil, true
	}
	if err != nil {
		return replaced, err
	}
	return replaced, l.eachMissing(tenant, at, last.Place, func(store.Commit, store.Place) error { return nil })
}

// Names lists the tenants in order, also those whose file is lost.
func (l LocalJournal) Names() ([]string, error) {
	known, err := l.Log.Names()
	if err != nil {
		return nil, err
	}
	names, err := l.Folder.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return l.Log.First(name).Kind == journal.Deletion })
	return slices.Compact(slices.Sorted(slices.Values(append(names, known...)))), err
}

// Close has every file take in its commits, and empties the journal. No file may be open.
func (l LocalJournal) Close() error {
	return l.Log.Close(func(tenant string) error { return l.Flush(tenant, nil) })
}
