package clock

import (
	"slices"
	"sync"
	"time"
)

// Manual is a Clock that moves only when told to.
type Manual struct {
	mu          sync.Mutex
	now, steady int64
	alarms      []*alarm
	watchers    map[*func()]struct{}
}

type alarm struct {
	// hand is the Manual's now or steady.
	hand   *int64
	moment int64
	ring   func()
}

// NewManual returns a clock that stands at start.
func NewManual(start time.Time) *Manual {
	return &Manual{now: start.UnixMicro(), steady: start.UnixMicro(), watchers: map[*func()]struct{}{}}
}

// Now implements Clock.
func (c *Manual) Now() int64 { return c.read(&c.now) }

// Steady implements Clock.
func (c *Manual) Steady() int64 { return c.read(&c.steady) }

func (c *Manual) read(hand *int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *hand
}

// At implements Clock.
func (c *Manual) At(moment int64, f func()) func() { return c.set(&alarm{&c.now, moment, f}) }

// After implements Clock.
func (c *Manual) After(span time.Duration, f func()) func() {
	return c.set(&alarm{&c.steady, c.Steady() + span.Microseconds(), f})
}

// OnSetBack implements Clock.
func (c *Manual) OnSetBack(f func()) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers[&f] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, &f)
	}
}

func (c *Manual) set(a *alarm) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.moment <= *a.hand {
		go a.ring()
		return func() {}
	}
	c.alarms = append(c.alarms, a)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.alarms = slices.DeleteFunc(c.alarms, func(other *alarm) bool { return other == a })
	}
}

// Advance lets span pass, and returns after the callbacks that fell due.
func (c *Manual) Advance(span time.Duration) { c.move(span, span) }

// Step sets the wall clock forward or back while no time passes.
func (c *Manual) Step(by time.Duration) { c.move(by, 0) }

// UntilNext returns the time to the next callback, or limit if that is sooner.
func (c *Manual) UntilNext(limit time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.alarms {
		if micros := a.moment - *a.hand; micros <= limit.Microseconds() {
			limit = time.Duration(micros) * time.Microsecond
		}
	}
	return limit
}

func (c *Manual) move(wall, steady time.Duration) {
	c.mu.Lock()
	c.now += wall.Microseconds()
	c.steady += steady.Microseconds()
	var due []*alarm
	c.alarms = slices.DeleteFunc(c.alarms, func(a *alarm) bool {
		if a.moment <= *a.hand {
			due = append(due, a)
		}
		return a.moment <= *a.hand
	})
	if wall < 0 {
		for f := range c.watchers {
			due = append(due, &alarm{ring: *f})
		}
	}
	c.mu.Unlock()
	for _, a := range due {
		a.ring()
	}
}
