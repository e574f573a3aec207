package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/internal/engine/cluster"
	"github.com/actord/actord/internal/engine/node"
)

// NATS says how a server uses NATS. Its zero value needs none.
type NATS = cluster.Config

// joinPause separates tries to join a cluster.
const joinPause = 500 * time.Millisecond

// connect prepares a node's use of NATS, and does not wait for it.
func (s *Server) connect(config *node.Config) (err error) {
	settings := &s.config.NATS
	if settings.Cluster && settings.Node == "" {
		host, _ := os.Hostname()
		settings.Node, _, _ = strings.Cut(host, ".")
	}
	if err := settings.Check(); err != nil {
		return err
	}
	member := filepath.Join(config.Dir, cluster.MemberFile)
	if _, err := os.Stat(member); err == nil && !settings.Cluster {
		return fmt.Errorf("the data folder belongs to a cluster, so its files may be out of date; start with --cluster, "+
			"or remove %s to serve them as they are", member)
	}
	if settings.Cluster && len(s.config.Native) > 0 {
		return errors.New("native modules cannot run in a cluster, since other nodes would lack them")
	}
	if settings.URL == "" {
		return nil
	}
	if s.nats, err = cluster.Connect(*settings, config.Log); err != nil {
		return err
	}
	if settings.Publish {
		publisher := cluster.NewPublisher(s.nats)
		_ = publisher.EnsureStream(s.running) // so that consumers find the stream; else with the first event
		config.Publisher = publisher
	}
	config.Unpublish = s.nats.Unpublish
	if settings.Cluster {
		s.cluster = cluster.New(s.nats, config)
	}
	return nil
}

// join tries once. While NATS is the obstacle it goes on in the background, and requests are told why.
func (s *Server) join(admin node.Admin) error {
	err := s.cluster.Join(s.node, admin, s.config.AdminToken)
	if err == nil {
		return s.startMember()
	}
	if app.CodeOf(err) != app.Unavailable {
		return err
	}
	s.config.Log.Warn("the node has not joined its cluster yet", "error", err)
	s.handler.Store(new(gateway.Unready(err, s.config.Origins)))
	s.background.Go(func() {
		for app.CodeOf(err) == app.Unavailable {
			s.handler.Store(new(gateway.Unready(err, s.config.Origins)))
			select {
			case <-time.After(joinPause):
				err = s.cluster.Join(s.node, admin, s.config.AdminToken)
			case <-s.running.Done():
				return
			}
		}
		if err == nil {
			err = s.startMember()
		}
		if err != nil {
			s.handler.Store(new(gateway.Unready(err, s.config.Origins)))
			s.failed <- err
		}
	})
	return nil
}

// startMember starts a node that has joined, with the cluster's admin token.
func (s *Server) startMember() error {
	if err := s.saveAdmin(s.cluster.Secrets.Admin); err != nil {
		return err
	}
	if err := s.start(s.cluster.Secrets.Admin); err != nil {
		return err
	}
	s.background.Go(func() {
		s.cluster.FollowAdmin(s.running, func(admin node.Admin) {
			s.gateway.Load().SetAdmin(admin)
			if err := s.saveAdmin(admin); err != nil {
				s.config.Log.Warn("the cluster's new admin token could not be noted in the data folder", "error", err)
			}
		})
	})
	return nil
}
