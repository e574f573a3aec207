package wasmhost

import (
	"sync"
	"time"
)

// alarm rings when a call runs past its limit. Setting a timer can wake a
// thread, which takes longer than most calls. So the timer is left running
// between calls, and looks at the call in progress when it fires.
type alarm struct {
	ring func()

	mu    sync.Mutex
	timer *time.Timer
	// deadline is zero between calls, and firesAt while the timer is not set.
	deadline, firesAt time.Time
	rang              bool
}

func (a *alarm) begin(limit time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.deadline = time.Now().Add(limit); a.firesAt.IsZero() || a.deadline.Before(a.firesAt) {
		a.set()
	}
}

// end reports whether the alarm has rung.
func (a *alarm) end() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.deadline = time.Time{}
	return a.rang
}

func (a *alarm) set() {
	if a.firesAt = a.deadline; a.timer == nil {
		a.timer = time.AfterFunc(time.Until(a.deadline), a.fire)
	} else {
		a.timer.Reset(time.Until(a.deadline))
	}
}

func (a *alarm) fire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch a.firesAt = (time.Time{}); {
	case a.deadline.IsZero():
	case time.Now().Before(a.deadline):
		a.set()
	default:
		a.rang = true
		a.ring()
	}
}

// stop lets go of the timer, which keeps the instance in memory.
func (a *alarm) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
}
