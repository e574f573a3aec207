package reactions

import (
	"context"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// A shard with work and failing storage looks again after these pauses.
	firstStoragePause = time.Second
	maxStoragePause   = 30 * time.Second
)

// scheduler claims an awake shard's tasks. It implements shard.Reactor, and
// belongs to the shard's actor.
type scheduler struct {
	engine *Engine
	shard  *shard.Shard

	// ctx is that of the claims. It ends when the tenant is taken away.
	ctx    context.Context
	cancel context.CancelFunc
	// leaving stops new claims.
	leaving bool
	// replanning says that this turn has moved tasks, so that the next may find others due.
	replanning bool

	running map[int64]*claim
	// starting holds this turn's claims, which may run once they are synced.
	starting []*claim
	crews    map[string]*crew
	inLine   map[string]*slotRequest

	// checked is the open file whose claims are known to be ours and running.
	checked *store.Store
	// revision is the deploy that failed tasks have been brought forward for, and
	// expedited how far that has come for the next.
	revision, expedited int64

	// paused holds the pause marks of the open file pausedIn, and catchingUp
	// says that one of them is for a reaction that has returned.
	paused     map[string]int64
	pausedIn   *store.Store
	catchingUp bool

	// published is the last event that is known to be, and publishing says that a task is there for the rest.
	published  int64
	publishing bool

	tally
	tasksChanged bool
	// indexed is set while the wake index has the tenant as awake.
	indexed bool
	due     int64
	failing bool

	alarmAt      int64
	cancelAlarm  func()
	storagePause time.Duration
	watchers     []chan struct{}
}

func (e *Engine) newScheduler(s *shard.Shard) shard.Reactor {
	ctx, cancel := context.WithCancel(e.ctx)
	return &scheduler{
		ctx: ctx, cancel: cancel, engine: e, shard: s, running: map[int64]*claim{}, crews: map[string]*crew{}, inLine: map[string]*slotRequest{},
		due: store.Never, alarmAt: store.Never, cancelAlarm: func() {},
	}
}

func schedulerOf(s *shard.Shard) *scheduler { return s.Reactor().(*scheduler) }

// poke makes the shard take a turn. Any goroutine may call it.
func (s *scheduler) poke() { s.shard.Post(func() {}) }

// Committing implements shard.Reactor. Claims ride in the turn's commit, so
// they cost no sync of their own.
func (s *scheduler) Committing() error {
	db := s.shard.Store()
	if s.checked != db {
		s.checked, s.expedited = db, 0
		s.revision, s.failing = db.Mark(revisionMark), len(db.Failing(0, 1)) > 0
		// Another node may have changed the index while the file was closed.
		s.tasksChanged, s.indexed = s.tasksChanged || s.indexed, false
		s.recoverClaims()
		s.readPublishing()
	}
	s.planPublishing()
	if revision := s.engine.catalog().Revision; s.revision != revision && s.failing {
		s.expedite(revision)
	}
	s.catchUp()
	s.claimDue()
	if !s.tasksChanged {
		return nil
	}
	s.tasksChanged = false
	s.countSoon()
	failing := len(db.Failing(0, 1)) > 0
	if failing && !s.failing {
		s.noteRevision(s.engine.catalog().Revision)
	}
	s.failing = failing
	if !s.indexed {
		s.indexed = true
		if err := s.engine.wake.Awake(s.shard.Tenant()); err != nil {
			s.indexed, s.tasksChanged = false, true
			return err
		}
	}
	return nil
}

// Committed implements shard.Reactor.
func (s *scheduler) Committed(err error) {
	for _, c := range s.starting {
		if err == nil {
			s.crew(c.queue).admit(c)
		} else {
			c.drop()
			s.engine.running.Done()
		}
	}
	clear(s.starting)
	s.starting = s.starting[:0]
	moved := app.CodeOf(err) == app.Moved
	if moved {
		s.abandon()
	} else if err != nil {
		s.retryStorage()
		return
	}
	if s.storagePause = 0; !moved {
		s.count()
	}
	if moved || len(s.running) == 0 && len(s.inLine) == 0 && s.expedited == 0 && !s.catchingUp && !s.replanning {
		for _, watcher := range s.watchers {
			close(watcher)
		}
		s.watchers = nil
	}
}

// retryStorage looks again later if there may be work, which nothing else would prompt.
func (s *scheduler) retryStorage() {
	s.leaveLines(nil)
	if !s.indexed && !s.tasksChanged && s.due == store.Never {
		return
	}
	s.cancelAlarm()
	s.storagePause = min(max(2*s.storagePause, firstStoragePause), maxStoragePause)
	s.alarmAt, s.cancelAlarm = 0, s.engine.clock.After(s.storagePause, s.poke)
}

// Sleep implements shard.Reactor.
func (s *scheduler) Sleep() bool {
	stopping := s.engine.ctx.Err() != nil
	if s.anyUnstarted() || !stopping && (len(s.running) > 0 || len(s.inLine) > 0 || s.storagePause > 0) {
		return false
	}
	s.cancelAlarm()
	s.leaveLines(nil)
	if s.due != store.Never && s.shard.Ahead() {
		s.due = 0
	}
	// If what the file holds is in doubt, the index keeps the tenant as awake.
	if s.indexed && s.storagePause == 0 && !s.catchingUp && len(s.running) == 0 {
		if err := s.engine.wake.Asleep(s.shard.Tenant(), s.due, s.failing); err != nil && !stopping {
			// The index may have taken it all the same, so it must hear again that the tenant is awake.
			s.indexed, s.tasksChanged = false, true
			s.retryStorage()
			return false
		}
	}
	s.cancel()
	s.notePending(0)
	return true
}
