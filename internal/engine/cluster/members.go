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
	// beatSubject is where JetStream repeats each lease that it has stored.
	beatSubject = "actord.beat"
	beatTime    = 400 * time.Millisecond
	// A lease ends after leaseBeats. Others count these in their own beats, so
	// that an outage of NATS makes nobody look dead.
	leaseBeats = 7
	leaseTime  = leaseBeats * beatTime
	// A node listens for warmBeats before it trusts what it knows of the others.
	warmBeats = 3
)

// Member is a node as its lease describes it.
type Member struct {
	Name string `json:"name"`
	// ID is new each time that the node starts.
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
	Awake    int    `json:"awake"`
	Leaving  bool   `json:"leaving,omitzero"`
	Gone     bool   `json:"gone,omitzero"`
}

// view is who is alive. It never changes; stale is closed when there is a newer one.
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

type heard struct {
	Member
	missed int
}

// members renews this node's lease, and follows the others'.
type members struct {
	*env
	leases bucket
	syncs  *syncs
	// awake counts this node's awake tenants, and onRevision is told the revision in each lease.
	awake      func() int
	onRevision func(revision int64)

	leaving atomic.Bool
	hurry   node.Signal
	view    atomic.Pointer[view]
	// renewed is when the node last heard its own beat.
	renewed atomic.Pointer[time.Time]

	mu     sync.Mutex
	byName map[string]*heard
	echoes int
	// twins counts the beats of another process under this node's name.
	twins int
}

func newMembers(e *env, syncs *syncs) *members {
	m := &members{env: e, syncs: syncs, hurry: make(node.Signal, 1), byName: map[string]*heard{}}
	m.view.Store(&view{stale: make(chan struct{})})
	m.renewed.Store(&time.Time{})
	return m
}

// Ready says why the node cannot serve, if so.
func (m *members) Ready() error {
	if err := m.reachable(); err != nil {
		return err
	}
	if err := m.syncs.check(); err != nil {
		return err
	}
	if len(m.view.Load().members) == 0 || !m.leased() {
		return app.Errorf(app.Unavailable, "the node has no lease; JetStream may be electing a leader, or lack a quorum")
	}
	return nil
}

// Owns reports whether this node should have a tenant now.
func (m *members) Owns(tenant string) bool {
	return m.view.Load().owner(tenant).ID == m.id && m.leased()
}

func (m *members) leased() bool { return time.Since(*m.renewed.Load()) < leaseTime }

func (m *members) start() error {
	_, err := m.nc.Subscribe(beatSubject+".*", func(message *nats.Msg) {
		var beat Member
		if json.Unmarshal(message.Data, &beat) == nil {
			m.hear(beat)
		}
	})
	if err != nil {
		return err
	}
	// Beating under a name that is in use would take that node's tenants.
	if entry, err := m.leases.Get(m.ctx, m.config.Node); err == nil && !bytes.Contains(entry.Value(), []byte(`"gone"`)) {
		pause(m.ctx, warmBeats*beatTime)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.twins > 0 {
		return fmt.Errorf("another node is named %s; pass another --node", m.config.Node)
	}
	m.running.Go(m.renew)
	return nil
}

func (m *members) renew() {
	ticker := time.NewTicker(beatTime)
	defer ticker.Stop()
	for {
		m.beat(m.ctx, false)
		m.mu.Lock()
		m.checkLease()
		m.mu.Unlock()
		select {
		case <-ticker.C:
		case <-m.hurry:
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *members) beat(ctx context.Context, gone bool) {
	text, _ := json.Marshal(Member{m.config.Node, m.id, m.revision(), m.awake(), m.leaving.Load(), gone})
	ctx, cancel := context.WithTimeout(ctx, 2*beatTime)
	defer cancel()
	_, _ = m.leases.Put(ctx, m.config.Node, text) // only its echo counts
}

func (m *members) stop() {
	if m.leased() {
		m.beat(context.Background(), true)
	}
}

func (m *members) checkLease() {
	if !m.leased() && m.echoes > 0 {
		m.log.Warn("the node has lost its lease, and serves no tenant until it has it back")
		m.echoes = 0
		m.publish()
	}
}

func (m *members) hear(beat Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case beat.ID == m.id:
		m.checkLease()
		m.renewed.Store(new(time.Now()))
		m.echoes++
		maps.DeleteFunc(m.byName, func(_ string, other *heard) bool {
			other.missed++
			return other.missed > leaseBeats
		})
	case beat.Name == m.config.Node:
		m.twins++
		return
	}
	m.byName[beat.Name] = &heard{Member: beat}
	if beat.Gone {
		delete(m.byName, beat.Name)
	}
	m.onRevision(beat.Revision)
	m.publish()
}

// publish makes a new view if who owns what may have changed.
func (m *members) publish() {
	next, old := &view{stale: make(chan struct{})}, m.view.Load()
	// A node that has been away may have missed a deploy.
	if m.echoes >= warmBeats && (len(old.members) > 0 || !m.behind()) {
		next.members = m.list()
	}
	if !slices.EqualFunc(next.members, old.members, func(a, b Member) bool { return a.ID == b.ID && a.Leaving == b.Leaving }) {
		m.view.Store(next)
		close(old.stale)
	}
}

func (m *members) behind() bool {
	return slices.ContainsFunc(m.list(), func(other Member) bool { return other.Revision > m.revision() })
}

func (m *members) list() (list []Member) {
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		list = append(list, m.byName[name].Member)
	}
	return list
}
