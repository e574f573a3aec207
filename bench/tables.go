package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/client"
)

// shops is the tenants of bench/shop in one system, with how much each must have sold.
type shops struct {
	*system
	expected []atomic.Int64
}

func (s *shops) order(r *load.Request, transaction string, tenant, items int) {
	quantity := 1 + r.Random.Int64N(100)
	r.Path = fmt.Appendf(r.Path, "/v1/tenants/t%d/operations/%s", tenant, transaction)
	r.Body = fmt.Appendf(r.Body, `{"item":"i%d","quantity":%d}`, r.Random.IntN(items), quantity)
	s.expected[tenant].Add(quantity)
}

func (s *shops) audit() error {
	for tenant := range s.expected {
		var answer struct{ Result struct{ Sold int64 } }
		text, err := s.call(http.MethodGet, fmt.Sprintf("%s/v1/tenants/t%d/queries/sold", s.client.URL, tenant), "")
		if err := then(err, func() error { return json.Unmarshal(text, &answer) }); err != nil {
			return err
		}
		if want := s.expected[tenant].Load(); answer.Result.Sold != want {
			return fmt.Errorf("tenant %d has sold %d, but %d was acknowledged", tenant, answer.Result.Sold, want)
		}
	}
	return nil
}

func orders(tenants, items int) func(*system) (metrics, error) {
	return func(s *system) (metrics, error) {
		all := &shops{s, make([]atomic.Int64, tenants)}
		if _, err := s.repeat(tenants, func(n int64, r *load.Request) { all.order(r, "buy", int(n), items) }); err != nil {
			return nil, err
		}
		result, err := s.measure(s.plan(func(_ int64, r *load.Request) { all.order(r, "buy", r.Random.IntN(tenants), items) }))
		if err != nil {
			return nil, err
		}
		return append(metrics{}.withLatency(result), memoryUse(s.memory())), all.audit()
	}
}

// churn sends nothing while it waits for the keys to expire, and for the tenant to sleep again.
func churn(s *system) (metrics, error) {
	const updates, rows, wait = 1_000_000, 10, app.MinOnceWindow + 4*time.Minute
	all := &shops{s, make([]atomic.Int64, 1)}
	result, err := s.repeat(updates, func(_ int64, r *load.Request) { all.order(r, "count", 0, rows) })
	if err != nil {
		return nil, err
	}
	tenants := filepath.Join(s.data(), "tenants")
	before := folderBytes(tenants)
	select {
	case <-time.After(wait):
	case <-s.lab.ctx.Done():
	}
	return metrics{rate("rate", result.Rate()), kilobytes("file, with the keys", before), kilobytes("file, afterwards", folderBytes(tenants))}, all.audit()
}

// watchers times a transaction from its request until the last of all users' sockets has the new result.
func watchers(s *system) (metrics, error) {
	add := func(n int) error {
		_, err := s.client.Run(s.lab.ctx, client.Request{Tenant: "t0", Name: "add", Payload: fmt.Appendf(nil, `{"list":"a","title":"item %d"}`, n)})
		return err
	}
	return s.fanOut(1000, add, func(n int) (string, string, error) {
		minted, err := s.client.Mint(s.lab.ctx, client.TokenRequest{Subject: fmt.Sprint("user", n), Role: app.User, Tenants: []string{"t0"}})
		return minted.Token, `{"ref":1,"type":"watch","name":"items","payload":{"list":"a"}}`, err
	}, func(n int) string { return fmt.Sprintf(`"item %d"}]`, n) })
}
