package reactions

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/shard"
)

// backupPause stops calls and sends between tenants for a while. Backups of several
// tenants that are made meanwhile fit together: none has received what another has not sent.
type backupPause struct {
	// crossing is read-locked by each request that is on its way between tenants.
	crossing sync.RWMutex
	// changing orders the calls of PauseForBackup.
	changing sync.Mutex
	id       string
	until    atomic.Pointer[time.Time]
}

func (p *backupPause) active() bool {
	until := p.until.Load()
	return until != nil && time.Now().Before(*until)
}

// PauseRequest begins, renews or, if Span is 0, ends the pause for a backup that its maker calls ID.
type PauseRequest struct {
	ID    string
	Span  time.Duration
	Renew bool
}

// PauseForBackup pauses calls and sends between tenants, and returns when none is on its way. If it fails, it has changed nothing.
func (e *Engine) PauseForBackup(r PauseRequest) error {
	p := &e.backupPause
	p.changing.Lock()
	defer p.changing.Unlock()
	active := p.active()
	switch ours := active && p.id == r.ID; {
	case r.Span == 0 && !ours:
		return nil
	case r.Renew && !ours:
		return app.Errorf(app.Conflict, "the hold on sends between tenants lapsed, so the tenants may not fit together")
	case active && !ours:
		return app.Errorf(app.Conflict, "another backup or restore of all tenants is running, or has only just broken off")
	case !active:
		p.crossing.Lock()
		defer p.crossing.Unlock()
	}
	p.id = r.ID
	p.until.Store(new(time.Now().Add(r.Span)))
	return nil
}

// PausedForBackup reports whether calls and sends between tenants are paused for a backup.
func (e *Engine) PausedForBackup() bool { return e.backupPause.active() }

var errPaused = app.Errorf(app.Unavailable, "calls and sends between tenants are held for a backup or a restore")

// deliver is Engine.Deliver for an attempt's request, which fails if it is for another tenant during a backup's pause.
func (a *attempt) deliver(r Request) []shard.Result {
	if p := &a.engine.backupPause; r.Tenant != a.tenant {
		// Waiting for the lock could deadlock a chain of calls with PauseForBackup.
		entered := p.crossing.TryRLock()
		if entered {
			defer p.crossing.RUnlock()
		}
		if !entered || p.active() {
			return r.Fail(errPaused)
		}
	}
	return a.engine.Deliver(a.ctx, r)
}
