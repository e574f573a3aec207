package apptest

import (
	"time"

	"github.com/actord/actord/client"
)

// Now returns the app's time.
func (a *App) Now() time.Time { return client.Time(a.rig.Clock.Now()) }

// RunUntilIdle returns when no reaction, timer or send is running or due, in any
// tenant, other than those that wait on a [Hang]. A retry waits for the clock, so it needs Advance.
func (a *App) RunUntilIdle() {
	a.rig.TB.Helper()
	a.attempts.awaitResumed()
	a.rig.Settle()
}

// Advance lets time pass. Each timer, deadline and retry on the way runs at its own
// moment, with all that follows from it. An attempt that hangs fails at its time limit.
func (a *App) Advance(span time.Duration) {
	a.rig.TB.Helper()
	for a.RunUntilIdle(); span > 0; a.RunUntilIdle() {
		step := a.rig.Clock.UntilNext(span)
		a.rig.Clock.Advance(step)
		span -= step
	}
}
