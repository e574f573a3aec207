package node

import "sync"

// beacon tells any number of goroutines that something has happened. Its zero value is ready.
type beacon struct {
	mu     sync.Mutex
	raised int64
	next   chan struct{}
}

// look returns how often it has been raised, and a channel that is closed the next time.
func (b *beacon) look() (raised int64, next <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.raised, b.next
}

// raise costs little if nobody has looked since the last time.
func (b *beacon) raise() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.raised++; b.next != nil {
		// Waking thousands takes time, and this may run on a tenant's actor.
		go close(b.next)
		b.next = nil
	}
}
