package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/internal/engine/node"
)

// balancer gives up the tenants that another node should own, when the members change and when this node leaves.
type balancer struct {
	*peers
	wakes *wakeIndex
	node  *node.Node
}

// follow acts on each change of members.
func (b *balancer) follow() {
	for {
		current := b.view.Load()
		b.tunnels.keepOnly(current.has)
		b.node.Feeds.End(func(tenant string) bool { return !b.Owns(tenant) })
		b.wakes.reconsiderAll()
		b.handOverForeign()
		select {
		case <-current.stale:
		case <-b.ctx.Done():
			return
		}
	}
}

func (b *balancer) handOverForeign() {
	var handing sync.WaitGroup
	for _, tenant := range b.node.Shards.Awake() {
		if !b.Owns(tenant) {
			handing.Go(func() { b.node.Engine.HandOver(tenant) })
		}
	}
	handing.Wait()
}

// Leave hands the node's tenants to the others. It goes on forwarding requests to them.
func (b *balancer) Leave(ctx context.Context) {
	current := b.view.Load()
	others := &view{members: slices.DeleteFunc(slices.Clone(current.members), func(m Member) bool { return m.ID == b.id || m.Leaving })}
	if b.Ready() != nil || len(others.members) == 0 {
		return
	}
	// Successors fetch what they lack while this node still serves, so that the gap is short.
	var preparing errgroup.Group
	preparing.SetLimit(8)
	for _, tenant := range b.node.Shards.Awake() {
		preparing.Go(func() error {
			_, err := ask[none](ctx, b.tunnels.to(others.owner(tenant).ID), preparePath, tenant)
			return err
		})
	}
	_ = preparing.Wait() // those that did not will fetch it later

	current = b.view.Load()
	b.leaving.Store(true)
	b.hurry.Raise()
	select {
	case <-current.stale:
	case <-time.After(leaseTime):
	}
	b.handOverForeign()
}
