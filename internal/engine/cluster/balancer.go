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

// follow runs until the cluster closes. At each change of members it drops what belongs to nodes that left and to tenants that moved.
func (b *balancer) follow() {
	for {
		current := b.view.Load()
		b.tunnels.keepOnly(current.has)
		b.node.Feeds.End(func(tenant string) bool { return !b.Owns(tenant) })
		b.wakes.rescheduleAll()
		b.handOverMoved()
		select {
		case <-current.stale:
		case <-b.ctx.Done():
			return
		}
	}
}

func (b *balancer) handOverMoved() {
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
	var prefetching errgroup.Group
	prefetching.SetLimit(8)
	for _, tenant := range b.node.Shards.Awake() {
		prefetching.Go(func() error {
			_, err := callPeer[none](ctx, b.tunnels.to(others.owner(tenant).ID), prefetchPath, tenant)
			return err
		})
	}
	_ = prefetching.Wait() // those that did not will fetch it later

	current = b.view.Load()
	b.leaving.Store(true)
	b.renewNow.Raise()
	select {
	case <-current.stale:
	case <-time.After(leaseTime):
	}
	b.handOverMoved()
}
