package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/simulation/disk"
)

const (
	// outage is longer than any delay in a plan, so all that waits is overdue after it.
	outage = 3 * time.Hour
	// year is how wrong the clock is around some crashes.
	year = 365 * 24 * time.Hour
)

// plan is all that a seed decides. It is made before the node starts, so
// nothing that the engine does can change it.
type plan struct {
	journal    node.JournalConfig
	idleTime   time.Duration
	openShards int
	requests   []*request
	steps      []step
}

// step is something that a client, an operator or the machine does. Its error is a broken guarantee.
type step interface {
	take(s *simulation) error
}

type (
	// submit sends a request, for the first time or not.
	submit struct{ *request }
	// look reads a wallet, and the total of its tenant's read model.
	look struct{ stream }
	// deploy deploys one of the modules as new code.
	deploy struct{ module int }
	// rebuild builds a tenant's read model anew.
	rebuild struct{ tenant string }
	// pass lets time pass.
	pass struct{ span time.Duration }
	// setClock steps the wall clock.
	setClock struct{ by time.Duration }
	// rest leaves the node alone for long enough that tenants sleep.
	rest struct{}
	// restart stops the node cleanly, and starts it after downtime.
	restart struct{ downtime time.Duration }
	// trouble gives the disk a fault, and mend takes all such away.
	trouble struct{ disk.Fault }
	mend    struct{}
	// await brings on a crash whose call has not come by the time that all clients are answered.
	await struct{}
	// crash ends the process at a call to the disk.
	crash struct {
		at         disk.Fault
		losesPower bool
		downtime   time.Duration
		// next, if set, is armed before the node starts again, so it can strike the recovery.
		next *crash
	}
)

type planner struct {
	author
	// offset is how far the wall clock has been stepped.
	offset time.Duration
}

func newPlan(seed uint64, crashes int) *plan {
	p := &planner{Rand: rand.New(rand.NewPCG(seed, 1))}
	made := &plan{idleTime: pick(p.Rand, time.Millisecond, 3*time.Millisecond, time.Minute), openShards: pick(p.Rand, 0, 0, 2)}
	// Short segments are trimmed all the time, so that faults and crashes meet that too.
	made.journal = node.JournalConfig{
		SaveTime: pick(p.Rand, time.Millisecond, 10*time.Millisecond, time.Minute), SegmentBytes: pick[int64](p.Rand, 1<<10, 8<<10, 1<<20),
		SegmentAge: pick(p.Rand, 5*time.Millisecond, time.Minute),
	}
	for _, tenant := range tenants {
		made.steps = append(made.steps, submit{p.closing(tenant)})
	}
	for crashes > 0 {
		next := p.crash(16)
		if crashes--; crashes > 0 && p.IntN(5) == 0 {
			next.next = new(p.crash(4))
			crashes--
		}
		round := append(p.steps(p.IntN(12)), next)
		round = append(append(round, p.steps(4+p.IntN(8))...), await{})
		if p.IntN(8) == 0 {
			wrong := pick(p.Rand, year, -year)
			round = slices.Concat([]step{rest{}, setClock{wrong}}, round, p.steps(p.IntN(4)), []step{setClock{-wrong}})
			// An operation that breaks off under a clock which is a year behind looks a year old afterwards,
			// and is rightly left to an operator, since its callee may have forgotten the call.
			round = slices.DeleteFunc(round, func(s step) bool {
				request, submits := s.(submit)
				return wrong < 0 && submits && request.IsOperation()
			})
		}
		made.steps = append(made.steps, round...)
	}
	// Where steps follow the last crash, the node has to get over their faults without a restart.
	if p.IntN(2) == 0 {
		made.steps = append(append(made.steps, p.trouble()), p.steps(12)...)
	}
	made.requests = p.requests
	made.markRewound()
	return made
}

func (p *plan) markRewound() {
	setBack := false
	for _, step := range slices.Backward(p.steps) {
		switch step := step.(type) {
		case setClock:
			setBack = setBack || step.by < 0
		case submit:
			step.rewound = setBack
		}
	}
}

func (p *planner) steps(count int) (steps []step) {
	for range count {
		steps = append(steps, p.step())
	}
	return steps
}

func (p *planner) step() step {
	switch n := p.IntN(100); {
	case n < 48:
		return submit{p.next()}
	case n < 56:
		return submit{p.requests[len(p.requests)-1]} // which is likely to be running still
	case n < 64:
		return submit{pick(p.Rand, p.requests...)}
	case n < 71:
		return look{p.wallet()}
	case n < 79:
		return pass{pick(p.Rand, time.Second, 5*time.Second, p.span())}
	case n < 82:
		return p.setClock()
	case n < 84:
		return deploy{p.IntN(len(Modules{}))}
	case n < 85:
		return rebuild{pick(p.Rand, tenants...)}
	case n < 89:
		return rest{}
	case n < 90:
		return restart{pick(p.Rand, 0, outage)}
	case n < 96:
		return p.trouble()
	default:
		return mend{}
	}
}

// setClock makes steps that add up to an hour at most.
func (p *planner) setClock() step {
	by := pick(p.Rand, time.Hour, -time.Hour)
	if p.offset == by {
		by = -by
	}
	p.offset += by
	return setClock{by}
}

// moment picks one of the next calls. Reads and writes are many times more frequent than the rest.
func (p *planner) moment(trouble disk.Trouble, within int) disk.Fault {
	on := pick(p.Rand, disk.All, disk.Reads, disk.Writes, disk.Syncs, disk.Syncs, disk.Names)
	if on&(disk.Reads|disk.Writes) != 0 {
		within *= 8
	}
	return disk.Fault{Trouble: trouble, On: on, After: p.IntN(within)}
}

func (p *planner) trouble() step {
	if p.IntN(3) == 0 {
		return trouble{disk.Fault{Trouble: disk.Full, On: disk.Writes, After: p.IntN(40), Lasts: 1 + p.IntN(100)}}
	}
	fault := p.moment(disk.Errors, 6)
	fault.Lasts = pick(p.Rand, 1, 1, 2, 10)
	return trouble{fault}
}

func (p *planner) crash(within int) crash {
	return crash{at: p.moment(disk.Halt, within), losesPower: p.IntN(3) > 0, downtime: pick(p.Rand, 0, time.Second, p.span(), outage)}
}
