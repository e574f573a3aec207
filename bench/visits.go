package main

import (
	"syscall"
	"time"

	"github.com/actord/actord/bench/load"
)

// visitAll sends each tenant one deposit.
func (b *books) visitAll() (load.Result, error) {
	return b.repeat(b.tenants, func(n int64, r *load.Request) { b.deposit(r, int(n)*b.wallets, 1) })
}

// visits sends every request to another tenant, first to new ones and then, after a restart,
// to sleeping ones. They are more than actord keeps open, so its rates include closing files.
func visits(s *system) (metrics, error) {
	b := s.books(5000, 1)
	created, err := b.visitAll()
	if err == nil {
		_, err = s.restart(syscall.SIGTERM)
	}
	if err != nil {
		return nil, err
	}
	woken, err := b.visitAll()
	return metrics{rate("new", created.Rate()), rate("sleeping", woken.Rate())}, then(err, b.audit)
}

// recovery kills the server just after a load on all tenants, and counts until each has taken another command.
func recovery(s *system) (metrics, error) {
	b := s.books(1000, 10)
	if err := b.fund(); err != nil {
		return nil, err
	}
	if _, err := s.measure(s.plan(b.randomDeposit)); err != nil {
		return nil, err
	}
	listening, err := s.restart(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	_, err = b.visitAll()
	return metrics{millis("until it listens", listening), millis("until all have answered", listening+time.Since(began))}, then(err, b.audit)
}
