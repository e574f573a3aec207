package shard

import (
	"sync"

	"github.com/actord/actord/internal/base/descriptors"
)

const (
	descriptorsPerShard = 3
	// maxOpenShards bounds memory where the descriptor limit is very high.
	maxOpenShards = 4096
	// victimSample is how many open shards are compared to find one to close.
	victimSample = 16
)

// openFiles bounds the shards that have their file open. One that needs a place
// asks a long idle one to close its file, which that does after its next turn.
type openFiles struct {
	mu   sync.Mutex
	free int
	// open holds the shards that were not asked yet; asked counts the others.
	open    map[*Shard]struct{}
	asked   int
	waiting []fileWaiter
}

type fileWaiter struct {
	shard    *Shard
	admitted chan struct{}
}

func newOpenFiles(limit int) *openFiles {
	if limit == 0 {
		limit = min(max(descriptors.ForTenants()/descriptorsPerShard, 1), maxOpenShards)
	}
	return &openFiles{free: limit, open: map[*Shard]struct{}{}}
}

func (f *openFiles) acquire(s *Shard) {
	admitted := make(chan struct{})
	f.mu.Lock()
	f.waiting = append(f.waiting, fileWaiter{s, admitted})
	f.balance()
	f.mu.Unlock()
	<-admitted
}

func (f *openFiles) release(s *Shard) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, unasked := f.open[s]; unasked {
		delete(f.open, s)
	} else {
		f.asked--
	}
	f.free++
	f.balance()
}

func (f *openFiles) balance() {
	for ; f.free > 0 && len(f.waiting) > 0; f.free-- {
		next := f.waiting[0]
		f.waiting[0], f.waiting = fileWaiter{}, f.waiting[1:]
		f.open[next.shard] = struct{}{}
		close(next.admitted)
	}
	for ; f.asked < len(f.waiting) && len(f.open) > 0; f.asked++ {
		victim := f.victim()
		delete(f.open, victim)
		victim.mailbox.PostUrgent(control(func(s *Shard) { s.yielding = s.store != nil }))
	}
}

func (f *openFiles) victim() (oldest *Shard) {
	sampled := 0
	for s := range f.open {
		if oldest == nil || s.lastTurn.Load() < oldest.lastTurn.Load() {
			oldest = s
		}
		if sampled++; sampled == victimSample {
			break
		}
	}
	return oldest
}
