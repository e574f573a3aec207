package shard

import (
	"cmp"
	"errors"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

const (
	// turnTime bounds how long a turn takes on more jobs, and so how long its first reply waits.
	turnTime = 5 * time.Millisecond
	// A shard whose turns are further apart than quietTime caches few pages between them.
	quietTime = 20 * time.Millisecond
	// For fullTime after the disk was found full, each job has a turn of its own, so that reads do not fail with writes.
	fullTime = 2 * time.Second
	// keptCommitBytes bounds the buffer that stays for the next turn.
	keptCommitBytes = 64 << 10
)

// Turn implements actor.Actor.
func (s *Shard) Turn() {
	s.began = time.Now()
	quiet := s.began.UnixNano()-s.lastTurn.Swap(s.began.UnixNano()) > int64(quietTime)
	s.turnEnds = s.began.UnixNano()-s.all.lastFull.Load() < int64(fullTime)
	if s.store != nil {
		s.followClock()
	}
	for j := s.next(); j != nil; j = s.next() {
		if s.runJob(j); s.turnIsOver() {
			break
		}
	}
	if s.store != nil || s.failure != nil {
		s.finishTurn(s.try(s.commitTurn))
	} else {
		s.release(nil)
	}
	if i := s.exclusive; i != nil {
		s.exclusive = nil
		i.done <- s.try(i.then)
		if s.store == nil {
			s.mailbox.SleepSoon()
		}
	}
	for _, f := range s.afterTurn {
		f(s)
	}
	s.afterTurn = nil
	s.followJournal()
	if quiet && s.store != nil && s.mailbox.Len() == 0 {
		s.store.TrimCache()
	}
	if len(s.resumed) > 0 {
		s.mailbox.Post(control(func(*Shard) {}))
	}
}

func (s *Shard) next() job {
	if len(s.resumed) > 0 {
		j := s.resumed[0]
		s.resumed[0], s.resumed = nil, s.resumed[1:]
		return j
	}
	j, ok := s.mailbox.Take()
	if !ok && s.contended() && s.mailbox.Await(handoverTime) {
		j, _ = s.mailbox.Take()
	}
	return j
}

func (s *Shard) turnIsOver() bool {
	return s.turnEnds || time.Since(s.began) > turnTime || s.store != nil && s.store.Err() != nil
}

// commitTurn returns when all that the turn has written and read is durable.
func (s *Shard) commitTurn() error {
	if s.failure != nil {
		return s.failure
	}
	if err := s.reactor.Committing(); err != nil {
		return err
	}
	if s.untidy || len(s.commit) > 0 || s.store.Overweight() {
		if s.untidy = s.store.Tidy(s.sweepTime()); s.untidy {
			s.mailbox.Post(control(func(*Shard) {}))
		}
	}
	journal := s.all.config.Journal
	if len(s.commit) == 0 || s.store.Err() != nil {
		// Also when writes fail for lack of room, the turn's reads are answered.
		if s.answering {
			return cmp.Or(journal.Confirm(s.tenant), s.store.Err())
		}
		return s.store.Err()
	}
	events, began := s.store.Position()-s.store.Committed(), time.Now()
	place, err := journal.Append(s.tenant, s.store, s.commit)
	if err != nil {
		return err
	}
	s.store.Reach(place)
	// There is room again, so the file can open in the way that other programs can share.
	s.yielding = s.yielding || s.store.Cramped()
	s.all.config.Meter.Commit(s.batches, int(events), time.Since(began))
	return nil
}

func (s *Shard) finishTurn(cause error) {
	err := s.report(cause)
	if err != nil {
		s.abandonFolds()
	} else {
		for _, observer := range s.all.config.Observers {
			_ = s.contain(func() { observer.Committed(s) })
		}
	}
	s.release(err)
	_ = s.contain(func() { s.reactor.Committed(err) })
	if err != nil || s.yielding {
		if errors.Is(cause, ErrMoved) && len(s.commit) == 0 {
			cause = nil // the file is sound, and may be of use when the tenant returns
		}
		s.close(cause)
		s.mailbox.SleepSoon()
	}
	s.noteDamage(cause)
	if s.commit = s.commit[:0]; cap(s.commit) > keptCommitBytes {
		s.commit = nil
	}
	s.batches, s.failure, s.yielding, s.panicked = 0, nil, false, false
}

// report logs a failure of storage, and returns it as callers get it.
func (s *Shard) report(cause error) error {
	if cause == nil || app.CodeOf(cause) == app.Moved || errors.Is(cause, errPanicked) {
		return cause
	}
	s.all.config.Log.Error("storage failed", "tenant", s.tenant, "error", cause)
	if sqlitewriter.Full(cause) {
		s.all.lastFull.Store(time.Now().UnixNano())
	}
	return storageError(cause)
}

func (s *Shard) noteDamage(cause error) {
	if sqlitewriter.Damaged(cause) && !s.all.config.Journal.Discard(s.tenant, cause) {
		s.all.damaged.Store(s.tenant, cause)
	}
}

// release lets the outcomes of the turn leave.
func (s *Shard) release(err error) {
	for _, w := range s.waiters {
		w.committed(err)
	}
	clear(s.waiters)
	s.waiters, s.answering = s.waiters[:0], false
}

func storageError(err error) error {
	if sqlitewriter.Damaged(err) {
		return app.Errorf(app.Unavailable, "the tenant's file is damaged, and is left as it is; see `actord check`, and restore a backup: %v", err)
	}
	code := app.Unavailable
	if sqlitewriter.Full(err) {
		code = app.StorageFull
	}
	return app.Errorf(code, "storage failed, so the outcome is unknown; repeat the request with the same key: %v", err)
}
