package reactions

const (
	// poolSize bounds a queue's claims that are not waiting on the outside. That many can share a sync.
	poolSize = 64
	// guestsPerPool bounds how many of a reaction's claims run at once. Each uses a
	// guest instance, and more of them would push each other out of the CPU's caches.
	guestsPerPool = 16
)

// pool limits the concurrency of one queue in one tenant. A claim is a member until
// it ends or waits on something outside the tenant. The pool belongs to the actor.
type pool struct {
	members, started, maxStarted int
	// unstarted claims are durable, and wait to start.
	unstarted []*claim
}

// place is where a claim stands in its pool.
type place int

const (
	outsidePool place = iota
	inPool
	startedInPool
)

func (r *runner) pool(queue string) *pool {
	p := r.pools[queue]
	if p == nil {
		p = &pool{maxStarted: poolSize}
		if isReaction(queue) {
			p.maxStarted = guestsPerPool
		}
		r.pools[queue] = p
	}
	return p
}

// anyUnstarted reports whether claims wait to start, which only this runner can see to.
func (r *runner) anyUnstarted() bool {
	for _, p := range r.pools {
		if len(p.unstarted) > 0 {
			return true
		}
	}
	return false
}

func (p *pool) room() int { return poolSize - p.members }

func (p *pool) join(member *claim) {
	member.place = inPool
	p.members++
}

// admit starts a member whose claim is synced, now or when others leave.
func (p *pool) admit(member *claim) {
	p.unstarted = append(p.unstarted, member)
	p.advance()
}

func (p *pool) leave(member *claim) {
	if member.place == startedInPool {
		p.started--
	}
	if member.place != outsidePool {
		p.members--
	}
	member.place = outsidePool
	p.advance()
}

func (p *pool) advance() {
	for len(p.unstarted) > 0 && p.started < p.maxStarted {
		next := p.unstarted[0]
		if p.unstarted[0], p.unstarted = nil, p.unstarted[1:]; next.place == outsidePool {
			next.runner.engine.running.Done() // it was dropped while it waited
			continue
		}
		next.place = startedInPool
		p.started++
		next.start()
	}
}
