package shard

import (
	"cmp"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// A turn is durable once the journal has it, so the file's transaction stays open
// over many turns. It is saved when it is large or old, or when a reader needs it.

// followJournal saves the file now or later. The turn's outcomes have left, and a failure here loses nothing.
func (s *Shard) followJournal() {
	switch {
	case s.store == nil || !s.store.Unsaved():
	case s.saveDue || s.store.Lagging():
		_ = s.save((*store.Store).Save)
	case s.saveTimer == nil:
		s.saveTimer = time.AfterFunc(s.all.config.SaveTime, func() {
			s.mailbox.PostUrgent(control(func(s *Shard) { s.saveDue, s.saveTimer = true, nil }))
		})
	}
	s.saveDue = false
}

// save runs a function that saves the open file, between two turns. If storage fails, the file closes.
func (s *Shard) save(f func(*store.Store) error) error {
	err := s.try(func() error { return f(s.store) })
	if cause := s.store.Err(); cause != nil || s.panicked {
		err = s.report(cmp.Or(cause, err))
		s.abandonFolds()
		s.close(cmp.Or(cause, err))
		s.noteDamage(cause)
	}
	return err
}

// ErrFileClosed means that Between or Derive found the tenant's file closed.
var ErrFileClosed = app.Errorf(app.Unavailable, "the tenant's file is closed")

// Between runs f on the tenant's actor between two turns, when all that f can read is durable. It opens no file.
func (all *Shards) Between(tenant string, f func(*Shard) error) error {
	return all.betweenTurns(tenant, func(s *Shard) error {
		return s.save(func(*store.Store) error { return f(s) })
	})
}

// Derive is Between for writes that are derived from the events, and so in no commit.
// They get a transaction of their own, which they may undo. Readers see it when Derive returns.
func (all *Shards) Derive(tenant string, f func(*Shard, store.Derived) error) error {
	return all.betweenTurns(tenant, func(s *Shard) error {
		return s.save(func(db *store.Store) error {
			if err := db.Save(); err != nil {
				return err
			}
			err := f(s, db.Derived())
			return cmp.Or(db.Save(), err)
		})
	})
}

func (all *Shards) betweenTurns(tenant string, f func(*Shard) error) error {
	done := make(chan error, 1)
	after := func(s *Shard) {
		if s.store == nil {
			done <- ErrFileClosed
		} else {
			done <- f(s)
		}
	}
	if err := all.submit(tenant, Engine, control(func(s *Shard) { s.afterTurn = append(s.afterTurn, after) })); err != nil {
		return err
	}
	return <-done
}

// Flush has flush make a tenant's file durable. That gets the file if it is open.
func (all *Shards) Flush(tenant string, flush func(tenant string, db *store.Store) error) error {
	return all.exclusively(tenant, func(s *Shard) func() error {
		return func() error {
			if s.store == nil {
				return flush(tenant, nil)
			}
			return s.save(func(db *store.Store) error { return flush(tenant, db) })
		}
	})
}
