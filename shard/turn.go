package shard

import (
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
		s.finishTurn(s.try(s.commit))
	} else {
		s.release(nil)
	}
	if i := s.interlude; i != nil {
		s.interlude = nil
		i.done <- s.try(i.then)
		if s.store == nil {
			s.mailbox.SleepSoon()
		}
	}
	s.runApart()
	if quiet && s.store != nil && s.mailbox.Len() == 0 {
		s.store.TrimCache()
	}
	if len(s.resumed) > 0 {
		s.mailbox.Post(control(func(*Shard) {}))
	}
}

func (s *Shard) runApart() {
	for _, v := range s.apart {
		if s.store == nil {
			v.done <- ErrFileClosed
			continue
		}
		s.waiters = append(s.waiters, v)
		s.finishTurn(s.try(func() error {
			v.err = v.f(s, v)
			return s.store.Commit()
		}))
	}
	s.apart = nil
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

func (s *Shard) commit() error {
	if s.failure != nil {
		return s.failure
	}
	if err := s.reactor.Committing(); err != nil {
		return err
	}
	if s.untidy || s.store.Writing() || s.store.Overweight() {
		if s.untidy = s.store.Tidy(s.sweepTime()); s.untidy {
			s.mailbox.Post(control(func(*Shard) {}))
		}
	}
	before, began := s.store.Committed(), time.Now()
	batches := s.batches
	if s.store.Err() != nil {
		batches = nil // they cannot commit, but the turn's reads may still be answered
	}
	if len(batches) > 0 || s.answering {
		if err := s.all.config.Keeper.Record(s.tenant, s.store, batches); err != nil {
			return err
		}
	}
	err := s.store.Commit()
	if len(s.batches) > 0 && err == nil {
		// There is room again, so the file can open in the way that other programs can share.
		s.yielding = s.yielding || s.store.Cramped()
		s.all.config.Meter.Commit(len(s.batches), int(s.store.Position()-before), time.Since(began))
	}
	return err
}

func (s *Shard) finishTurn(cause error) {
	err := cause
	if err != nil {
		if app.CodeOf(err) != app.Moved && !errors.Is(err, errPanicked) {
			s.all.config.Log.Error("storage failed", "tenant", s.tenant, "error", err)
			err = storageError(err)
		}
		if app.CodeOf(err) == app.StorageFull {
			s.all.lastFull.Store(time.Now().UnixNano())
		}
		s.abandonFolds()
	} else {
		for _, observer := range s.all.config.Observers {
			_ = s.contain(func() { observer.Committed(s) })
		}
	}
	s.release(err)
	_ = s.contain(func() { s.reactor.Committed(err) })
	if err != nil || s.yielding {
		s.close()
		s.mailbox.SleepSoon()
	}
	if sqlitewriter.Damaged(cause) && !s.all.config.Keeper.Discard(s.tenant, cause) {
		s.all.damaged.Store(s.tenant, cause)
	}
	clear(s.batches)
	s.batches, s.failure, s.yielding = s.batches[:0], nil, false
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
	if failure, ok := errors.AsType[*sqlitewriter.Error](err); ok && failure.Full() {
		code = app.StorageFull
	}
	return app.Errorf(code, "storage failed, so the outcome is unknown; repeat the request with the same key: %v", err)
}
