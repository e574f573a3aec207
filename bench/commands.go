package main

import (
	"cmp"
	"syscall"
	"time"

	"github.com/actord/actord/bench/load"
)

func (m metrics) withLatency(result load.Result) metrics {
	return append(m, rate("rate", result.Rate()), millis("p50", result.Percentile(50)), millis("p99", result.Percentile(99)))
}

func deposits(tenants, wallets, clients int) func(*system) (metrics, error) {
	return func(s *system) (metrics, error) {
		b := s.books(tenants, wallets)
		if err := b.fund(); err != nil {
			return nil, err
		}
		plan := s.plan(b.randomDeposit)
		plan.Connections = clients
		result, err := s.measure(plan)
		if err != nil {
			return nil, err
		}
		return append(metrics{}.withLatency(result), memoryUse(s.memory()), metric{"on disk", folderBytes(s.data()) / float64(b.deposits.Load()), "B/command"}), b.audit()
	}
}

func transfers(tenants, wallets int) func(*system) (metrics, error) {
	return func(s *system) (metrics, error) {
		b := s.books(tenants, wallets)
		if err := b.fund(); err != nil {
			return nil, err
		}
		began := time.Now()
		result, err := load.Run(s.lab.ctx, s.plan(b.randomTransfer))
		if err == nil {
			err = b.settle()
		}
		if err != nil {
			return nil, err
		}
		return metrics{rate("rate", float64(result.Count)/time.Since(began).Seconds())}, b.audit()
	}
}

// tokenCost alternates short runs, so that a drift of the machine meets both tokens alike.
func tokenCost(s *system) (metrics, error) {
	const turns = 20
	b := s.books(1, 1000)
	plan := s.plan(b.randomDeposit)
	plan.Duration /= turns / 2
	var rates [2]float64
	for turn := -2; turn < turns; turn++ {
		which := (turn + 1) / 2 & 1
		plan.Token = []string{s.token, s.client.Token}[which]
		result, err := load.Run(s.lab.ctx, plan)
		if err != nil {
			return nil, err
		}
		if turn >= 0 {
			rates[which] += result.Rate() / (turns / 2)
		}
	}
	return metrics{rate("minted", rates[0]), rate("admin", rates[1]), ratio("minted/admin", rates[0]/rates[1])}, b.audit()
}

// paced counts latency from when each request was due to leave.
func paced(s *system) (metrics, error) {
	b := s.books(1, 1000)
	if err := b.fund(); err != nil {
		return nil, err
	}
	plan := s.plan(b.randomDeposit)
	plan.Rate = 1000
	result, err := s.measure(plan)
	if err != nil {
		return nil, err
	}
	return append(metrics{}.withLatency(result)[1:], millis("p99.9", result.Percentile(99.9))), b.audit()
}

// cold visits tenants one at a time. A restart puts them all to sleep.
func cold(s *system) (metrics, error) {
	const tenants, warmUp = 1000, 20
	b := s.books(tenants+warmUp, 1)
	visit := func(first, count int) (load.Result, error) {
		plan := s.plan(func(n int64, r *load.Request) { b.deposit(r, first+int(n), 1) })
		plan.Connections, plan.Duration, plan.Count = 1, 0, int64(count)
		return load.Run(s.lab.ctx, plan)
	}
	_, errWarm := visit(tenants, warmUp)
	before := s.memory()
	created, errNew := visit(0, tenants)
	each := (s.memory() - before) / tenants
	if _, err := s.restart(syscall.SIGTERM); cmp.Or(errWarm, errNew, err) != nil {
		return nil, cmp.Or(errWarm, errNew, err)
	}
	_, errWarm = visit(tenants, warmUp)
	woken, err := visit(0, tenants)
	return metrics{
		millis("new, p50", created.Percentile(50)), millis("sleeping, p50", woken.Percentile(50)), kilobytes("memory per open tenant", each),
	}, then(cmp.Or(errWarm, err), b.audit)
}
