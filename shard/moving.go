package shard

import (
	"slices"

	"github.com/actord/actord/app"
)

// ErrMoved is the outcome of jobs whose tenant was taken from this node before they were known to commit.
var ErrMoved = app.Errorf(app.Moved, "the tenant has moved, so the outcome is unknown; repeat the request with the same key")

// ErrPaused is the outcome of jobs that need a file while Config.Paused says that none may open.
// It has the code of ErrMoved, since the tenant is not this node's to serve either.
var ErrPaused = app.Errorf(app.Moved, "all tenants are being restored; they are served again when that is done")

// Evict closes a tenant's file and interrupts its attempts. Afterwards it runs the
// function then on the actor, so that nothing opens the file meanwhile.
func (all *Shards) Evict(tenant string, then func() error) error {
	return all.exclusively(tenant, func(s *Shard) func() error {
		s.failure = ErrMoved
		return then
	})
}

// exclusively runs begin in a turn that no request shares, and after that turn what begin returns.
func (all *Shards) exclusively(tenant string, begin func(*Shard) (then func() error)) error {
	i := &exclusiveJob{begin: begin, done: make(chan error, 1)}
	if err := all.submit(tenant, Engine, i); err != nil {
		return err
	}
	return <-i.done
}

// exclusiveJob is the job behind Shards.exclusively.
type exclusiveJob struct {
	begin func(*Shard) func() error
	then  func() error
	done  chan error
}

func (i *exclusiveJob) run(s *Shard) {
	s.turnEnds = true
	if len(s.waiters) > 0 {
		// It waits for the next turn. This one's jobs would be told to repeat their requests,
		// which after a delete creates the tenant again.
		s.resumed = slices.Insert(s.resumed, 0, job(i))
		return
	}
	i.then, s.exclusive = i.begin(s), i
}
