package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/client"
	"github.com/actord/actord/sqlitewriter"
)

func (l *lab) natsServer() string { return filepath.Join(l.tools, "nats-server") }

// startNATS starts a cluster of three servers that sync, and returns the flag that names them.
func (s *system) startNATS() (flag string, err error) {
	var addresses [9]string
	for i := range addresses {
		if addresses[i], err = freeAddress(s.lab.ctx); err != nil {
			return "", err
		}
	}
	clients, monitors, peers := addresses[:3], addresses[3:6], addresses[6:]
	for i := range 3 {
		name := fmt.Sprint("nats", i)
		var env []string
		for variable, value := range map[string]string{
			"NAME": name, "CLIENTS": clients[i], "MONITOR": monitors[i], "PEERS": peers[i], "STORE": filepath.Join(s.dir, name),
			"ROUTE1": "nats://" + peers[0], "ROUTE2": "nats://" + peers[1], "ROUTE3": "nats://" + peers[2],
		} {
			env = append(env, fmt.Sprintf("%s=%q", variable, value))
		}
		server, err := startProcess(s.lab.ctx, filepath.Join(s.dir, name+".log"), clients[i], env,
			s.lab.natsServer(), "-c", filepath.Join(s.lab.own.root, "examples", "cluster", "nats.conf"))
		if err != nil {
			return "", err
		}
		s.helpers = append(s.helpers, server)
	}
	s.monitors = monitors
	return "--nats=" + strings.Join(clients, ","), nil
}

// startCluster makes s the first of three nodes.
func (s *system) startCluster(setup setup) error {
	nats, err := s.startNATS()
	if err != nil {
		return err
	}
	s.nodes = []*system{s}
	for i := 1; i < 3; i++ {
		other, err := s.lab.newSystem(s.name, s.token)
		if err != nil {
			return err
		}
		s.nodes = append(s.nodes, other)
	}
	for i, n := range s.nodes {
		if err := n.startNode(setup, nats, "--cluster", "--nats-monitor", "http://"+strings.Join(s.monitors, ",http://"), "--node", strconv.Itoa(i)); err != nil {
			return err
		}
	}
	return s.awaitNodes()
}

func (s *system) awaitNodes() error {
	return waitFor(s.lab.ctx, time.Minute, func() (bool, error) {
		return !slices.ContainsFunc(s.nodes, func(n *system) bool {
			status, _ := n.client.Cluster(s.lab.ctx)
			return len(status.Nodes) != len(s.nodes)
		}), nil
	})
}

// owner returns the node that has the first tenant, and one that has not.
func (s *system) owner() (owner, other *system, err error) {
	tenants, err := client.Collect(s.client.Tenants(s.lab.ctx))
	if err != nil {
		return nil, nil, err
	}
	i, err := strconv.Atoi(tenants[0].Node)
	return s.nodes[i], s.nodes[(i+1)%len(s.nodes)], err
}

func (b *books) depositsAt(n *system) load.Plan {
	plan := b.plan(b.randomDeposit)
	plan.Address = n.address
	return plan
}

// replicated compares with a peer that has no replicas.
func replicated(s *system) (metrics, error) {
	if s.source == nil {
		return deposits(1, 1000, connections)(s)
	}
	b := s.books(1, 1000)
	errFund := b.fund()
	owner, other, err := s.owner()
	if err = cmp.Or(errFund, err); err != nil {
		return nil, err
	}
	direct, errDirect := s.measure(b.depositsAt(owner))
	forwarded, errForwarded := s.measure(b.depositsAt(other))
	return append(metrics{}.withLatency(direct), rate("through another node", forwarded.Rate())), then(cmp.Or(errDirect, errForwarded), b.audit)
}

// spread sends each node its share of the load, for any tenant, as a plain load balancer does.
func spread(s *system) (metrics, error) {
	b := s.books(1000, 10)
	if err := b.fund(); err != nil {
		return nil, err
	}
	nodes := s.nodes
	if s.source == nil {
		nodes = []*system{s}
	}
	var group errgroup.Group
	var perSecond atomic.Int64
	for _, n := range nodes {
		group.Go(func() error {
			plan := b.depositsAt(n)
			plan.Connections /= len(nodes)
			result, err := s.measure(plan)
			perSecond.Add(int64(result.Rate()))
			return err
		})
	}
	err := group.Wait()
	return metrics{rate("rate", float64(perSecond.Load()))}, then(err, b.audit)
}

// failover gives the longest wait of a request while its tenant's owner ends. None may fail.
func failover(s *system) (measured metrics, err error) {
	b := s.books(1, 1000)
	if _, err := s.measure(s.plan(b.randomDeposit)); err != nil {
		return nil, err
	}
	for _, end := range []struct {
		name   string
		signal syscall.Signal
	}{{"after SIGTERM", syscall.SIGTERM}, {"after kill -9", syscall.SIGKILL}} {
		owner, other, err := s.owner()
		if err != nil {
			return nil, err
		}
		// Each turn starts with successors that have none of the tenant.
		for _, n := range s.nodes {
			if n != owner {
				_ = sqlitewriter.Remove(filepath.Join(n.data(), "tenants", "t0.db"))
			}
		}
		plan := b.depositsAt(other)
		plan.Duration, plan.Rate = 6*time.Second, 1000
		ending := time.AfterFunc(time.Second, func() { owner.signal(end.signal) })
		result, err := load.Run(s.lab.ctx, plan)
		if ending.Stop(); err == nil {
			_, err = owner.restart(end.signal)
		}
		if err = then(err, s.awaitNodes, b.audit); err != nil {
			return nil, err
		}
		measured = append(measured, millis(end.name, result.Percentile(100)))
	}
	return measured, nil
}

func publishing(s *system) (metrics, error) {
	b := s.books(1, 1000)
	without, err := s.measure(s.plan(b.randomDeposit))
	nats, errNATS := s.startNATS()
	if err = cmp.Or(err, errNATS); err != nil {
		return nil, err
	}
	s.signal(syscall.SIGTERM)
	if err := s.startNode(setup{}, nats, "--publish"); err != nil {
		return nil, err
	}
	caughtUp := func() (bool, error) {
		var account struct{ Messages int64 }
		text, err := s.call(http.MethodGet, "http://"+s.monitors[0]+"/jsz", "")
		if err == nil {
			err = json.Unmarshal(text, &account)
		}
		return account.Messages == b.deposits.Load(), err
	}
	if err := waitFor(s.lab.ctx, time.Minute, caughtUp); err != nil {
		return nil, err
	}
	with, err := s.measure(s.plan(b.randomDeposit))
	ended := time.Now()
	err = then(err, func() error { return waitFor(s.lab.ctx, time.Minute, caughtUp) })
	return metrics{rate("without", without.Rate()), rate("with", with.Rate()), millis("the last event's delay", time.Since(ended))}, err
}
