package shard

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/actord/actord/actor"
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// Shard is one awake tenant. Only its actor may use it, unless a method says otherwise.
type Shard struct {
	all     *Shards
	tenant  string
	mailbox *actor.Mailbox[job]
	reactor Reactor

	// store is nil while the file is closed.
	store *store.Store
	// idPrefix is new each time the file opens, so that an event's id is not
	// reused when its position is, after a restore.
	idPrefix string
	// lastTurn is when the latest turn began, in nanoseconds since 1970. Any goroutine may read it.
	lastTurn atomic.Int64
	// now is the latest reading of Now.
	now   int64
	keys  keyClock
	sweep sweep

	// gates has an entry for each stream that is locked or being folded.
	gates map[store.Key]*gate
	// failedMigrations is by module.
	failedMigrations map[string]failedMigration
	// resumed jobs were parked, and run before those in the mailbox.
	resumed []job

	// These belong to the current turn. waiters are told how its commit went, and failure makes that fail.
	began   time.Time
	waiters []waiter
	commit  store.Commit
	batches int
	failure error
	// answering is set once a job has an outcome that is to leave the process.
	answering bool
	// turnEnds keeps more jobs out of the turn.
	turnEnds bool
	// afterTurn and exclusive run once the turn has committed.
	afterTurn []func(*Shard)
	exclusive *exclusiveJob
	// yielding closes the file after the turn. untidy says that store.Tidy has more to do.
	yielding, untidy bool
	// panicked says that what is cached from the file is in doubt.
	panicked bool

	// saveTimer is set while the file waits to be saved, and saveDue once that time is up.
	saveTimer *time.Timer
	saveDue   bool
}

func (all *Shards) activate(tenant string, mailbox *actor.Mailbox[job]) actor.Actor {
	s := &Shard{all: all, tenant: strings.Clone(tenant), mailbox: mailbox, gates: map[store.Key]*gate{}}
	s.reactor = all.config.Reactor(s)
	return s
}

// Tenant returns the shard's name. Any goroutine may call it.
func (s *Shard) Tenant() string { return s.tenant }

// Reactor returns what Config.Reactor made for the shard.
func (s *Shard) Reactor() Reactor { return s.reactor }

// Store reads the open file.
func (s *Shard) Store() *store.View { return &s.store.View }

// Post runs f on the actor, with the file open or not, and then has the turn
// commit. Any goroutine may call it. If the shard sleeps first, f never runs.
func (s *Shard) Post(f func()) {
	s.mailbox.PostUrgent(control(func(s *Shard) {
		f()
		_ = s.open(false) // the reactor hears of a failure when the turn ends
	}))
}

// Nudge is Post, but does not open the file.
func (s *Shard) Nudge(f func()) { s.mailbox.PostUrgent(control(func(*Shard) { f() })) }

// Append adds a batch to the turn. It gives the events their positions,
// versions and ids, and their time unless they have one.
func (s *Shard) Append(batch *store.Batch) {
	if batch.Empty() {
		return
	}
	var versions map[store.Key]int64
	if len(batch.Events) > 1 {
		versions = map[store.Key]int64{}
	}
	var now int64
	for i := range batch.Events {
		e := &batch.Events[i]
		key := store.Key{Aggregate: e.Aggregate, ID: e.AggregateID}
		e.Version = max(s.store.Stream(key).Version, versions[key]) + 1
		if versions != nil {
			versions[key] = e.Version
		}
		e.Caller.Claims = ""
		e.Position = s.store.Position() + int64(i) + 1
		e.ID = s.idPrefix + strconv.FormatInt(e.Position, 10)
		if e.CorrelationID == "" {
			e.CorrelationID = batch.Events[0].ID
		}
		if e.Time == 0 {
			if now == 0 {
				now = s.Now()
			}
			e.Time = now
		}
		e.Time = max(e.Time, s.store.EventTime())
	}
	s.reactor.Applying(batch)
	s.noteClock(batch)
	s.store.Write(batch, &s.commit)
	s.batches++
}

// ErrNoTenant is how the error for a tenant that does not exist begins.
var ErrNoTenant = app.Errorf(app.NotFound, "no tenant")

// open makes sure that the file is open. Unless it may create the tenant, it
// reports one that does not exist.
func (s *Shard) open(create bool) error {
	if s.store != nil || s.failure != nil {
		return s.failure
	}
	if s.all.config.Paused() {
		s.failure = ErrPaused
		return s.failure
	}
	if cause, damaged := s.all.damaged.Load(s.tenant); damaged {
		s.failure = cause.(error)
		return s.failure
	}
	if !create {
		var exists bool
		if exists, s.failure = s.all.Exists(s.tenant); s.failure != nil {
			return s.failure
		} else if !exists {
			s.mailbox.SleepSoon()
			return fmt.Errorf("%w %q", ErrNoTenant, s.tenant)
		}
	}
	s.all.files.acquire(s)
	if s.store, s.failure = s.all.config.Journal.Open(s.tenant); s.failure != nil {
		s.all.files.release(s)
		return s.failure
	}
	// A node of a cluster may have learned of the pause only by taking the tenant.
	if s.all.config.Paused() {
		s.failure = ErrPaused
		return s.failure
	}
	s.idPrefix = strings.ToLower(rand.Text()[:14]) + "-"
	s.keys, s.sweep, s.failedMigrations = keyClock{}, sweep{}, nil
	s.followClock()
	if s.store.Birth() == 0 {
		s.markBirth()
	}
	return nil
}

// markBirth gives a new tenant its identity, and a new era if one of its name was deleted.
func (s *Shard) markBirth() {
	marks := []store.Mark{{Name: store.BirthMark, Value: store.NewBirth()}, store.Owner(s.tenant)}
	if s.all.Eras.Past(s.tenant).DeletedAt != 0 {
		marks = append(marks, store.Mark{Name: store.EraMark, Value: s.all.Eras.next()})
	}
	s.Append(&store.Batch{Marks: marks})
}

// close closes the file. If there was a failure, it leaves what is unsaved to the journal.
func (s *Shard) close(failure error) {
	if s.store != nil {
		for _, observer := range s.all.config.Observers {
			_ = s.contain(func() { observer.Closing(s) })
		}
		if failure != nil || s.panicked {
			s.store.Abandon()
		} else if failure = s.store.Close(); failure != nil {
			_ = s.report(failure)
		}
		s.all.config.Journal.Closed(s.tenant, s.store, failure)
		s.store, s.panicked = nil, false
		s.all.files.release(s)
	}
}

// Sleep implements actor.Actor.
func (s *Shard) Sleep() bool {
	busy := slices.ContainsFunc(s.all.config.Observers, func(o Observer) bool { return o.Busy(s) })
	// The last connection to close must be the writer, which alone can empty the log into the file.
	copying := len(s.all.copies.of(func(tenant string) bool { return tenant == s.tenant })) > 0
	if busy || copying || len(s.gates) > 0 || !s.reactor.Sleep() {
		return false
	}
	if s.close(nil); s.saveTimer != nil {
		s.saveTimer.Stop()
	}
	return true
}
