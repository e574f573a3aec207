package shard

import (
	"time"

	"github.com/actord/actord/internal/storage/store"
)

// Attempts would starve on a busy stream if others could move it between their
// load and their commit. So an attempt holds what it loads until it commits,
// calls outside or has had holdTime. A hold only makes conflicts rare: the
// commit checks versions regardless.
const (
	holdTime = 50 * time.Millisecond
	// handoverTime is how long a turn waits for a holder that others queue
	// behind, so that a line of attempts shares one sync.
	handoverTime = 200 * time.Microsecond
)

// clockKey is the gate of the shard's clock, which stands still while it is held.
var clockKey = store.Key{}

// gate parks the jobs for a stream that is held, or whose state is being folded.
type gate struct {
	holder *Stage
	fold   *fold
	// Parked commands go before parked attempts, so a command waits for one hold at most.
	commands, loads []job
}

func (g *gate) blocked() bool { return g.holder != nil || g.fold != nil }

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

// awaitTurn parks j if another attempt holds the stream, unless that attempt
// is itself waiting for stage.
func (s *Shard) awaitTurn(key store.Key, j job, stage *Stage) error {
	g := s.gates[key]
	if g == nil || g.holder == nil {
		return nil
	}
	for holder, hops := g.holder, 0; holder != nil && hops <= len(s.gates); hops++ {
		if holder == stage {
			return nil
		}
		if holder.awaited == nil {
			break
		}
		holder = holder.awaited.holder
	}
	return s.park(g, j, stage)
}

func (s *Shard) hold(key store.Key, stage *Stage) {
	g := s.gate(key)
	if g.holder != nil {
		return
	}
	g.holder = stage
	stage.held = append(stage.held, key)
	if stage.expiry == nil {
		var expiry *time.Timer
		expiry = time.AfterFunc(holdTime, func() {
			s.mailbox.PostUrgent(control(func(s *Shard) {
				if stage.expiry == expiry {
					s.releaseHolds(stage)
				}
			}))
		})
		stage.expiry = expiry
	}
}

func (s *Shard) releaseHolds(stage *Stage) {
	if stage.expiry != nil {
		stage.expiry.Stop()
	}
	for _, key := range stage.held {
		s.gates[key].holder = nil
		s.reopen(key)
	}
	stage.held, stage.expiry = nil, nil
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
		if g.holder != nil && len(g.loads) > 0 {
			return true
		}
	}
	return false
}
