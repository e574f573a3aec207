package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/client"
)

func timerDrain(wallets int) func(*system) (metrics, error) {
	const timers = 100_000
	return func(s *system) (metrics, error) {
		b := s.books(1, wallets)
		commands, err := s.measure(s.plan(b.randomDeposit))
		if err != nil {
			return nil, err
		}
		// Setting a timer costs a few commands at most.
		moment := time.Now().Add(time.Duration(4 * timers / commands.Rate() * float64(time.Second)))
		at := "?at=" + moment.UTC().Format(time.RFC3339Nano)
		_, err = s.repeat(timers, func(n int64, r *load.Request) {
			b.randomDeposit(n, r)
			r.Path = append(r.Path, at...)
		})
		if err != nil || time.Now().After(moment) {
			return nil, fmt.Errorf("the timers were not all set before their moment: %w", err)
		}
		before, err := s.client.Status(s.lab.ctx, tenantName(0))
		if err != nil {
			return nil, err
		}
		// The last event's own time tells when it was done, however seldom this looks.
		var last client.Event
		err = waitFor(s.lab.ctx, 5*time.Minute, func() (bool, error) {
			for last, err = range s.client.Events(s.lab.ctx, tenantName(0), client.EventFilter{After: before.Position + timers - 1}) {
				return true, err
			}
			return false, nil
		})
		if err != nil {
			return nil, err
		}
		drained := timers / last.Time.Sub(moment).Seconds()
		return metrics{rate("commands", commands.Rate()), rate("timers", drained), ratio("timers/commands", drained/commands.Rate())}, b.audit()
	}
}

func sleepers(s *system) (metrics, error) {
	const tenants, watch = 10_000, 20 * time.Second
	b := s.books(tenants, 1)
	_, err := s.repeat(tenants, func(n int64, r *load.Request) {
		b.deposit(r, int(n), 1)
		r.Path = append(r.Path, "?delay=1h"...)
	})
	if err != nil {
		return nil, err
	}
	err = waitFor(s.lab.ctx, 2*time.Minute, func() (bool, error) {
		time.Sleep(time.Second)
		for tenant, err := range s.client.Tenants(s.lab.ctx) {
			if err != nil || tenant.Awake {
				return false, err
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	// The runtime goes on returning memory for a while after the last tenant sleeps.
	time.Sleep(watch)
	before := s.cpu()
	time.Sleep(watch)
	busy := metric{"CPU", 100 * (s.cpu() - before).Seconds() / watch.Seconds(), "% of a core"}
	start, err := s.restart(syscall.SIGTERM)
	return metrics{busy, millis("start", start)}, err
}

// slowProvider answers no charge until it is released, and counts those that wait.
type slowProvider struct {
	released chan struct{}
	waiting  atomic.Int64
}

func (p *slowProvider) ServeHTTP(http.ResponseWriter, *http.Request) {
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	<-p.released
}

func waiting(s *system) (metrics, error) {
	const orders = 10_000
	provider := &slowProvider{released: make(chan struct{})}
	outside := httptest.NewServer(provider)
	defer outside.Close()
	release := sync.OnceFunc(func() { close(provider.released) })
	defer release()
	err := os.WriteFile(s.configFile(), fmt.Appendf(nil, "[services.payments]\nurl = %q\n", outside.URL), 0o600)
	if err == nil {
		_, err = s.restart(syscall.SIGTERM)
	}
	if err = then(err, func() error { return s.deploy("examples/storefront") }); err != nil {
		return nil, err
	}

	b := s.books(1, 1000)
	quiet, err := s.measure(s.plan(b.randomDeposit))
	if err != nil {
		return nil, err
	}
	began := time.Now()
	_, err = s.repeat(orders, func(n int64, r *load.Request) {
		s.route(r, 0, "order", int(n), "place")
		r.Body = append(r.Body, `{"total":100}`...)
	})
	if err != nil {
		return nil, err
	}
	// A server that lets fewer wait is measured with those, well within an attempt's time limit.
	for provider.waiting.Load() < orders && time.Since(began) < 15*time.Second {
		time.Sleep(10 * time.Millisecond)
	}
	gathered := time.Since(began)
	busy, err := s.measure(s.plan(b.randomDeposit))
	memory, atOnce := s.memory(), provider.waiting.Load()
	if release(); err == nil {
		err = b.settle()
	}
	for order := 0; order < orders && err == nil; order++ {
		var state struct{ Status string }
		if err = readState(s, 0, "order", order, &state); err == nil && state.Status != "paid" {
			err = fmt.Errorf("order %d is %s", order, state.Status)
		}
	}
	if err != nil {
		return nil, err
	}
	return metrics{
		{"waiting at once", float64(atOnce), ""}, millis("until all wait", gathered), memoryUse(memory),
		rate("commands before", quiet.Rate()), rate("commands meanwhile", busy.Rate()), millis("p99 meanwhile", busy.Percentile(99)),
	}, b.audit()
}
