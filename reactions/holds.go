package reactions

import "context"

// claimKey finds, in the context of an outside call, the claim that waits for it.
type claimKey struct{}

// Hold is for a test's stand-in for a service, and ctx derives from that of a call to it. Until
// ctx ends, Settle does not wait for the task behind the call, so that the test can move its clock.
func Hold(ctx context.Context) {
	if c, ok := ctx.Value(claimKey{}).(*claim); ok {
		c.runner.engine.everHeld.Store(true)
		c.hold.Store(&ctx)
		c.runner.poke()
	}
}

// progressing is busy without the claims that are held, and the queues that wait for their slots.
func (r *runner) progressing() bool {
	if !r.engine.everHeld.Load() {
		return r.busy()
	}
	for _, c := range r.claims {
		if hold := c.hold.Load(); hold == nil || (*hold).Err() != nil {
			return true
		}
	}
	for _, request := range r.waiting {
		if r.engine.slots.granted(request) {
			return true
		}
	}
	return false
}
