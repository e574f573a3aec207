package actor_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/actor"
)

// worker runs the functions that it is sent.
type worker struct {
	mailbox *actor.Mailbox[func()]
	sleep   func() bool
}

func (w worker) Turn() {
	if f, ok := w.mailbox.Take(); ok {
		f()
	}
}

func (w worker) Sleep() bool { return w.sleep() }

func newSystem(idle time.Duration, wake func(), sleep func() bool) *actor.System[func()] {
	return actor.NewSystem(actor.Config[func()]{Idle: idle, Capacity: 2, Activate: func(_ string, mailbox *actor.Mailbox[func()]) actor.Actor {
		wake()
		return worker{mailbox, sleep}
	}})
}

func TestANameHasOneActorAtATimeAndLosesNoMessage(t *testing.T) {
	var alive, overlaps, activations, handled atomic.Int64
	system := newSystem(time.Microsecond, func() {
		if activations.Add(1); alive.Add(1) > 1 {
			overlaps.Add(1)
		}
	}, func() bool {
		time.Sleep(20 * time.Microsecond)
		alive.Add(-1)
		return true
	})
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for range 200 {
				_ = system.SendUrgent("a", func() { handled.Add(1) })
				time.Sleep(50 * time.Microsecond)
			}
		})
	}
	senders.Wait()
	system.Close()
	require.Zero(t, overlaps.Load())
	require.Equal(t, int64(800), handled.Load())
	require.GreaterOrEqual(t, activations.Load(), int64(2))
	require.ErrorIs(t, system.Send("a", nil), actor.ErrClosed)
}

func TestUrgentMessagesPassAFullMailbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := newSystem(time.Hour, func() {}, func() bool { return true })
		busy := make(chan struct{})
		_ = system.Send("a", func() { <-busy })
		synctest.Wait()
		var order []int
		errs := []error{
			system.Send("a", func() { order = append(order, 1) }), system.Send("a", func() { order = append(order, 2) }),
			system.Send("a", func() { order = append(order, 3) }), system.SendUrgent("a", func() { order = append(order, 4) }),
		}
		close(busy)
		system.Close()
		require.Equal(t, []int{4, 1, 2}, order)
		require.Equal(t, []error{nil, nil, actor.ErrFull, nil}, errs)
	})
}

func TestAnActorSleepsWhenItIsIdleAndWilling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var willing atomic.Bool
		system := newSystem(time.Minute, func() {}, willing.Load)
		_ = system.Send("a", func() {})
		time.Sleep(90 * time.Second)
		willing.Store(true)
		awake := len(system.Awake())
		time.Sleep(time.Minute)
		require.Equal(t, 1, awake)
		require.Empty(t, system.Awake())
	})
}
