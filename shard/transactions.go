package shard

import (
	"errors"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
)

// Transactions run on the actor, with a Stage that has been accepted. They add to it as an attempt
// does, and nothing can come between. Their SQL shows in the file at once, until Seal or Discard.

// Transactor runs a call's transaction on a new stage, and commits that. Its result counts unless the stage is then Parked.
type Transactor func(s *Shard, stage *Stage, call *Call) Result

// errStorage stands for a failure that the turn reports when it ends.
var errStorage = app.Errorf(app.Unavailable, "storage failed")

// transact is execute for a transaction.
func (s *Shard) transact(call *Call, run Transactor, j job) (result Result, parked bool) {
	if call.Operates() {
		return Result{Err: app.Errorf(app.Unavailable, "a deploy has just made %s an operation", call.Endpoint)}, false
	}
	stage := &Stage{all: s.all, tenant: s.tenant, job: j}
	result = run(s, stage, call)
	return result, stage.parked
}

// Parked reports whether a transaction has met a stream that is not ready. It then runs again when that is, so it has no outcome yet.
func (st *Stage) Parked() bool { return st.parked }

// Time is that of the staged events, once the stage is accepted.
func (st *Stage) Time() int64 { return st.time }

// Tables returns where a module's statements run, after any migrations that the tenant lacks.
func (st *Stage) Tables(t *catalog.Tables) (statements.Database, error) {
	s := st.accepted
	if !s.migrated(t) && st.edit != nil {
		// A migration commits by itself, so it cannot come in the middle of an edit.
		st.Discard()
		if err := s.Migrate(t); err != nil {
			return nil, err
		}
		if st.job != nil {
			s.resumed = append(s.resumed, st.job)
		}
		return nil, st.again("the tables of module " + t.String() + " were migrated")
	}
	if err := s.Migrate(t); err != nil {
		return nil, err
	}
	if st.edit == nil {
		st.edit = new(s.store.Edit(st.all.config.Limits.StateBytes))
	}
	return st.edit, nil
}

// loadAccepted reads a stream for a transaction. One that an attempt has staged cannot wait, so it overrides
// others' locks, which then lose to it at their commits.
func (st *Stage) loadAccepted(key store.Key, aggregate *catalog.Aggregate) (stream store.Stream, err error) {
	s, waiter := st.accepted, st.job
	if waiter != nil {
		err = s.awaitUnlocked(key, waiter, nil)
	} else {
		waiter = control(func(*Shard) {})
	}
	if err == nil {
		stream, err = s.current(key, aggregate, waiter, nil)
	}
	if errors.Is(err, errParked) {
		return stream, st.again("the state of " + key.Aggregate + "/" + key.ID + " was not ready")
	}
	return stream, err
}

// again ends a run that is to be repeated.
func (st *Stage) again(cause string) error {
	st.parked = st.job != nil
	return app.Errorf(app.Conflict, "%s while the handler ran", cause)
}

// Discard takes back all that an accepted stage holds.
func (st *Stage) Discard() {
	if st.edit != nil {
		st.edit.Undo()
	}
	st.edit, st.steps, st.views = nil, nil, nil
}

// Seal returns what an accepted stage holds as a batch, which the caller may add to and must pass to Commit. After an error it holds nothing.
func (st *Stage) Seal() (*store.Batch, error) {
	batch := &store.Batch{}
	if st.edit != nil {
		if err := st.edit.Keep(batch); err != nil {
			st.Discard()
			return nil, statements.Describe(err, st.all.config.Limits.CommandTime, "")
		}
		st.edit = nil
	}
	for _, each := range st.steps {
		if each.decision != nil {
			batch.Events = appendEvents(batch.Events, each.call, each.decision.Facts, st.time)
		}
	}
	return batch, nil
}
