package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/client"
)

// tenantNames lists all tenants that have a log, in order, and so also deleted ones.
func (c *Cluster) tenantNames(ctx context.Context) (names []string, err error) {
	var mu sync.Mutex
	var listing errgroup.Group
	for i := range c.logs {
		listing.Go(func() error {
			prefix := fmt.Sprintf("actord.log.%d.", i)
			info, err := c.streamInfo(ctx, i, jetstream.WithSubjectFilter(prefix+"*"))
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for subject := range info.State.Subjects {
				names = append(names, strings.TrimPrefix(subject, prefix))
			}
			return nil
		})
	}
	err = listing.Wait()
	slices.Sort(names)
	return names, err
}

// streamInfo uses a handle of its own, since asking changes it.
func (c *Cluster) streamInfo(ctx context.Context, i int, options ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	stream, err := c.js.Stream(ctx, c.logs[i].CachedInfo().Config.Name)
	if err == nil {
		info, err = stream.Info(ctx, options...)
	}
	return info, failed("describe the log", err)
}

// Tenants lists the tenants after a name that contain a text, without waking any.
func (c *Cluster) Tenants(ctx context.Context, after, containing string, limit int64) (tenants []client.Tenant, err error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	names, err := c.tenantNames(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || !strings.Contains(name, containing) })
	elsewhere, _ := askAll[[]string](ctx, c, awakePath, none{})
	awake := slices.Concat(append(elsewhere, c.node.Shards.Awake())...)
	for page := range slices.Chunk(names, int(limit)) {
		found := make([]client.Tenant, len(page))
		var reading errgroup.Group
		reading.SetLimit(wakeGroup)
		for i, name := range page {
			reading.Go(func() error {
				last, err := c.read(name, 0)
				if last.exists() {
					found[i] = client.Tenant{Name: name, Bytes: last.Bytes, Awake: slices.Contains(awake, name), Node: c.members.view.Load().owner(name).Name}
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
func (c *Cluster) Status(ctx context.Context) (client.Cluster, error) {
	status := client.Cluster{Replicas: math.MaxInt}
	if err := c.Ready(); err != nil {
		return status, err
	}
	c.members.mu.Lock()
	for _, m := range c.members.list() {
		status.Nodes = append(status.Nodes, client.Node{Name: m.Name, Self: m.ID == c.members.id, Leaving: m.Leaving, Revision: m.Revision, Awake: m.Awake})
	}
	c.members.mu.Unlock()
	for i := range c.logs {
		info, err := c.streamInfo(ctx, i)
		if err != nil {
			return status, err
		}
		status.Replicas, status.LogBytes = min(status.Replicas, info.Config.Replicas), status.LogBytes+int64(info.State.Bytes)
		for server := range c.keepers(info) {
			if server != "" && !c.syncs.knows(server) && !slices.Contains(status.Unverified, server) {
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
