package main

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/client"
)

// checkTotal compares the ledger with what was acknowledged, and returns how long it took to answer.
func (b *books) checkTotal() (time.Duration, error) {
	began := time.Now()
	answer, err := b.client.Query(b.lab.ctx, tenantName(0), "total", nil, false)
	took := time.Since(began)
	var want int64
	for i := range b.expected {
		want += b.expected[i].Load()
	}
	if err == nil && string(answer.Result) != fmt.Sprintf(`{"total":%d}`, want) {
		err = fmt.Errorf("the ledger has %s, but %d was acknowledged", answer.Result, want)
	}
	return took, err
}

// awaitModels returns when no read model is building.
func (s *system) awaitModels() error {
	return waitFor(s.lab.ctx, 5*time.Minute, func() (bool, error) {
		models, err := s.client.ReadModels(s.lab.ctx, tenantName(0))
		return !slices.ContainsFunc(models, func(m client.ReadModel) bool { return m.Building }), err
	})
}

func ledgerCost(s *system) (metrics, error) {
	b := s.books(1, 1000)
	without, err := s.measure(s.plan(b.randomDeposit))
	if err = then(err, func() error { return s.deploy("examples/ledger") }, s.awaitModels); err != nil {
		return nil, err
	}
	with, err := s.measure(s.plan(b.randomDeposit))
	lag, errTotal := b.checkTotal()
	return metrics{
		rate("without", without.Rate()), rate("with", with.Rate()), {"cost", 100 * (1 - with.Rate()/without.Rate()), "%"}, millis("catching up", lag),
	}, cmp.Or(err, errTotal)
}

func pointQueries(s *system) (metrics, error) {
	b := s.books(1, 1000)
	if err := b.fund(); err != nil {
		return nil, err
	}
	result, err := s.measure(s.plan(func(_ int64, r *load.Request) {
		r.Get, r.Path = true, strconv.AppendInt(append(r.Path, "/v1/tenants/t0/queries/balance?id=w"...), r.Random.Int64N(1000), 10)
	}))
	return metrics{}.withLatency(result), err
}

// during sends deposits to one wallet at a gentle rate for as long as work takes.
func (b *books) during(wallet int, work func() error) (load.Result, error) {
	var done atomic.Bool
	var errWork error
	var working sync.WaitGroup
	working.Go(func() {
		errWork = work()
		done.Store(true)
	})
	plan := b.plan(func(_ int64, r *load.Request) { b.deposit(r, wallet, 1) })
	plan.Duration, plan.Rate, plan.Stop = 0, 500, &done
	result, err := load.Run(b.lab.ctx, plan)
	working.Wait()
	return result, cmp.Or(errWork, err)
}

func rebuild(s *system) (metrics, error) {
	const events = 1_000_000
	b := s.books(1, 1000)
	imported, err := b.importFile(events)
	if err = then(err, func() error { return s.deploy("examples/ledger") }, s.awaitModels); err != nil {
		return nil, err
	}
	commands, err := b.during(0, func() error {
		return then(s.client.Rebuild(s.lab.ctx, tenantName(0), "balances"), s.awaitModels)
	})
	_, errTotal := b.checkTotal()
	return metrics{
		rate("import", imported), rate("rebuild", events/commands.Elapsed.Seconds()), millis("commands' p99", commands.Percentile(99)),
	}, cmp.Or(err, errTotal)
}

func subscribers(s *system) (metrics, error) {
	const count = 5000
	b := s.books(1, 1)
	if err := b.fund(); err != nil {
		return nil, err
	}
	before := s.memory()
	feeds := make([]*bufio.Reader, count)
	for i := range feeds {
		conn, err := new(net.Dialer).DialContext(s.lab.ctx, "tcp", s.address)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprintf(conn, "GET /v1/tenants/t0/events HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\nAuthorization: Bearer %s\r\n\r\n", s.token)
		feeds[i] = bufio.NewReaderSize(conn, 1024)
		if err := skipTo(feeds[i], "id: 1\n"); err != nil {
			return nil, err
		}
	}
	each, began := (s.memory()-before)/count, time.Now()
	err := b.fund()
	for _, feed := range feeds {
		err = then(err, func() error { return skipTo(feed, "id: 2\n") })
	}
	return metrics{kilobytes("memory each", each), millis("an event to all", time.Since(began))}, err
}

func skipTo(feed *bufio.Reader, wanted string) error {
	for {
		if line, err := feed.ReadString('\n'); err != nil || line == wanted {
			return err
		}
	}
}
