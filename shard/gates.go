package shard

import (
	"time"

	"github.com/actord/actord/internal/storage/store"
)

// Attempts would starve on a busy stream if others could move it between their
// load and their commit. So an attempt locks each stream that it loads, until it
// commits, calls outside or has had lockTime. A lock only makes conflicts rare: the
// commit checks versions regardless.
const (
	lockTime = 50 * time.Millisecond
	// handoverTime is how long a turn waits for an attempt whose lock others
	// wait for, so that a line of attempts shares one sync.
	handoverTime = 200 * time.Microsecond
)

// clockKey is the gate of the shard's clock, which stands still while an attempt has locked it.
var clockKey = store.Key{}

// gate parks the jobs for a stream that is locked, or whose state is being folded.
type gate struct {
	lockedBy *Stage
	fold     *fold
	// Parked commands go before attempts' parked loads, so a command waits for one lock at most.
	commands, loads []job
}

func (g *gate) blocked() bool { return g.lockedBy != nil || g.fold != nil }

func (s *Shard) gate(key store.Key) *gate {
	g := s.gates[key]
	if g == nil {
		g = &gate{}
		s.gates[key] = g
	}
	return g
}

// park sets j aside until g opens. stage is nil for a command or a read.
func (s *Shard) park(g *gate, j job, stage *Stage) error {
	switch {
	case stage != nil:
		stage.awaited = g
		g.loads = append(g.loads, j)
	case len(g.commands) >= s.all.config.Limits.QueuedCommands:
		return s.all.overloaded(s.tenant)
	default:
		g.commands = append(g.commands, j)
	}
	return errParked
}

// awaitUnlocked parks j if another attempt has locked the stream. To avoid a deadlock it lets
// j pass if that attempt is itself waiting for stage, directly or through others.
func (s *Shard) awaitUnlocked(key store.Key, j job, stage *Stage) error {
	g := s.gates[key]
	if g == nil || g.lockedBy == nil {
		return nil
	}
	for owner, hops := g.lockedBy, 0; owner != nil && hops <= len(s.gates); hops++ {
		if owner == stage {
			return nil
		}
		if owner.awaited == nil {
			break
		}
		owner = owner.awaited.lockedBy
	}
	return s.park(g, j, stage)
}

// lock gives a stream to stage, unless another attempt has it. All of a stage's locks end together.
func (s *Shard) lock(key store.Key, stage *Stage) {
	g := s.gate(key)
	if g.lockedBy != nil {
		return
	}
	g.lockedBy = stage
	stage.locked = append(stage.locked, key)
	if stage.expiry == nil {
		var expiry *time.Timer
		expiry = time.AfterFunc(lockTime, func() {
			s.mailbox.PostUrgent(control(func(s *Shard) {
				if stage.expiry == expiry {
					s.unlockAll(stage)
				}
			}))
		})
		stage.expiry = expiry
	}
}

func (s *Shard) unlockAll(stage *Stage) {
	if stage.expiry != nil {
		stage.expiry.Stop()
	}
	for _, key := range stage.locked {
		s.gates[key].lockedBy = nil
		s.reopen(key)
	}
	stage.locked, stage.expiry = nil, nil
}

// reopen resumes what is parked at a gate.
func (s *Shard) reopen(key store.Key) {
	g := s.gates[key]
	s.resumed, g.commands = append(s.resumed, g.commands...), nil
	if len(g.loads) == 0 {
		s.admitLoads(key)
	} else {
		s.resumed = append(s.resumed, control(func(s *Shard) { s.admitLoads(key) }))
	}
}

// admitLoads runs parked loads until one locks the stream, and removes a gate that nothing waits at.
func (s *Shard) admitLoads(key store.Key) {
	for g := s.gates[key]; g != nil && !g.blocked(); g = s.gates[key] {
		if len(g.loads) == 0 {
			delete(s.gates, key)
			return
		}
		load := g.loads[0]
		g.loads[0], g.loads = nil, g.loads[1:]
		s.runJob(load)
	}
}

// contended reports whether attempts queue behind one that is about to commit.
func (s *Shard) contended() bool {
	for _, g := range s.gates {
		if g.lockedBy != nil && len(g.loads) > 0 {
			return true
		}
	}
	return false
}
