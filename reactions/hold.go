package reactions

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/shard"
)

// hold stops calls and sends between tenants for a while. Backups of several
// tenants that are made meanwhile fit together: none has received what another has not sent.
type hold struct {
	// crossing is held for reading by each request that is between tenants.
	crossing sync.RWMutex
	// changing orders the calls of Hold.
	changing sync.Mutex
	id       string
	until    atomic.Pointer[time.Time]
}

func (h *hold) active() bool {
	until := h.until.Load()
	return until != nil && time.Now().Before(*until)
}

// HoldRequest begins, renews or, if Span is 0, ends the hold that its maker calls ID.
type HoldRequest struct {
	ID    string
	Span  time.Duration
	Renew bool
}

// Hold returns when nothing is between tenants. If it fails, it has changed nothing.
func (e *Engine) Hold(r HoldRequest) error {
	h := &e.hold
	h.changing.Lock()
	defer h.changing.Unlock()
	active := h.active()
	switch ours := active && h.id == r.ID; {
	case r.Span == 0 && !ours:
		return nil
	case r.Renew && !ours:
		return app.Errorf(app.Conflict, "the hold on sends between tenants lapsed, so the tenants may not fit together")
	case active && !ours:
		return app.Errorf(app.Conflict, "another backup or restore of all tenants is running, or has only just broken off")
	case !active:
		h.crossing.Lock()
		defer h.crossing.Unlock()
	}
	h.id = r.ID
	h.until.Store(new(time.Now().Add(r.Span)))
	return nil
}

var errHeld = app.Errorf(app.Unavailable, "calls and sends between tenants are held for a backup or a restore")

// deliver is Engine.Deliver for an attempt's request.
func (a *attempt) deliver(r Request) []shard.Result {
	if h := &a.engine.hold; r.Tenant != a.tenant {
		// Waiting for the lock could deadlock a chain of calls with Hold.
		entered := h.crossing.TryRLock()
		if entered {
			defer h.crossing.RUnlock()
		}
		if !entered || h.active() {
			return r.Fail(errHeld)
		}
	}
	return a.engine.Deliver(a.ctx, r)
}
