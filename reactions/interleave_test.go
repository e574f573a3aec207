package reactions_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
)

// model is what an instance must do, kept apart from the engine.
type model struct {
	running bool
	log     []string
	// deadline is when "a" is due, or zero.
	deadline time.Duration
	queue    []entry
	// blocked means that the head of the queue has a letter.
	blocked bool
	giveUps int
	// applied counts the handled events, each of which adds 1 to a cell.
	applied int64
}

type entry struct {
	command, label string
	at, deadline   time.Duration
	failures       int
}

// run handles all that is due at now.
func (m *model) run(now time.Duration) {
	for !m.blocked {
		if m.running && m.deadline != 0 && m.deadline <= now && (len(m.queue) == 0 || m.deadline < m.queue[0].at) {
			m.log, m.deadline = append(m.log, "a"), 0
			continue
		}
		if len(m.queue) == 0 {
			return
		}
		next := &m.queue[0]
		if !m.running && next.command != "begin" {
			m.queue = m.queue[1:]
			continue
		}
		if next.failures > 0 {
			next.failures--
			m.blocked, m.giveUps = true, m.giveUps+1
			return
		}
		if !m.running {
			m.running, m.log, m.deadline = true, nil, 0
		}
		m.log, m.applied, m.running = append(m.log, next.label), m.applied+1, next.command != "end"
		if next.deadline != 0 {
			m.deadline = next.at + next.deadline
		}
		m.queue = m.queue[1:]
	}
}

type interleaving struct {
	*World
	random *rand.Rand
	now    time.Duration
	models map[string]*model
}

func (x *interleaving) emit(flow, label string) {
	e := entry{command: []string{"begin", "poke", "poke", "poke", "end"}[x.random.IntN(5)], label: label, at: x.now}
	c := cue{Flow: flow, Steps: steps(Add(flow, 1), Fetch(label))}
	if x.random.IntN(3) == 0 {
		// No event shares a deadline's moment, and no two deadlines do.
		e.deadline = time.Duration(1+x.random.IntN(5))*time.Minute + time.Duration(1+x.random.IntN(999_999))*time.Microsecond
		c.A = &e.deadline
	}
	if x.random.IntN(4) == 0 {
		e.failures = 1 + x.random.IntN(2)
	}
	// A handler that was interrupted visits again, so a failure lasts until its letter is retried.
	x.Provider.Answer(label, map[bool]int{true: 400, false: 200}[e.failures > 0])
	signal(x.World, e.command, label, c)
	x.models[flow].queue = append(x.models[flow].queue, e)
}

func (x *interleaving) settleLetter(flow string, retry bool) {
	m := x.models[flow]
	x.Settle()
	if m.run(x.now); !m.blocked {
		return
	}
	m.blocked = false
	id := instances(x.World)[flow].Letter
	var err error
	if head := m.queue[0]; retry {
		if head.failures == 0 {
			x.Provider.Answer(head.label, 200)
		}
		_, err = x.Client.RetryLetter(x.TB.Context(), x.Tenant, id, false)
	} else {
		m.queue, m.running = m.queue[1:], false
		_, err = x.Client.DiscardLetter(x.TB.Context(), x.Tenant, id)
	}
	require.NoError(x.TB, err)
}

func (x *interleaving) step(n int) {
	flow := fmt.Sprint("f", x.random.IntN(len(x.models)))
	switch choice := x.random.IntN(20); {
	case choice < 10:
		x.emit(flow, fmt.Sprint("e", n))
	case choice < 14:
		span := time.Duration(1+x.random.IntN(3)) * time.Minute
		x.now += span
		x.Clock.Step(span) // without waiting, so that steps and deadlines pile up
	case choice < 17:
		x.settleLetter(flow, true)
	case choice < 18:
		x.settleLetter(flow, false)
	case choice < 19:
		x.Restart()
	default:
		x.Deploy(Fixture(x.TB))
	}
}

func (x *interleaving) check() {
	t := x.TB
	x.Settle()
	letters := map[string]int{}
	for _, status := range []string{"open", "retried", "discarded"} {
		for letter, err := range x.Client.Letters(t.Context(), x.Tenant, status, client.LetterFilter{}) {
			require.NoError(t, err)
			letters[letter.Instance]++
		}
	}
	events := x.Events()
	for flow, m := range x.models {
		m.run(x.now)
		instance := instances(x.World)[flow]
		failures := len(slices.DeleteFunc(slices.Clone(events), func(e client.Event) bool { return e.AggregateID != flow || e.Type != "ProcessFailed" }))
		require.Equal(t, fmt.Sprint(strings.Join(m.log, " "), m.applied, m.giveUps, m.giveUps, m.blocked), fmt.Sprint(strings.Join(logOf(x.World, instance), " "), x.Cell(flow).Total, letters[flow], failures, instance.Status == "failed"), flow+": log, effects, letters, failures and whether it is parked")
	}
}

func TestNoInterleavingLosesDoublesOrReordersAnInstancesEvents(t *testing.T) {
	slow.Test(t)
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			x := &interleaving{World: New(t), random: rand.New(rand.NewPCG(seed, 0)), models: map[string]*model{"f0": {}, "f1": {}, "f2": {}}}
			x.Add("exists", 1)
			for n := 0; n < 150 && x.now < fixture.FlowTimeout-time.Hour; n++ {
				if x.step(n); n%25 == 24 {
					x.check()
				}
			}
		})
	}
}
