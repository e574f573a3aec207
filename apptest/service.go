package apptest

import (
	"context"
	"net/http"
	"slices"
	"sync"
)

// service is the way from the server to the stand-in for an outside service.
type service struct {
	next     http.RoundTripper
	life     *life
	attempts *attempts

	mu    sync.Mutex
	hangs []*Hang
}

func (s *service) add(h *Hang) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangs = append(s.hangs, h)
}

func (s *service) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := s.pass(request, beforeService); err != nil {
		return nil, err
	}
	response, err := s.next.RoundTrip(request)
	if stopped := s.pass(request, afterService); stopped != nil {
		return nil, stopped
	}
	return response, err
}

// pass returns when the call may go on from a stage, or else when the attempt has ended.
func (s *service) pass(request *http.Request, at stage) error {
	ctx := request.Context()
	s.mu.Lock()
	hangs := slices.Clone(s.hangs)
	s.mu.Unlock()
	for _, h := range hangs {
		if h.matches(request, at) && s.life.alive() {
			s.wait(ctx, h)
		}
	}
	if !s.life.alive() {
		// An error now would be stored as a failed attempt, where a crash leaves a lost one.
		<-ctx.Done()
	}
	return ctx.Err()
}

func (s *service) wait(ctx context.Context, h *Hang) {
	ctx, resume := context.WithCancel(ctx)
	defer resume()
	if h.enter(heldCall{ctx, resume}, s.attempts.hold) {
		<-ctx.Done()
	}
}
