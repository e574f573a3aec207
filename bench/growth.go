package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/client"
)

const million = 1_000_000

// firstCommand times one deposit.
func (b *books) firstCommand(wallet int) (time.Duration, error) {
	result, err := b.repeat(1, func(_ int64, r *load.Request) { b.deposit(r, wallet, 1) })
	return result.Percentile(50), err
}

func manyKeys(s *system) (metrics, error) {
	b := s.books(1, 1000)
	fresh, err := s.measure(s.plan(b.randomDeposit))
	for n := 0; n < 5 && err == nil; n++ {
		_, err = b.stream(million, b.anyWallet)
	}
	if err != nil {
		return nil, err
	}
	aged, err := s.measure(s.plan(b.randomDeposit))
	memory := s.memory()
	start, errStart := s.restart(syscall.SIGKILL)
	first, errFirst := b.firstCommand(0)
	return metrics{
		rate("fresh", fresh.Rate()), rate("aged", aged.Rate()), ratio("aged/fresh", aged.Rate()/fresh.Rate()),
		memoryUse(memory), millis("kill -9 to first reply", start+first),
	}, then(cmp.Or(err, errStart, errFirst), b.audit)
}

func manyWallets(s *system) (metrics, error) {
	b := s.books(1, million)
	few, errFew := s.measure(s.plan(func(_ int64, r *load.Request) { b.deposit(r, r.Random.IntN(1000), 1) }))
	_, errFund := b.stream(million, func(n int) int { return n })
	many, errMany := s.measure(s.plan(b.randomDeposit))
	return metrics{
		rate("a thousand", few.Rate()), rate("a million", many.Rate()), ratio("million/thousand", many.Rate()/few.Rate()), memoryUse(s.memory()),
	}, then(cmp.Or(errFew, errFund, errMany), b.audit)
}

// newBuild is the same module as another file, which trusts no snapshot of the old.
func newBuild(file []byte) []byte { return append(slices.Clone(file), 0, 2, 1, 'x') } // an empty custom section

func longStream(s *system) (metrics, error) {
	b := s.books(2, 2)
	_, err := b.stream(million, func(int) int { return 0 })
	var first [2]time.Duration
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		_, errStart := s.restart(signal)
		_, errWarm := b.firstCommand(2)
		if err = cmp.Or(err, errStart, errWarm); err == nil {
			first[i], err = b.firstCommand(0)
		}
	}
	file, errFile := s.lab.module(s.source, "examples/bank")
	if err = cmp.Or(err, errFile); err != nil {
		return nil, err
	}
	if _, err := s.client.Deploy(s.lab.ctx, newBuild(file), client.DeployOptions{}); err != nil {
		return nil, err
	}
	other, err := b.during(1, func() error {
		_, err := b.firstCommand(0)
		return err
	})
	return metrics{
		millis("first command, cold", first[1]), millis("first command after kill -9", first[0]),
		millis("refolding", other.Elapsed), millis("another stream's p99", other.Percentile(99)),
	}, then(err, b.audit)
}

func crowd(s *system) (metrics, error) {
	b := s.books(50_000, 1)
	began := time.Now()
	err := b.fund()
	created, memory := float64(b.tenants)/time.Since(began).Seconds(), s.memory()
	result, errRun := s.measure(s.plan(b.randomDeposit))
	memory = max(memory, s.memory())
	start, errStart := s.restart(syscall.SIGTERM)
	return metrics{rate("new tenants", created), rate("deposits", result.Rate()), memoryUse(memory), millis("start", start)},
		then(cmp.Or(err, errRun, errStart), b.audit)
}

func neighbours(s *system) (metrics, error) {
	b := s.books(2, 1000)
	if err := b.fund(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(s.lab.ctx)
	var spinning sync.WaitGroup
	defer spinning.Wait()
	defer stop()
	for range 8 {
		spinning.Go(func() {
			for ctx.Err() == nil {
				target := app.Target{Tenant: "spinner", Aggregate: "cell", ID: "a", Name: "misbehave"}
				if _, err := s.client.Run(ctx, client.Request{Target: target, Payload: []byte(`{"how":"spin"}`)}); app.CodeOf(err) != app.Timeout {
					stop()
				}
			}
		})
	}
	var flood load.Result
	quiet, err := b.during(1000, func() (err error) {
		plan := s.plan(func(_ int64, r *load.Request) { b.deposit(r, r.Random.IntN(1000), 1) })
		plan.Connections = 4 * connections
		flood, err = load.Run(s.lab.ctx, plan)
		return err
	})
	if err == nil && ctx.Err() != nil {
		err = errors.New("the guest did not spin")
	}
	return metrics{rate("the flood", flood.Rate()), millis("p50", quiet.Percentile(50)), millis("p99", quiet.Percentile(99))}, then(err, b.audit)
}
