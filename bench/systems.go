package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/actord/actord/client"
)

const (
	actord  = "actord"
	workerd = "workerd"
	restate = "restate"
	// baseline is actord at another commit.
	baseline = "baseline"
)

// system is a running server with an empty data folder of its own.
type system struct {
	*process
	name string
	lab  *lab
	// source is nil for a peer.
	source  *checkout
	address string
	dir     string
	// client has the admin token, and token is what the load uses.
	client *client.Client
	token  string
	launch func() (*process, error)
	// helpers are its other processes.
	helpers []*process
	// nodes is set for the first node of a cluster, and monitors where NATS runs.
	nodes    []*system
	monitors []string
	api
}

// setup says how actord is to run, where that is not as by default.
type setup struct {
	// modules are folders of the checkout. The default is the bank.
	modules []string
	// descriptors, if set, is the limit on open files.
	descriptors int
	cluster     bool
}

func (l *lab) newSystem(name, token string) (s *system, err error) {
	s = &system{name: name, lab: l, token: token, source: map[string]*checkout{actord: l.own, baseline: l.baseline}[name]}
	if s.address, err = freeAddress(l.ctx); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(l.scratch, name+"-"); err != nil {
		return nil, err
	}
	s.client = client.New("http://"+s.address, s.token)
	s.api = nativeAPI{s}
	return s, nil
}

func (l *lab) start(name string, setup setup) (*system, error) {
	s, err := l.newSystem(name, rand.Text())
	if err != nil {
		return nil, err
	}
	switch name {
	case actord, baseline:
		err = s.startActord(setup)
	case workerd:
		err = s.startWorkerd()
	case restate:
		err = s.startRestate()
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func (s *system) memory() float64 {
	total := s.process.memory()
	for _, helper := range s.helpers {
		total += helper.memory()
	}
	return total
}

func (s *system) data() string { return filepath.Join(s.dir, "data") }

func (s *system) configFile() string { return filepath.Join(s.dir, "config.toml") }

func (s *system) run(env []string, argv ...string) (err error) {
	s.launch = func() (*process, error) {
		return startProcess(s.lab.ctx, filepath.Join(s.dir, "log"), s.address, env, argv...)
	}
	s.process, err = s.launch()
	return err
}

// restart ends the server with signal, and returns how long the next one takes to listen.
func (s *system) restart(signal syscall.Signal) (took time.Duration, err error) {
	s.signal(signal)
	s.client.HTTP.CloseIdleConnections()
	began := time.Now()
	s.process, err = s.launch()
	return time.Since(began), err
}

func (s *system) close() {
	for _, n := range s.nodes {
		if n != s {
			n.close()
		}
	}
	if s.process != nil && s.name == actord && s.lab.Profile != "" {
		s.signal(syscall.SIGTERM)
	} else if s.process != nil {
		s.signal(syscall.SIGKILL)
	}
	for _, helper := range s.helpers {
		helper.signal(syscall.SIGKILL)
	}
	_ = os.RemoveAll(s.dir)
	// What this run left unwritten must not slow the next.
	syscall.Sync()
}

func (s *system) startNode(setup setup, flags ...string) error {
	l, config := s.lab, s.configFile()
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		return err
	}
	argv := []string{s.source.binary, "serve", "--data", s.data(), "--listen", s.address, "--config", config, "--cache", filepath.Join(l.scratch, s.name+"-cache")}
	if argv = append(argv, flags...); setup.descriptors > 0 {
		argv = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, setup.descriptors), "sh"}, argv...)
	}
	return s.run([]string{"ACTORD_ADMIN_TOKEN=" + s.client.Token, "ACTORD_CPU_PROFILE=" + l.Profile}, argv...)
}

func (s *system) startActord(setup setup) (err error) {
	if setup.cluster {
		err = s.startCluster(setup)
	} else {
		err = s.startNode(setup)
	}
	if err != nil {
		return err
	}
	if setup.modules == nil {
		setup.modules = []string{"examples/bank"}
	}
	for _, dir := range setup.modules {
		if err := s.deploy(dir); err != nil {
			return err
		}
	}
	minted, err := s.client.Mint(s.lab.ctx, client.TokenRequest{Subject: "bench", Tenants: []string{"*"}})
	s.token = minted.Token
	return err
}

func (s *system) deploy(dir string) error {
	file, err := s.lab.module(s.source, dir)
	if err == nil {
		_, err = s.client.Deploy(s.lab.ctx, file, client.DeployOptions{})
	}
	return err
}
