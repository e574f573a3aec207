package main

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/actord/actord/bench/load"
)

var symbols = []string{"ALDR", "BRCH", "CEDR", "DGWD", "ELMS", "FIRS", "GNKO", "HZEL"}

// trades alternates runs of the bank and of the portfolio, so that a drift of the machine meets both alike.
func trades(s *system) (metrics, error) {
	const turns = 3
	bank, expected := s.books(1, 1000), make([]atomic.Int64, 1000)
	buy := func(r *load.Request, portfolio, symbol int) {
		s.route(r, 0, "portfolio", portfolio, "buy")
		r.Body = fmt.Appendf(r.Body, `{"symbol":%q,"quantity":"%.3f","price":"%.2f"}`, symbols[symbol], 1+r.Random.Float64()*50, 1+r.Random.Float64()*500)
		expected[portfolio].Add(1)
	}
	_, err := s.repeat(len(expected)*len(symbols), func(n int64, r *load.Request) { buy(r, int(n)/len(symbols), int(n)%len(symbols)) })
	state, errState := s.state(0, "portfolio", 0)
	if err = cmp.Or(err, errState); err != nil {
		return nil, err
	}
	plans := [2]load.Plan{s.plan(bank.randomDeposit), s.plan(func(_ int64, r *load.Request) {
		buy(r, r.Random.IntN(len(expected)), r.Random.IntN(len(symbols)))
	})}
	var rates [2]float64
	for turn := range 2 * turns {
		plan := plans[turn%2]
		plan.Duration /= turns
		result, err := s.measure(plan)
		if err != nil {
			return nil, err
		}
		rates[turn%2] += result.Rate() / turns
	}
	for portfolio := range expected {
		var state struct{ Trades int64 }
		if err := readState(s, 0, "portfolio", portfolio, &state); err != nil {
			return nil, err
		}
		if want := expected[portfolio].Load(); state.Trades != want {
			return nil, fmt.Errorf("portfolio %d has %d trades, but %d were acknowledged", portfolio, state.Trades, want)
		}
	}
	return metrics{
		kilobytes("state", float64(len(state))), rate("bank", rates[0]), rate("portfolio", rates[1]), ratio("portfolio/bank", rates[1]/rates[0]),
	}, bank.audit()
}
