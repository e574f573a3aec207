package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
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
	cluster *Cluster
	id      string
	leaving atomic.Bool
	hurry   chan struct{}
	view    atomic.Pointer[view]
	// renewed is when the node last heard its own beat.
	renewed atomic.Pointer[time.Time]

	mu     sync.Mutex
	byName map[string]*heard
	echoes int
	// twins counts the beats of another process under this node's name.
	twins int
}

func newMembers(c *Cluster) *members {
	m := &members{cluster: c, id: rand.Text()[:16], hurry: make(chan struct{}, 1), byName: map[string]*heard{}}
	m.view.Store(&view{stale: make(chan struct{})})
	m.renewed.Store(&time.Time{})
	return m
}

func (m *members) leased() bool { return time.Since(*m.renewed.Load()) < leaseTime }

func (m *members) start() error {
	c := m.cluster
	_, err := c.nc.Subscribe(beatSubject+".*", func(message *nats.Msg) {
		var beat Member
		if json.Unmarshal(message.Data, &beat) == nil {
			m.hear(beat)
		}
	})
	if err != nil {
		return err
	}
	// Beating under a name that is in use would take that node's tenants.
	if entry, err := c.leases.Get(c.ctx, c.config.Node); err == nil && !bytes.Contains(entry.Value(), []byte(`"gone"`)) {
		pause(c.ctx, warmBeats*beatTime)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.twins > 0 {
		return fmt.Errorf("another node is named %s; pass another --node", c.config.Node)
	}
	c.running.Go(m.renew)
	return nil
}

func (m *members) renew() {
	c := m.cluster
	ticker := time.NewTicker(beatTime)
	defer ticker.Stop()
	for {
		m.beat(c.ctx, false)
		m.mu.Lock()
		m.checkLease()
		m.mu.Unlock()
		select {
		case <-ticker.C:
		case <-m.hurry:
		case <-c.ctx.Done():
			return
		}
	}
}

func (m *members) beat(ctx context.Context, gone bool) {
	c := m.cluster
	text, _ := json.Marshal(Member{c.config.Node, m.id, c.node.App().Revision, len(c.node.Shards.Awake()), m.leaving.Load(), gone})
	ctx, cancel := context.WithTimeout(ctx, 2*beatTime)
	defer cancel()
	_, _ = c.leases.Put(ctx, c.config.Node, text) // only its echo counts
}

func (m *members) beatSoon() {
	select {
	case m.hurry <- struct{}{}:
	default:
	}
}

func (m *members) stop() {
	if m.leased() {
		m.beat(context.Background(), true)
	}
}

func (m *members) checkLease() {
	if !m.leased() && m.echoes > 0 {
		m.cluster.log.Warn("the node has lost its lease, and serves no tenant until it has it back")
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
	case beat.Name == m.cluster.config.Node:
		m.twins++
		return
	}
	m.byName[beat.Name] = &heard{Member: beat}
	if beat.Gone {
		delete(m.byName, beat.Name)
	}
	m.cluster.noteRevision(beat.Revision)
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
	return slices.ContainsFunc(m.list(), func(other Member) bool { return other.Revision > m.cluster.node.App().Revision })
}

func (m *members) list() (list []Member) {
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		list = append(list, m.byName[name].Member)
	}
	return list
}
