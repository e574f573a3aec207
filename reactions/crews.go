package reactions

const (
	// crewSize bounds a queue's claims that are not waiting on the outside. So many share a sync.
	crewSize = 64
	// guestsPerCrew bounds those of a reaction that run at once. Each holds a
	// guest instance, and more of them would push each other out of the CPU's caches.
	guestsPerCrew = 16
)

// crew is the claims of one queue in one shard, until they end or go outside. It belongs to the actor.
type crew struct {
	members, started, maxStarted int
	// unstarted claims are synced, and wait to start.
	unstarted []*claim
}

// place is where a claim stands in its crew.
type place int

const (
	outsideCrew place = iota
	inCrew
	startedInCrew
)

func (s *scheduler) crew(queue string) *crew {
	c := s.crews[queue]
	if c == nil {
		c = &crew{maxStarted: crewSize}
		if isReaction(queue) {
			c.maxStarted = guestsPerCrew
		}
		s.crews[queue] = c
	}
	return c
}

// anyUnstarted reports whether claims wait to start, which only this scheduler can see to.
func (s *scheduler) anyUnstarted() bool {
	for _, c := range s.crews {
		if len(c.unstarted) > 0 {
			return true
		}
	}
	return false
}

func (c *crew) room() int { return crewSize - c.members }

func (c *crew) join(member *claim) {
	member.place = inCrew
	c.members++
}

// admit starts a member whose claim is synced, now or when others leave.
func (c *crew) admit(member *claim) {
	c.unstarted = append(c.unstarted, member)
	c.advance()
}

func (c *crew) leave(member *claim) {
	if member.place == startedInCrew {
		c.started--
	}
	if member.place != outsideCrew {
		c.members--
	}
	member.place = outsideCrew
	c.advance()
}

func (c *crew) advance() {
	for len(c.unstarted) > 0 && c.started < c.maxStarted {
		next := c.unstarted[0]
		if c.unstarted[0], c.unstarted = nil, c.unstarted[1:]; next.place == outsideCrew {
			next.scheduler.engine.running.Done() // it was dropped while it waited
			continue
		}
		next.place = startedInCrew
		c.started++
		next.start()
	}
}
