package shard

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
)

var errPanicked = app.Errorf(app.Unavailable, "actord met a bug of its own in this tenant, so the outcome is unknown; the server's log has the details")

// aborter is a job whose caller would wait for good if it stopped halfway.
type aborter interface {
	abort(s *Shard)
}

// contain runs f. If that panics, the file closes after the turn, since what is cached from it is in doubt.
func (s *Shard) contain(f func()) error {
	failure := panics.Catch(f)
	if failure == nil {
		return nil
	}
	s.all.config.Log.Error("the tenant's actor panicked", "tenant", s.tenant, "error", failure.Message, "stack", failure.Stack)
	s.yielding, s.panicked = true, true
	return errPanicked
}

// try is contain for a function that can fail.
func (s *Shard) try(f func() error) (err error) {
	if panicked := s.contain(func() { err = f() }); panicked != nil {
		return panicked
	}
	return err
}

// runJob fails the turn if j panics, since j may have written half of something.
func (s *Shard) runJob(j job) {
	if err := s.contain(func() { j.run(s) }); err != nil {
		s.failure, s.turnEnds = err, true
		if j, ok := j.(aborter); ok {
			j.abort(s)
		}
	}
}
