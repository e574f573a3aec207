package simulation

import (
	"context"
	"fmt"
	"net/http"
	"sync"
)

const gateService = "gate"

// gate is an outside service, at /mark, that answers only while it is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{}
	// arrived holds a channel for each mark, which its first visit closes.
	arrived map[string]chan struct{}
}

func newGate() *gate {
	g := &gate{arrived: map[string]chan struct{}{}}
	g.close()
	g.open()
	return g
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = make(chan struct{})
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.opened)
}

// arrival is called with the lock held.
func (g *gate) arrival(mark string) chan struct{} {
	if g.arrived[mark] == nil {
		g.arrived[mark] = make(chan struct{})
	}
	return g.arrived[mark]
}

func (g *gate) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	opened, arrival := g.opened, g.arrival(r.URL.Path[1:])
	select {
	case <-arrival:
	default:
		close(arrival)
	}
	g.mu.Unlock()
	select {
	case <-opened:
	case <-r.Context().Done():
	}
}

// await reports whether a request's handler has come to the gate. It will not if the request has failed.
func (g *gate) await(ctx context.Context, mark int64, answered <-chan error) bool {
	g.mu.Lock()
	arrival := g.arrival(fmt.Sprint(mark))
	g.mu.Unlock()
	for {
		select {
		case <-arrival:
			return true
		case <-ctx.Done():
			return false
		case err := <-answered:
			if err != nil {
				return false
			}
		}
	}
}
