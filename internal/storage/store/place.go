package store

import (
	"fmt"

	"github.com/actord/actord/sqlitewriter"
)

// The marks by which a file knows its Place.
const (
	tagMark      = "log tag"
	sequenceMark = "log sequence"
)

// Place is the last record of a journal that a file has taken in. The journal picks
// Tag so that a file from another history is found out. A new file's is zero.
type Place struct{ Tag, Sequence int64 }

// places follows a file's place through the steps that make it last.
type places struct{ reached, saved, synced Place }

// ReadPlace changes nothing.
func ReadPlace(path string) (Place, error) {
	r := inspect(path)
	defer r.Close()
	place := Place{markOf(r, tagMark), markOf(r, sequenceMark)}
	return place, r.Err()
}

// Place is where the Store is, whether or not the file has come so far.
func (s *View) Place() Place { return s.places.reached }

// SyncedPlace is where the file is known to be durably.
func (s *Store) SyncedPlace() Place { return s.places.synced }

// Reach notes that the journal has all batches so far, up to a place. Only then may they be saved.
func (s *Store) Reach(place Place) {
	s.places.reached, s.committed, s.uncommitted = place, s.position, false
}

// Replay applies the batches of a commit that the journal has at a place.
func (s *Store) Replay(batches []*Batch, place Place) error {
	for _, batch := range batches {
		s.apply(batch)
		s.unsaved.Add(batch)
	}
	s.Reach(place)
	s.Tidy(0)
	if s.Lagging() {
		return s.Save()
	}
	return s.Err()
}

// maxUnsavedBytes of commits bound the open transaction, and so what a reopening has to replay.
const maxUnsavedBytes = 1 << 20

// Unsaved reports whether Save has anything to do.
func (s *Store) Unsaved() bool { return s.db.Writing() || s.places.reached != s.places.saved }

// Lagging reports whether so much is unsaved that it should not wait.
func (s *Store) Lagging() bool { return s.unsavedBytes >= maxUnsavedBytes }

// Save ends the open transaction, so that readers see it. It syncs nothing.
func (s *Store) Save() error {
	if s.uncommitted {
		s.db.Fail(errUncommitted)
	}
	if place := s.places.reached; place != s.places.saved {
		s.putMark(Mark{tagMark, place.Tag})
		s.putMark(Mark{sequenceMark, place.Sequence})
	}
	s.places.saved, s.unsaved, s.unsavedBytes, s.space.measured = s.places.reached, nil, 0, false
	return s.db.Commit()
}

// Sync is Save, and returns when the file is durable.
func (s *Store) Sync() error { return s.saveAnd((*sqlitewriter.Writer).Sync) }

// Close is Sync, and then closes the file. It first shortens the tails, to make the next Open quick.
func (s *Store) Close() error {
	if s.Save() == nil {
		s.flushStreams()
		s.Once.flush(closingTailRows)
		s.Receipts.flush(closingTailRows)
	}
	return s.saveAnd((*sqlitewriter.Writer).Close)
}

func (s *Store) saveAnd(sync func(*sqlitewriter.Writer) error) error {
	_ = s.Save() // an error sticks
	err := sync(s.db)
	if err == nil {
		s.places.synced = s.places.saved
	}
	return err
}

// Abandon closes the file, and drops what is not saved.
func (s *Store) Abandon() { s.db.Abandon() }

// Stamp changes a file that nobody has open and no journal knows, and leaves it whole and synced.
func Stamp(path string, place Place, marks ...Mark) error {
	s, err := Open(path)
	if err != nil {
		return err
	}
	_ = s.Replay([]*Batch{{Marks: marks}}, place) // an error sticks
	if err := s.Close(); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return sqlitewriter.Settled(path)
}
