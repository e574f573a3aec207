package cluster

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
)

const (
	// heartbeatSubject is where JetStream republishes each lease that it has stored. A heartbeat is one such renewal.
	heartbeatSubject = "actord.beat"
	heartbeatTime    = 400 * time.Millisecond
	// A lease ends after leaseHeartbeats without a renewal. A node measures the others' leases
	// in its own renewals, not in time, so that an outage of NATS makes nobody look dead.
	leaseHeartbeats = 7
	leaseTime       = leaseHeartbeats * heartbeatTime
	// A node waits for warmupHeartbeats of its own before it trusts that it has heard from all the others.
	warmupHeartbeats = 3
)

// Member is a node as its lease describes it.
type Member struct {
	Name string `json:"name"`
	// ID is new each time that the node starts.
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
	Awake    int    `json:"awake"`
	// Leaving means that it is handing its tenants over, and Left that it has stopped.
	Leaving bool `json:"leaving,omitzero"`
	Left    bool `json:"gone,omitzero"`
}

// view is the set of live nodes at one time. It never changes; stale is closed when there is a newer one.
type view struct {
	// members is sorted by name, and empty while this node has no lease.
	members []Member
	stale   chan struct{}
}

// owner picks by rendezvous hashing, so a change of members moves only the tenants that it must.
func (v *view) owner(tenant string) (owner Member) {
	var best uint64
	for _, m := range v.members {
		score := xxhash.Sum64String(m.Name+"/"+tenant) >> 1
		if !m.Leaving {
			score |= 1 << 63
		}
		if score >= best {
			owner, best = m, score
		}
	}
	return owner
}

func (v *view) has(id string) bool {
	return slices.ContainsFunc(v.members, func(m Member) bool { return m.ID == id })
}

// lease is a node's last heartbeat, with how many of this node's own have come since.
type lease struct {
	Member
	missed int
}

// members renews this node's lease, and follows the others'.
type members struct {
	*env
	leases    bucket
	syncCheck *syncCheck
	// awake counts this node's awake tenants, and onRevision is told the revision in each lease.
	awake      func() int
	onRevision func(revision int64)

	leaving  atomic.Bool
	renewNow node.Signal
	view     atomic.Pointer[view]
	// renewed is when this node's own heartbeat last came back from JetStream.
	renewed atomic.Pointer[time.Time]

	mu     sync.Mutex
	byName map[string]*lease
	// renewals counts this node's heartbeats since it last had no lease.
	renewals int
	// namesakes counts the heartbeats of another process under this node's name.
	namesakes int
}

func newMembers(e *env, syncCheck *syncCheck) *members {
	m := &members{env: e, syncCheck: syncCheck, renewNow: make(node.Signal, 1), byName: map[string]*lease{}}
	m.view.Store(&view{stale: make(chan struct{})})
	m.renewed.Store(&time.Time{})
	return m
}

// Ready says why the node cannot serve, if so.
func (m *members) Ready() error {
	if err := m.reachable(); err != nil {
		return err
	}
	if err := m.syncCheck.check(); err != nil {
		return err
	}
	if len(m.view.Load().members) == 0 || !m.hasLease() {
		return app.Errorf(app.Unavailable, "the node has no lease; JetStream may be electing a leader, or lack a quorum")
	}
	return nil
}

// Owns reports whether this node should have a tenant now.
func (m *members) Owns(tenant string) bool {
	return m.view.Load().owner(tenant).ID == m.id && m.hasLease()
}

func (m *members) hasLease() bool { return time.Since(*m.renewed.Load()) < leaseTime }

func (m *members) start() error {
	_, err := m.nc.Subscribe(heartbeatSubject+".*", func(message *nats.Msg) {
		var heartbeat Member
		if json.Unmarshal(message.Data, &heartbeat) == nil {
			m.receive(heartbeat)
		}
	})
	if err != nil {
		return err
	}
	// Renewing a lease that a live node has would take its tenants, so listen for its heartbeats first.
	if entry, err := m.leases.Get(m.ctx, m.config.Node); err == nil && !bytes.Contains(entry.Value(), []byte(`"gone"`)) {
		pause(m.ctx, warmupHeartbeats*heartbeatTime)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.namesakes > 0 {
		return fmt.Errorf("another node is named %s; pass another --node", m.config.Node)
	}
	m.running.Go(m.renew)
	return nil
}

func (m *members) renew() {
	ticker := time.NewTicker(heartbeatTime)
	defer ticker.Stop()
	for {
		m.sendHeartbeat(m.ctx, false)
		m.mu.Lock()
		m.checkLease()
		m.mu.Unlock()
		select {
		case <-ticker.C:
		case <-m.renewNow:
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *members) sendHeartbeat(ctx context.Context, left bool) {
	text, _ := json.Marshal(Member{m.config.Node, m.id, m.revision(), m.awake(), m.leaving.Load(), left})
	ctx, cancel := context.WithTimeout(ctx, 2*heartbeatTime)
	defer cancel()
	_, _ = m.leases.Put(ctx, m.config.Node, text) // it counts only once JetStream republishes it
}

func (m *members) stop() {
	if m.hasLease() {
		m.sendHeartbeat(context.Background(), true)
	}
}

// checkLease empties the view if the lease has run out. The caller holds mu.
func (m *members) checkLease() {
	if !m.hasLease() && m.renewals > 0 {
		m.log.Warn("the node has lost its lease, and serves no tenant until it has it back")
		m.renewals = 0
		m.updateView()
	}
}

func (m *members) receive(heartbeat Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case heartbeat.ID == m.id:
		m.checkLease()
		m.renewed.Store(new(time.Now()))
		m.renewals++
		maps.DeleteFunc(m.byName, func(_ string, other *lease) bool {
			other.missed++
			return other.missed > leaseHeartbeats
		})
	case heartbeat.Name == m.config.Node:
		m.namesakes++
		return
	}
	m.byName[heartbeat.Name] = &lease{Member: heartbeat}
	if heartbeat.Left {
		delete(m.byName, heartbeat.Name)
	}
	m.onRevision(heartbeat.Revision)
	m.updateView()
}

// updateView makes a new view if who owns what may have changed. The caller holds mu.
func (m *members) updateView() {
	next, old := &view{stale: make(chan struct{})}, m.view.Load()
	// A node that has been away serves again only once it has the deploys that it missed.
	if m.renewals >= warmupHeartbeats && (len(old.members) > 0 || !m.lacksDeploy()) {
		next.members = m.list()
	}
	if !slices.EqualFunc(next.members, old.members, func(a, b Member) bool { return a.ID == b.ID && a.Leaving == b.Leaving }) {
		m.view.Store(next)
		close(old.stale)
	}
}

func (m *members) lacksDeploy() bool {
	return slices.ContainsFunc(m.list(), func(other Member) bool { return other.Revision > m.revision() })
}

func (m *members) list() (list []Member) {
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		list = append(list, m.byName[name].Member)
	}
	return list
}
