package cluster

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
	"github.com/actord/actord/shard"
)

// linkGrace is how long a request waits for the connection to NATS to come back.
const linkGrace = time.Second

// Ready says why the node cannot serve, if so.
func (c *Cluster) Ready() error {
	if err := c.reachable(); err != nil {
		return err
	}
	if err := c.syncs.check(); err != nil {
		return err
	}
	if len(c.members.view.Load().members) == 0 || !c.members.leased() {
		return app.Errorf(app.Unavailable, "the node has no lease; JetStream may be electing a leader, or lack a quorum")
	}
	return nil
}

// Owns reports whether this node should have a tenant now.
func (c *Cluster) Owns(tenant string) bool {
	return c.members.view.Load().owner(tenant).ID == c.members.id && c.members.leased()
}

// AtOwner calls try with the way to a tenant's owner, which is nil for this
// node. It does so again for as long as try fails with the code Moved.
func (c *Cluster) AtOwner(ctx context.Context, tenant string, try func(owner http.RoundTripper) error) error {
	for began, wait := time.Now(), time.Millisecond; ; wait = min(2*wait, retryPause/4) {
		err := c.Ready()
		if owner := c.members.view.Load().owner(tenant); err == nil {
			if err = shard.ErrMoved; owner.ID == c.members.id {
				err = try(nil)
			} else if owner.ID != "" {
				err = try(c.tunnels.to(owner.ID))
			}
			if app.CodeOf(err) != app.Moved {
				return err
			}
		}
		if waited := time.Since(began); waited > patience || waited > linkGrace && !c.nc.IsConnected() || !pause(ctx, wait) {
			return app.Errorf(app.Unavailable, "%v", err)
		}
	}
}

// follow acts on each change of members.
func (c *Cluster) follow() {
	for {
		current := c.members.view.Load()
		c.tunnels.keepOnly(current.has)
		c.node.EndFeeds(func(tenant string) bool { return !c.Owns(tenant) })
		c.wakeIndex.reconsiderAll()
		c.handOverForeign()
		select {
		case <-current.stale:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *Cluster) handOverForeign() {
	var handing sync.WaitGroup
	for _, tenant := range c.node.Shards.Awake() {
		if !c.Owns(tenant) {
			handing.Go(func() { c.node.HandOver(tenant) })
		}
	}
	handing.Wait()
}

// Leave hands the node's tenants to the others. It goes on forwarding requests to them.
func (c *Cluster) Leave(ctx context.Context) {
	current := c.members.view.Load()
	others := &view{members: slices.DeleteFunc(slices.Clone(current.members), func(m Member) bool { return m.ID == c.members.id || m.Leaving })}
	if c.Ready() != nil || len(others.members) == 0 {
		return
	}
	// Successors fetch what they lack while this node still serves, so that the gap is short.
	var preparing errgroup.Group
	preparing.SetLimit(8)
	for _, tenant := range c.node.Shards.Awake() {
		preparing.Go(func() error {
			_, err := ask[none](ctx, c.tunnels.to(others.owner(tenant).ID), preparePath, tenant)
			return err
		})
	}
	_ = preparing.Wait() // those that did not will fetch it later

	current = c.members.view.Load()
	c.members.leaving.Store(true)
	c.members.beatSoon()
	select {
	case <-current.stale:
	case <-time.After(leaseTime):
	}
	c.handOverForeign()
}
