package reactions

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// identityLocks lets one delivery of a keyed operation run at a time, so that a
// repeat waits for the first one's reply. It is safe for concurrent use.
type identityLocks struct {
	mu sync.Mutex
	// unlocked has a channel for each locked identity, which unlock closes.
	unlocked map[store.ID]chan struct{}
}

func (l *identityLocks) lock(ctx context.Context, identity store.ID) error {
	for {
		l.mu.Lock()
		unlocked := l.unlocked[identity]
		if unlocked == nil {
			l.unlocked[identity] = make(chan struct{})
		}
		l.mu.Unlock()
		if unlocked == nil {
			return nil
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return app.Errorf(app.Timeout, "an earlier delivery of the call is still running")
		}
	}
}

func (l *identityLocks) unlock(identity store.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.unlocked[identity])
	delete(l.unlocked, identity)
}

func (l *identityLocks) locked(identity store.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unlocked[identity] != nil
}

func (l *identityLocks) all() []store.ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.unlocked))
}
