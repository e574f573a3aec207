// Package shard runs tenants: one actor and one file each.
//
// The actor works in turns. It takes the jobs that are waiting, applies their
// writes to the file's open transaction, appends them to the Journal as one commit,
// and only then lets any outcome of the turn leave. No timer delays a lone command.
//
// A job that fails has written nothing. When storage fails, every job of the
// turn is told that its outcome is unknown, and the file is closed together
// with all that was cached from it; the next job opens it again and replays
// what the file had not saved. A panic on
// the actor fails its turn in the same way, and no other tenant notices.
//
// The actor never waits for another actor, and for nothing outside but its Journal.
package shard

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/actor"
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/storage/store"
)

// Reactor runs the work that follows from one awake shard's events. Its methods
// are called on the shard's actor.
type Reactor interface {
	// Applying may add to a batch, whose events are stamped already.
	Applying(batch *store.Batch)
	// Committing may append batches to the turn. An error fails the turn.
	Committing() error
	// Committed reports the turn's outcome.
	Committed(err error)
	// Sleep reports whether the shard may sleep now.
	Sleep() bool
}

// Observer keeps something that is derived from all shards' events. Its methods
// are called on a shard's actor.
type Observer interface {
	// Committed follows each turn that succeeded, before its outcomes leave.
	Committed(s *Shard)
	// Closing comes before the shard's file closes.
	Closing(s *Shard)
	// Busy keeps the shard awake.
	Busy(s *Shard) bool
}

// Config describes a node's shards.
type Config struct {
	Folder  Folder
	Journal Journal
	// Unpublish, if set, removes the copies of a tenant's events and commands that are kept for other programs. It precedes a delete.
	Unpublish func(tenant string) error
	// Paused keeps tenants' files from opening for as long as it reports true. Those that are open stay so.
	Paused func() bool
	// SaveTime is how long a file may lag behind the journal.
	SaveTime time.Duration
	Limits   *app.Limits
	Clock    clock.Clock
	Log      *slog.Logger
	Meter    observe.Meter
	// Reactor is called when a shard wakes.
	Reactor   func(*Shard) Reactor
	Observers []Observer
}

// Shards is the way to every tenant of a node. It is safe for concurrent use.
type Shards struct {
	Eras *Eras

	config Config
	copies copies
	actors *actor.System[job]
	files  *openFiles
	// damaged holds the error of each tenant whose file is not to be touched again.
	damaged sync.Map
	// process tells these shards from those before a restart, and started is the steady time at which they began.
	process, started int64
	// lastFull is when a turn last failed on a full disk, in nanoseconds since 1970.
	lastFull atomic.Int64
}

// New returns shards that all sleep.
func New(config Config) *Shards {
	all := &Shards{Eras: newEras(), config: config, copies: copies{open: map[*Copy]struct{}{}}, files: newOpenFiles(config.Limits.OpenShards)}
	all.process, all.started = rand.Int64()|1, config.Clock.Steady()
	all.actors = actor.NewSystem(actor.Config[job]{
		Idle: config.Limits.IdleTime, Capacity: config.Limits.QueuedCommands, Activate: all.activate,
	})
	return all
}

// Close lets every shard finish its jobs and close its file.
func (all *Shards) Close() {
	all.copies.end(func(string) bool { return true })
	all.actors.Close()
}

// Awake lists the tenants that have an actor now.
func (all *Shards) Awake() []string { return all.actors.Awake() }

// Path is where a tenant's file is.
func (all *Shards) Path(tenant string) string { return all.config.Folder.Path(tenant) }

// Exists reports whether there is such a tenant.
func (all *Shards) Exists(tenant string) (bool, error) { return all.config.Journal.Exists(tenant) }

// Origin says who a job comes from.
type Origin int

const (
	// Reader is a client, whose job is refused under overload.
	Reader Origin = iota
	// Writer is a Reader whose job may create the tenant.
	Writer
	// Engine is an attempt. Its job goes first and is never refused for load.
	Engine
)

func (all *Shards) submit(tenant string, from Origin, j job) error {
	err := app.CheckTenant(tenant)
	switch {
	case err != nil:
		return err
	case from == Engine:
		err = all.actors.SendUrgent(tenant, j)
	default:
		err = all.actors.Send(tenant, j)
	}
	switch {
	case errors.Is(err, actor.ErrFull):
		return all.overloaded(tenant)
	case err != nil:
		return app.Errorf(app.Unavailable, "the server is stopping")
	}
	return nil
}

func (all *Shards) overloaded(tenant string) error {
	return app.Errorf(app.Unavailable, "tenant %s is overloaded: its limit is %d waiting requests", tenant, all.config.Limits.QueuedCommands)
}

// Do runs f on the tenant's actor, and returns once the turn has committed.
// The error is f's unless the turn failed.
func (all *Shards) Do(tenant string, from Origin, f func(*Shard) error) error {
	return all.await(tenant, from, &visit{creates: from == Writer, f: func(s *Shard, _ job) error { return f(s) }})
}

// DoSince is Do for work that began in an era. It neither changes nor creates a tenant that was restored or deleted since.
func (all *Shards) DoSince(era int64, tenant string, from Origin, f func(*Shard) error) error {
	return all.await(tenant, from, &visit{era: era, creates: from == Writer, f: func(s *Shard, _ job) error { return f(s) }})
}

func (all *Shards) await(tenant string, from Origin, v *visit) error {
	v.done, v.reader = make(chan error, 1), from == Reader
	if err := all.submit(tenant, from, v); err != nil {
		return err
	}
	return <-v.done
}

// Tell runs f on the tenant's actor if its file opens, without waiting.
func (all *Shards) Tell(tenant string, f func(*Shard)) error {
	return all.submit(tenant, Engine, control(func(s *Shard) {
		if s.open(false) == nil {
			f(s)
		}
	}))
}
