package reactions

import (
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// scheduler is an awake tenant's shard.Reactor. At each stage of a turn it calls
// its parts, which each do one job. All of them belong to the shard's actor.
type scheduler struct {
	scope
	fanOut     fanOut
	runner     *runner
	expediter  expediter
	publishing publishing
	alarm      alarm
	counter    counter

	// loaded is the open file that the parts have read their state from.
	loaded *store.View
	// watchers are closed when nothing runs and nothing is due.
	watchers []chan struct{}
}

// scope is the engine and the tenant that a part of a scheduler works for.
type scope struct {
	engine *Engine
	shard  *shard.Shard
}

// poke makes the shard take a turn. Any goroutine may call it.
func (s scope) poke() { s.shard.Post(func() {}) }

func (e *Engine) newScheduler(s *shard.Shard) shard.Reactor {
	in := scope{e, s}
	return &scheduler{
		scope: in, fanOut: fanOut{scope: in}, runner: newRunner(in), expediter: expediter{scope: in},
		publishing: publishing{scope: in}, alarm: newAlarm(in), counter: counter{scope: in},
	}
}

func schedulerOf(s *shard.Shard) *scheduler { return s.Reactor().(*scheduler) }

// Applying implements shard.Reactor.
func (s *scheduler) Applying(batch *store.Batch) {
	s.fanOut.addTasks(batch)
	if len(batch.Tasks) > 0 || len(batch.Done) > 0 || batch.Rewind != 0 {
		s.alarm.tasksChanged = true
	}
	if slices.ContainsFunc(batch.Letters, changesLetterCount) {
		s.counter.lettersChanged = true
	}
}

// Committing implements shard.Reactor. Claims are written in the turn's commit, so
// they cost no sync of their own.
func (s *scheduler) Committing() error {
	if db := s.shard.Store(); s.loaded != db {
		s.loaded = db
		s.expediter.load()
		s.alarm.distrustIndex()
		s.runner.recoverClaims()
		s.publishing.load()
	}
	s.publishing.plan()
	s.expediter.advance()
	if s.fanOut.catchUp() {
		s.alarm.tasksChanged = true
	}
	if now := s.shard.Now(); s.runner.claimDue(now) {
		s.alarm.set(now)
	}
	if !s.alarm.tasksChanged {
		return nil
	}
	s.counter.countSoon()
	s.expediter.noteFailing()
	return s.alarm.noteAwake()
}

// Committed implements shard.Reactor.
func (s *scheduler) Committed(err error) {
	s.runner.startClaims(err)
	switch {
	case app.CodeOf(err) == app.Moved:
		s.runner.abandon()
		s.alarm.abandon()
		s.fanOut.catchingUp = false
	case err != nil:
		s.runner.stopWaiting(nil)
		s.alarm.retryStorage()
		return
	default:
		s.alarm.storageDelay = 0
		s.counter.count()
		if s.runner.progressing() || s.runner.movedTasks || s.expediter.busy() || s.fanOut.catchingUp {
			return
		}
	}
	for _, watcher := range s.watchers {
		close(watcher)
	}
	s.watchers = nil
}

// Sleep implements shard.Reactor.
func (s *scheduler) Sleep() bool {
	stopping, storageFailing := s.engine.ctx.Err() != nil, s.alarm.storageDelay > 0
	if s.runner.anyUnstarted() || !stopping && (s.runner.busy() || storageFailing) {
		return false
	}
	s.alarm.cancel()
	s.runner.stopWaiting(nil)
	// If what the file holds is in doubt, the wake index keeps the tenant as awake.
	if !storageFailing && !s.fanOut.catchingUp && !s.runner.busy() {
		if err := s.alarm.noteAsleep(s.expediter.failing); err != nil && !stopping {
			s.alarm.retryStorage()
			return false
		}
	}
	s.runner.cancel()
	s.counter.notePending(0)
	return true
}
