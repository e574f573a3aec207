package main

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/actord/actord/bench/load"
)

// boards counts the posts that each board must end up with.
type boards struct {
	*system
	expected []atomic.Int64
}

const prose = "The harbour café opens at seven, and the first ferry to the islands leaves a quarter of an hour later. " +
	`Bring a coat: the forecast says \"fresh\", which here means a gale.`

func (b *boards) post(r *load.Request, board int, tags ...int) {
	b.route(r, 0, "board", board, "post")
	author := r.Random.IntN(10_000)
	r.Body = fmt.Appendf(r.Body, `{"author":{"name":"user %d","email":"user%d@example.com"},"text":"%d. %s","tags":[`, author, author, r.Random.Uint32(), prose)
	for _, tag := range tags {
		r.Body = fmt.Appendf(r.Body, `"topic-%09d",`, tag)
	}
	r.Body = append(r.Body[:len(r.Body)-1], "]}"...)
	b.expected[board].Add(1)
}

func (b *boards) audit() error {
	for board := range b.expected {
		var state struct{ Posts int64 }
		if err := readState(b.system, 0, "board", board, &state); err != nil {
			return err
		}
		if want := b.expected[board].Load(); state.Posts != want {
			return fmt.Errorf("board %d has %d posts, but %d were acknowledged", board, state.Posts, want)
		}
	}
	return nil
}

func posts(s *system) (metrics, error) {
	b := &boards{s, make([]atomic.Int64, 1000)}
	result, err := s.measure(s.plan(func(_ int64, r *load.Request) {
		b.post(r, r.Random.IntN(len(b.expected)), r.Random.IntN(8), r.Random.IntN(8))
	}))
	return metrics{}.withLatency(result), then(err, b.audit)
}

// largeState posts to a board with few tags, and to one with thousands.
func largeState(s *system) (metrics, error) {
	const tags = 5000
	b := &boards{s, make([]atomic.Int64, 2)}
	_, err := s.repeat(tags, func(n int64, r *load.Request) { b.post(r, 1, int(n)) })
	state, errState := s.state(0, "board", 1)
	small, errSmall := s.measure(s.plan(func(_ int64, r *load.Request) { b.post(r, 0, r.Random.IntN(8)) }))
	large, errLarge := s.measure(s.plan(func(_ int64, r *load.Request) { b.post(r, 1, r.Random.IntN(tags)) }))
	return metrics{
		kilobytes("state", float64(len(state))), rate("small", small.Rate()), rate("large", large.Rate()), ratio("cost", small.Rate()/large.Rate()),
	}, then(cmp.Or(err, errState, errSmall, errLarge), b.audit)
}
