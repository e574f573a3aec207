package apptest

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// awaitTime bounds, in real time, the wait for calls that may never come.
const awaitTime = 30 * time.Second

// stage is where a call hangs.
type stage int

const (
	beforeService stage = iota
	afterService
)

// Hang holds the calls to a service until Release. Meanwhile the test can go on: RunUntilIdle
// and Advance do not wait for the handlers that it holds. It lasts through a crash or a restart.
type Hang struct {
	app   *App
	at    stage
	paths []string
	// arrived is raised by each call.
	arrived chan struct{}

	mu       sync.Mutex
	calls    []heldCall
	released bool
}

// heldCall waits until ctx ends, which resume or the end of its attempt brings about.
type heldCall struct {
	ctx    context.Context
	resume context.CancelFunc
}

// Hang holds calls before the service's stand-in gets them: all, or those to the paths given.
func (a *App) Hang(service string, paths ...string) *Hang {
	a.rig.TB.Helper()
	return a.hang(service, beforeService, paths)
}

// HangReplies is Hang for a service that does its work, and whose reply does not come.
func (a *App) HangReplies(service string, paths ...string) *Hang {
	a.rig.TB.Helper()
	return a.hang(service, afterService, paths)
}

func (a *App) hang(name string, at stage, paths []string) *Hang {
	a.rig.TB.Helper()
	if a.services[name] == nil {
		a.rig.TB.Fatalf("there is no service %q to hang; give New the option Service(%[1]q, handler)", name)
	}
	h := &Hang{app: a, at: at, paths: paths, arrived: make(chan struct{}, 1)}
	a.services[name].add(h)
	return h
}

func (h *Hang) matches(request *http.Request, at stage) bool {
	return h.at == at && (len(h.paths) == 0 || slices.Contains(h.paths, request.URL.Path))
}

// enter reports whether the call must wait. If so it calls hold, before Await can see the call.
func (h *Hang) enter(call heldCall, hold func(context.Context)) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released {
		return false
	}
	hold(call.ctx)
	h.calls = append(h.calls, call)
	select {
	case h.arrived <- struct{}{}:
	default:
	}
	return true
}

// Held returns how many calls hang now.
func (h *Hang) Held() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = slices.DeleteFunc(h.calls, func(call heldCall) bool { return call.ctx.Err() != nil })
	return len(h.calls)
}

// Await returns when at least n calls hang. It does not move the clock.
func (h *Hang) Await(n int) {
	h.app.rig.TB.Helper()
	for late := time.After(awaitTime); h.Held() < n; {
		select {
		case <-h.arrived:
		case <-late:
			h.app.rig.TB.Fatalf("%d calls hang after %v, and not %d", h.Held(), awaitTime, n)
		}
	}
}

// Release lets the calls go on, holds no later ones, and runs until idle.
func (h *Hang) Release() {
	h.app.rig.TB.Helper()
	h.mu.Lock()
	h.released = true
	for _, call := range h.calls {
		call.resume()
	}
	h.mu.Unlock()
	h.app.RunUntilIdle()
}
