// Package telemetry gives what the engine observes to Prometheus and OpenTelemetry.
package telemetry

import (
	"cmp"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
)

// Metrics is one node's. It implements observe.Meter.
type Metrics struct {
	http.Handler
	factory promauto.Factory

	requests, commands, attempts *prometheus.HistogramVec
	commits, batches             prometheus.Histogram
	events                       prometheus.Counter
	missedTimers                 *prometheus.CounterVec
	// applied spares most commands the lookup of their labels.
	applied prometheus.Observer
}

// NewMetrics returns metrics that are all zero.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), factory: promauto.With(registry)}
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: "actord_" + name + "_seconds", Help: help, Buckets: prometheus.ExponentialBuckets(0.000125, 2, 19)}
	}
	m.requests = m.factory.NewHistogramVec(seconds("request", "HTTP requests. A feed or a socket counts when it ends."), []string{"route", "code"})
	m.commands = m.factory.NewHistogramVec(seconds("command", "Commands, from their tenant's mailbox to their commit."), []string{"code"})
	m.attempts = m.factory.NewHistogramVec(seconds("attempt", "Runs of reactions, timers, sends and operations."), []string{"kind", "code"})
	m.commits = m.factory.NewHistogram(seconds("commit", "Commits, with their sync or replication."))
	m.batches = m.factory.NewHistogram(prometheus.HistogramOpts{
		Name: "actord_commit_writes", Help: "Commands and attempts that share one commit.", Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	})
	m.events = m.factory.NewCounter(prometheus.CounterOpts{Name: "actord_events_total", Help: "Events stored."})
	m.missedTimers = m.factory.NewCounterVec(prometheus.CounterOpts{
		Name: "actord_timers_missed_total", Help: "Runs of timers that were rejected or given up.",
	}, []string{"code"})
	m.applied = m.commands.WithLabelValues(label(""))
	return m
}

func label(code app.Code) string { return cmp.Or(string(code), "ok") }

// Watch adds the figures that are read from a node when they are asked for.
func (m *Metrics) Watch(n *node.Node) {
	gauge := func(name, help string, read func() int64) {
		m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "actord_" + name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("backlog", "Reactions and sends of awake tenants whose time has come.", n.Engine.Backlog)
	gauge("awake_tenants", "Tenants that have an actor.", func() int64 { return int64(len(n.Shards.Awake())) })
	gauge("guest_memory_bytes", "The linear memory of all guest instances.", n.GuestMemoryBytes)
	gauge("app_revision", "How many deploys the node has taken.", func() int64 { return n.Deployer.App().Revision })
	gauge("dead_letters", "Open dead letters of all tenants; in a cluster, of all nodes.", func() (total int64) {
		for _, open := range n.Index.Letters() {
			total += open
		}
		return total
	})
}

// Request implements observe.Meter.
func (m *Metrics) Request(route string, code app.Code, took time.Duration) {
	m.requests.WithLabelValues(route, label(code)).Observe(took.Seconds())
}

// Command implements observe.Meter.
func (m *Metrics) Command(code app.Code, took time.Duration) {
	if code == "" {
		m.applied.Observe(took.Seconds())
	} else {
		m.commands.WithLabelValues(label(code)).Observe(took.Seconds())
	}
}

// Commit implements observe.Meter.
func (m *Metrics) Commit(batches, events int, took time.Duration) {
	m.commits.Observe(took.Seconds())
	m.batches.Observe(float64(batches))
	m.events.Add(float64(events))
}

// Attempt implements observe.Meter.
func (m *Metrics) Attempt(kind string, code app.Code, took time.Duration) {
	m.attempts.WithLabelValues(kind, label(code)).Observe(took.Seconds())
}

// TimerMissed implements observe.Meter.
func (m *Metrics) TimerMissed(code app.Code) { m.missedTimers.WithLabelValues(label(code)).Inc() }
