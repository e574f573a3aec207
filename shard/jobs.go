package shard

import (
	"errors"

	"github.com/actord/actord/app"
)

// job is a message to a shard's actor.
type job interface {
	run(s *Shard)
}

// waiter is a job whose outcome depends on the turn's commit.
type waiter interface {
	committed(err error)
}

// control is a job that nobody waits for.
type control func(s *Shard)

func (c control) run(s *Shard) { c(s) }

// errParked means that a job was set aside, and will be run again.
var errParked = errors.New("parked")

// visit is a function that needs the file, and whose caller waits for the commit.
type visit struct {
	f       func(s *Shard, self job) error
	creates bool
	// era, if set, is the one in which the visit's work began.
	era int64
	// reader is set for the origin Reader. unaffected says that such a visit saw no uncommitted
	// write, so that its answer stands even if the turn fails for lack of room.
	reader, unaffected bool
	// always runs after f, and also if the file cannot be opened.
	always func(s *Shard)
	err    error
	done   chan error
}

func (v *visit) run(s *Shard) {
	if v.err = s.admit(v.era); v.err == nil {
		v.err = s.open(v.creates)
	}
	if v.err == nil {
		v.err = v.f(s, v)
		v.unaffected = v.reader && len(s.commit) == 0 && s.store.Err() == nil
	}
	if v.always != nil {
		v.always(s)
	}
	if !errors.Is(v.err, errParked) {
		s.waiters, s.answering = append(s.waiters, v), true
	}
}

func (v *visit) abort(s *Shard) {
	if v.always != nil {
		v.always(s)
	}
	s.waiters = append(s.waiters, v)
}

func (v *visit) committed(err error) {
	if err == nil || v.unaffected && app.CodeOf(err) == app.StorageFull {
		err = v.err
	}
	v.done <- err
}

// admit refuses work from before the tenant's era. Work whose era is 0 belongs to none.
func (s *Shard) admit(era int64) error {
	if era == 0 {
		return nil
	}
	return s.all.Eras.Check(s.tenant, era)
}
