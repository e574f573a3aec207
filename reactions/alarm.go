package reactions

import (
	"time"

	"github.com/actord/actord/internal/storage/store"
)

// A shard with work and failing storage looks again after these delays.
const (
	firstStorageDelay = time.Second
	maxStorageDelay   = 30 * time.Second
)

// WakeIndex remembers which sleeping tenants have work. It may be early, never late.
type WakeIndex interface {
	// Awake durably notes that tenant is to be woken after a crash.
	Awake(tenant string) error
	// Asleep notes when to wake tenant, which may be store.Never, and whether a
	// deploy should wake it sooner.
	Asleep(tenant string, due int64, failing bool) error
	// Abandoned says that the tenant was taken away while it may have had work.
	Abandoned(tenant string)
	// NoteLetters notes how many open letters a tenant has, for operators to find them.
	NoteLetters(tenant string, open int64)
}

// alarm gets a tenant a turn when its next task is due: by a timer while it is
// awake, and through the WakeIndex while it sleeps or after a crash.
type alarm struct {
	scope
	// tasksChanged is set from a change to the tasks until the index has the tenant as awake.
	tasksChanged bool
	// indexed is set while the index has the tenant as awake.
	indexed bool
	// due is what the index is told when the tenant goes to sleep.
	due int64
	// at is when the timer rings, or 0 if it must be set anew. cancel stops it.
	at     int64
	cancel func()
	// storageDelay is the last wait for storage to work again, or 0 if it works.
	storageDelay time.Duration
}

func newAlarm(in scope) alarm {
	return alarm{scope: in, due: store.Never, at: store.Never, cancel: func() {}}
}

// set sets the timer for the first task that is not due yet, or for a sweep of keys. A task that is due
// but has to wait needs none: the end of its wait causes a turn.
func (a *alarm) set(now int64) {
	a.due = store.Never
	at := int64(store.Never)
	for _, due := range a.shard.Store().Queues() {
		if due > now {
			at = min(at, due)
		} else {
			a.due = 0 // since the index goes by the wall clock, which may be behind the shard's
		}
	}
	if sweep := a.shard.Sweep(); sweep != store.Never {
		at, a.tasksChanged = min(at, sweep), a.tasksChanged || !a.indexed
	}
	a.due = min(a.due, at)
	if at != a.at {
		a.cancel()
		if a.at = at; at != store.Never {
			a.cancel = a.engine.clock.At(at, func() { a.shard.Post(func() { a.at = 0 }) })
		}
	}
}

// distrustIndex is for a file that has just opened. Another node may have changed the index while it was closed.
func (a *alarm) distrustIndex() { a.tasksChanged, a.indexed = a.tasksChanged || a.indexed, false }

// noteAwake must succeed before changed tasks commit, or a crash could leave them with nothing to wake their tenant.
func (a *alarm) noteAwake() error {
	if !a.indexed {
		if err := a.engine.wake.Awake(a.shard.Tenant()); err != nil {
			return err
		}
	}
	a.indexed, a.tasksChanged = true, false
	return nil
}

func (a *alarm) noteAsleep(failing bool) error {
	if a.due != store.Never && a.shard.Ahead() {
		a.due = 0
	}
	if !a.indexed {
		return nil
	}
	err := a.engine.wake.Asleep(a.shard.Tenant(), a.due, failing)
	if err != nil {
		// The index may have taken it all the same, so it must hear again that the tenant is awake.
		a.indexed, a.tasksChanged = false, true
	}
	return err
}

func (a *alarm) mayHaveWork() bool { return a.indexed || a.tasksChanged || a.due != store.Never }

// retryStorage causes a later turn if there may be work, which nothing else would prompt.
func (a *alarm) retryStorage() {
	if a.mayHaveWork() {
		a.cancel()
		a.storageDelay = min(max(2*a.storageDelay, firstStorageDelay), maxStorageDelay)
		a.at, a.cancel = 0, a.engine.clock.After(a.storageDelay, a.poke)
	}
}

// abandon forgets a tenant that has moved to another node, and leaves the index to its next owner.
func (a *alarm) abandon() {
	a.cancel()
	if a.mayHaveWork() {
		a.engine.wake.Abandoned(a.shard.Tenant())
	}
	*a = newAlarm(a.scope)
}
