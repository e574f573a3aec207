package gateway

import (
	"context"
	"math"
	"sync"

	"github.com/actord/actord/app"
)

// sockets counts the open ones, which an http.Server does not wait for.
type sockets struct {
	mu      sync.Mutex
	running sync.WaitGroup
}

func (s *sockets) enter(draining context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if draining.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Drain ends all feeds and sockets, whose clients then resume elsewhere or later.
func (g *Gateway) Drain() {
	g.sockets.mu.Lock()
	g.drain()
	g.sockets.mu.Unlock()
	g.sockets.running.Wait()
}

var errStopping = app.Errorf(app.Unavailable, "the server is stopping")

// lifetime ends with the request, its token or the server.
func (g *Gateway) lifetime(r *request) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(r.Context())
	stopDraining, stopExpiring := context.AfterFunc(g.draining, func() { cancel(errStopping) }), func() {}
	stopWatching := context.AfterFunc(g.tokens.admin.Load().valid, func() { cancel(errRevoked) })
	if r.who.expires != math.MaxInt64 {
		stopExpiring = g.node.Config.Clock.At(r.who.expires, func() { cancel(errExpired) })
	}
	context.AfterFunc(ctx, func() {
		stopDraining()
		stopWatching()
		stopExpiring()
	})
	return ctx, cancel
}
