package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/client"
	"github.com/actord/actord/shard"
)

// inventory describes the cluster's tenants and nodes to operators.
type inventory struct {
	*peers
	logs   *logs
	shards *shard.Shards
}

// Tenants lists the tenants after a name that contain a text, without waking any.
func (v *inventory) Tenants(ctx context.Context, after, containing string, limit int64) (tenants []client.Tenant, err error) {
	if err := v.Ready(); err != nil {
		return nil, err
	}
	names, err := v.logs.tenantNames(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || !strings.Contains(name, containing) })
	elsewhere, _ := callPeers[[]string](ctx, v.peers, awakePath, none{})
	awake := slices.Concat(append(elsewhere, v.shards.Awake())...)
	for page := range slices.Chunk(names, int(limit)) {
		found := make([]client.Tenant, len(page))
		var reading errgroup.Group
		reading.SetLimit(requestsAtOnce)
		for i, name := range page {
			reading.Go(func() error {
				last, err := v.logs.read(name, 0)
				if last.exists() {
					found[i] = client.Tenant{Name: name, Bytes: last.Bytes, Awake: slices.Contains(awake, name), Node: v.view.Load().owner(name).Name}
				}
				return err
			})
		}
		err = cmp.Or(err, reading.Wait())
		if tenants = append(tenants, slices.DeleteFunc(found, func(t client.Tenant) bool { return t.Name == "" })...); len(tenants) >= int(limit) {
			return tenants[:limit], err
		}
	}
	return tenants, err
}

// Status describes the cluster as this node sees it.
func (v *inventory) Status(ctx context.Context) (client.Cluster, error) {
	status := client.Cluster{Replicas: math.MaxInt}
	if err := v.Ready(); err != nil {
		return status, err
	}
	v.mu.Lock()
	for _, m := range v.list() {
		status.Nodes = append(status.Nodes, client.Node{Name: m.Name, Self: m.ID == v.id, Leaving: m.Leaving, Revision: m.Revision, Awake: m.Awake})
	}
	v.mu.Unlock()
	for i := range v.logs.streams {
		info, err := v.logs.streamInfo(ctx, i)
		if err != nil {
			return status, err
		}
		status.Replicas, status.LogBytes = min(status.Replicas, info.Config.Replicas), status.LogBytes+int64(info.State.Bytes)
		for server := range v.replicaServers(info) {
			if server != "" && !v.syncCheck.knows(server) && !slices.Contains(status.Unverified, server) {
				status.Unverified = append(status.Unverified, server)
			}
		}
		if info.Cluster != nil {
			for _, replica := range info.Cluster.Replicas {
				if (replica.Offline || !replica.Current) && !slices.Contains(status.Lagging, replica.Name) {
					status.Lagging = append(status.Lagging, replica.Name)
				}
			}
		}
	}
	slices.Sort(status.Unverified)
	return status, nil
}
