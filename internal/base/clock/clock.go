// Package clock gives the engine its time, so that tests can move it.
package clock

import (
	"context"
	"sync/atomic"
	"time"
)

// Clock tells the time in microseconds since the Unix epoch, and calls back.
// Callbacks must not block.
type Clock interface {
	// Now is the wall clock, which an operator may step either way.
	Now() int64
	// Steady starts at the wall clock and then only counts the time that passes.
	Steady() int64
	// At calls f once Now has reached moment.
	At(moment int64, f func()) (cancel func())
	// After calls f once Steady has moved on by span.
	After(span time.Duration, f func()) (cancel func())
	// OnSetBack calls f soon after each time that Now was set back.
	OnSetBack(f func()) (cancel func())
}

// Tolerance is the step back, in microseconds, that is waited out. It covers
// the corrections of a synchronised clock, and the skew between nodes.
const Tolerance = int64(5 * time.Second / time.Microsecond)

// System returns the machine's clock.
func System() Clock { return system{started: time.Now()} }

type system struct{ started time.Time }

func (system) Now() int64 { return time.Now().UnixMicro() }

func (c system) Steady() int64 { return c.started.UnixMicro() + time.Since(c.started).Microseconds() }

func (system) After(span time.Duration, f func()) func() {
	timer := time.AfterFunc(span, f)
	return func() { timer.Stop() }
}

// longestWait bounds how late At is after a step of the wall clock, which
// Go's timers do not notice.
const longestWait = time.Minute

func (c system) At(moment int64, f func()) func() {
	var timer atomic.Pointer[time.Timer]
	var cancelled atomic.Bool
	var arm func()
	arm = func() {
		wait := min(moment-c.Now(), longestWait.Microseconds())
		timer.Store(time.AfterFunc(time.Duration(max(wait, 0))*time.Microsecond, func() {
			switch {
			case cancelled.Load():
			case c.Now() < moment:
				arm()
			default:
				f()
			}
		}))
	}
	arm()
	return func() {
		cancelled.Store(true)
		timer.Load().Stop()
	}
}

func (c system) OnSetBack(f func()) func() {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		// No portable call reports a step, so the two clocks are compared.
		ticks := time.Tick(time.Duration(Tolerance) * time.Microsecond)
		for highest := c.Now() - c.Steady(); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			lead := c.Now() - c.Steady()
			if highest = max(highest, lead); lead < highest-Tolerance {
				highest = lead
				f()
			}
		}
	}()
	return cancel
}
