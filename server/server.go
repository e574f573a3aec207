// Package server is actord as a library: open a data folder, deploy modules,
// and serve the HTTP API or mount it in a server of your own.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/edge/console"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/internal/edge/telemetry"
	"github.com/actord/actord/internal/engine/cluster"
	"github.com/actord/actord/internal/engine/node"
)

// Server is an open data folder with its HTTP API.
type Server struct {
	config  Config
	node    *node.Node
	metrics *telemetry.Metrics
	// stopTracing is nil if it is off.
	stopTracing func(context.Context) error
	// nats and cluster are nil unless they are configured.
	nats    *cluster.Conn
	cluster *cluster.Cluster
	// gateway is set, and becomes the handler, once the node can serve.
	gateway atomic.Pointer[gateway.Gateway]
	handler atomic.Pointer[http.Handler]
	// failed gets what ends the server after Open has returned.
	failed chan error

	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open takes the data folder, deploys the config's modules and resumes pending
// work. If a cluster's NATS is unreachable, the server answers 503 until it has joined.
func Open(ctx context.Context, config Config) (_ *Server, err error) {
	config.Log, config.AdminToken = cmp.Or(config.Log, slog.Default()), strings.TrimSpace(config.AdminToken)
	s := &Server{config: config, metrics: telemetry.NewMetrics(), failed: make(chan error, 2)}
	s.running, s.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			s.Close(ctx)
		}
	}()
	settings := node.Config{
		Dir: config.DataDir, CacheDir: config.CacheDir, Limits: config.Limits, Services: config.Services,
		Hooks: config.Hooks, Clock: clock.System(), Log: config.Log, Meter: s.metrics,
		Journal: node.JournalConfig{AcceptLoss: config.AcceptJournalLoss},
	}
	for name, secret := range config.Hooks {
		if err := node.CheckHookSecret(secret); err != nil {
			return nil, fmt.Errorf("the secret of webhook %s: %w", name, err)
		}
	}
	if config.OTLP != "" {
		if settings.Tracer, s.stopTracing, err = telemetry.NewTracer(ctx, config.OTLP); err != nil {
			return nil, err
		}
	}
	if config.Dev {
		if err := s.markDevFolder(); err != nil {
			return nil, err
		}
	}
	if err := s.connect(&settings); err != nil {
		return nil, err
	}
	if s.node, err = node.Open(ctx, settings); err != nil {
		return nil, err
	}
	if !config.Dev {
		if err := s.unmarkDevFolder(); err != nil {
			return nil, err
		}
	}
	s.metrics.Watch(s.node)
	admin, err := s.chooseAdmin()
	switch {
	case err != nil:
		return nil, err
	case s.cluster != nil:
		err = s.join(admin)
	default:
		err = s.start(admin)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) start(admin node.Admin) error {
	if len(s.config.Native)+len(s.config.WASM) > 0 {
		if _, err := s.redeploy(s.running, s.config.Native, s.config.WASM); err != nil {
			return err
		}
	}
	config := gateway.Config{
		Node: s.node, Dev: s.config.Dev, Admin: admin,
		Origins: s.config.Origins, TrustedProxies: s.config.TrustedProxies,
		Identity: s.config.Identity, Rates: s.config.Rates, Console: console.Handler(), Metrics: s.metrics,
	}
	if s.config.NATS.Ingest {
		config.Refused = s.nats.Refused
	}
	if s.cluster != nil {
		config.Cluster = s.cluster
	}
	api, err := gateway.New(config)
	if err != nil {
		return err
	}
	if s.cluster != nil {
		if err := s.cluster.Start(api.Forwarded()); err != nil {
			return err
		}
	}
	s.node.Start()
	s.gateway.Store(api)
	s.handler.Store(new(http.Handler(api)))
	if s.config.NATS.Ingest {
		s.background.Go(func() { (&cluster.Ingest{Conn: s.nats, Node: s.node, Cluster: s.cluster}).Run(s.running) })
	}
	return nil
}

// Deploy deploys WASM files together: all take effect, or none.
func (s *Server) Deploy(ctx context.Context, options client.DeployOptions, files ...[]byte) ([]client.Deployment, error) {
	codes, err := s.node.Deployer.Prepare(ctx, nil, files)
	if err != nil {
		return nil, err
	}
	return s.node.Deployer.Deploy(ctx, options, codes...)
}

// Manifests returns what the deployed modules declare.
func (s *Server) Manifests() (manifests []*app.Manifest) {
	for _, module := range s.node.Catalog().Modules {
		manifests = append(manifests, &module.Manifest)
	}
	return manifests
}

// Handler returns the HTTP API.
func (s *Server) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load()).ServeHTTP(w, r) })
}

// Close waits for running attempts until ctx ends, interrupts the rest and
// releases the data folder. Interrupted attempts run again after the next Open.
func (s *Server) Close(ctx context.Context) {
	s.Drain(ctx)
	if s.node != nil {
		s.node.Close(ctx)
	}
	if s.cluster != nil {
		s.cluster.Close()
	}
	if s.nats != nil {
		s.nats.Close()
	}
	if s.stopTracing != nil {
		_ = s.stopTracing(ctx) // spans that the collector does not take in time are dropped
	}
}

// Drain comes before an http.Server's Shutdown. It stops ingesting, hands
// tenants to other nodes, and ends all feeds, for which Shutdown would wait in vain.
func (s *Server) Drain(ctx context.Context) {
	if s.running.Err() != nil {
		return
	}
	s.stop()
	s.background.Wait()
	if api := s.gateway.Load(); api != nil {
		if s.cluster != nil {
			s.cluster.Leave(ctx)
		}
		api.Drain()
	}
}

// Serve answers on listener until ctx ends. Then it drains requests and
// attempts for up to the config's DrainTime, and closes the server.
func (s *Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	web := &http.Server{
		Handler:           s.Handler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		WriteTimeout:      2*time.Minute + 2*s.config.Limits.AttemptTime,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	go func() { s.failed <- web.Serve(listener) }()
	select {
	case err = <-s.failed:
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.DrainTime)
	defer cancel()
	s.Drain(drain)
	_ = web.Shutdown(drain) // what has not ended by then is interrupted next
	s.Close(drain)
	return errors.Join(err, web.Close())
}
