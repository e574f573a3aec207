// Package simulation runs the real engine of one node through faults, and checks its guarantees.
//
// A seed makes a plan: requests, their duplicates, deploys, steps of the clock,
// faults of the disk and crashes. The plan is the same each time. The order in
// which goroutines run is not controlled, so a fault may strike other work when
// a seed runs again, and a failure may need several runs to return.
//
// After the plan the faults stop, and the node must finish its work. The
// checkers then compare what clients were told with the tenants' events. They
// share no code with the engine or the handlers.
package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/simulation/disk"
	"github.com/actord/actord/reactions"
)

// clients bounds the requests that are under way at once.
const clients = 4

// Module is WASM code in one of two forms. The node stores a File, and loads it
// at each start. It is handed a Compiled one anew, which takes no time.
type Module struct {
	Compiled app.Module
	File     []byte
}

// Modules holds the bank, the ledger, the fixture and the vault.
type Modules [4]Module

// Config describes one run.
type Config struct {
	Seed    uint64
	Crashes int
	Modules Modules
	// Dir is an empty folder. CacheDir keeps compiled code.
	Dir, CacheDir string
	Log           *slog.Logger
}

type simulation struct {
	machine
	ctx      context.Context
	modules  Modules
	plan     *plan
	disk     *disk.Disk
	provider *provider
	history  history
	report   Report

	// armed is the crash that is to come.
	armed *crash
	// busy holds a token for each client that waits for an answer.
	busy    chan struct{}
	waiting sync.WaitGroup
}

// Run runs one seed. An error names the guarantees that were broken.
func Run(ctx context.Context, config Config) (Report, error) {
	s, err := newSimulation(ctx, config)
	if err != nil {
		return Report{}, err
	}
	defer s.disk.Unmount()
	err = s.run()
	s.stop()
	s.waiting.Wait()
	s.report.Counts = s.disk.Counts()
	return s.report, err
}

func newSimulation(ctx context.Context, config Config) (s *simulation, err error) {
	s = &simulation{ctx: ctx, modules: config.Modules, plan: newPlan(config.Seed, config.Crashes), busy: make(chan struct{}, clients)}
	limits := app.DefaultLimits()
	limits.IdleTime, limits.OpenShards = s.plan.idleTime, s.plan.openShards
	limits.OnceWindow = 10 * 24 * time.Hour // a seed's outages can add up to more than the default
	// A busy machine must not fail a handler that is merely waiting for a core.
	limits.CommandTime, limits.QueryTime = limits.AttemptTime, limits.AttemptTime
	s.provider = &provider{pass: s.pass, lease: 2 * limits.AttemptTime, keys: map[string][]string{}}
	s.config = node.Config{Dir: config.Dir, CacheDir: config.CacheDir, Limits: limits, Log: config.Log, Services: map[string]reactions.Service{
		"provider": {URL: "http://provider.test", Transport: rig.Transport{Handler: s.provider}},
	}}
	s.config.Journal = s.plan.journal
	s.clock.Store(clock.NewManual(rig.Epoch))
	s.disk, err = disk.Mount(config.Dir, config.Seed)
	return s, err
}

func (s *simulation) run() error {
	if err := s.start(s.ctx, 0); err != nil {
		return err
	}
	if err := s.deploy(s.ctx, s.modules[:]...); err != nil {
		return err
	}
	for i, step := range s.plan.steps {
		err := s.revive()
		if err == nil {
			err = step.take(s)
		}
		if err != nil {
			return fmt.Errorf("step %d, %T: %w", i, step, err)
		}
	}
	return s.heal()
}

// concurrently runs f as one of the clients.
func (s *simulation) concurrently(f func()) {
	s.busy <- struct{}{}
	s.waiting.Go(func() {
		f()
		<-s.busy
	})
}

func (s *simulation) arm(c *crash) {
	if s.armed = c; c != nil {
		s.disk.Arm(c.at)
	}
}

// revive starts a new node if the disk has halted. Stopping the old one only
// frees its memory, since nothing that it does reaches the files any more.
func (s *simulation) revive() error {
	for s.disk.Halted() {
		c, resume, count := s.armed, s.disk.Resume, &s.report.Kills
		if c.losesPower {
			resume, count = s.disk.LosePower, &s.report.PowerLosses
		}
		s.config.Log.Info("the simulation crashes the node", "power_lost", c.losesPower)
		s.stop()
		s.waiting.Wait()
		if err := resume(); err != nil {
			return err
		}
		*count++
		s.arm(c.next)
		if err := s.start(s.ctx, c.downtime); err != nil && !s.disk.Halted() {
			return fmt.Errorf("%s: the node does not start: %w", lost, err)
		}
		if s.node != nil && s.node.Deployer.App().Revision < s.revision {
			return fmt.Errorf("%s: deploy %d is gone", lost, s.revision)
		}
	}
	return nil
}
