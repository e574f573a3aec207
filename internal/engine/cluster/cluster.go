package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/shard"
)

// logStreams is how many streams the tenants' logs are spread over. It is part of the stored format.
const logStreams = 8

// Cluster is one node's part in a cluster. It implements node.Cluster and shard.Journal.
type Cluster struct {
	*Link
	shard.Folder
	dir  string
	node *node.Node
	// Secrets are set once Join has succeeded.
	Secrets Secrets

	logs                    [logStreams]jetstream.Stream
	settings, leases, wakes jetstream.KeyValue
	objects                 jetstream.ObjectStore
	syncs                   syncs

	members *members
	*wakeIndex
	tunnels    *tunnels
	tenures    tenures
	refreshing atomic.Bool
	// copying bounds the snapshots that are made at once.
	copying chan struct{}

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New returns a member that has not joined, for the data folder dir.
func New(link *Link, dir string) *Cluster {
	c := &Cluster{Link: link, Folder: node.TenantsFolder(dir), dir: dir, copying: make(chan struct{}, 2)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.tenures.byTenant = map[string]*tenure{}
	c.members, c.wakeIndex = newMembers(c), newWakeIndex(c)
	c.tunnels = newTunnels(c)
	return c
}

// Join takes the node's folder into the cluster. A new cluster takes own, and
// givenToken, unless it is empty, replaces the admin token of any. After an
// error with the code Unavailable it may be called again.
func (c *Cluster) Join(n *node.Node, own node.Admin, givenToken string) error {
	c.node = n
	for _, step := range []func() error{
		c.provision, c.checkDurability, func() error { return c.shareSecrets(own) }, c.bringFolder, func() error { return c.shareToken(givenToken) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	c.running.Go(c.dropDeleted)
	c.running.Go(c.watchSyncs)
	return nil
}

func (c *Cluster) provision() error {
	var group errgroup.Group
	for i := range c.logs {
		group.Go(func() (err error) {
			c.logs[i], err = c.stream(c.ctx, jetstream.StreamConfig{
				Name: fmt.Sprint("ACTORD_LOG_", i), Subjects: []string{fmt.Sprintf("actord.log.%d.*", i), readSubject(i)},
				AllowMsgTTL: true, Discard: jetstream.DiscardNew,
			})
			return err
		})
	}
	bucket := func(into *jetstream.KeyValue, config jetstream.KeyValueConfig) {
		group.Go(func() (err error) {
			config.Replicas = c.replicas()
			*into, err = obtain(c.ctx, c.Link, config.Bucket, config, atLeader(c, "KV_", c.js.KeyValue), c.js.CreateKeyValue)
			return err
		})
	}
	bucket(&c.settings, jetstream.KeyValueConfig{Bucket: "actord_settings"})
	bucket(&c.wakes, jetstream.KeyValueConfig{Bucket: "actord_wakes", LimitMarkerTTL: time.Hour})
	bucket(&c.leases, jetstream.KeyValueConfig{
		Bucket: "actord_leases", TTL: time.Minute, RePublish: &jetstream.RePublish{Source: "$KV.actord_leases.*", Destination: beatSubject + ".{{wildcard(1)}}"},
	})
	group.Go(func() (err error) {
		config := jetstream.ObjectStoreConfig{Bucket: objectBucket, Replicas: c.replicas()}
		c.objects, err = obtain(c.ctx, c.Link, objectBucket, config, atLeader(c, "OBJ_", c.js.ObjectStore), c.js.CreateObjectStore)
		return err
	})
	return group.Wait()
}

// atLeader has a bucket's reads answered by its leader. By default any replica may, also one that is behind.
func atLeader[T any](c *Cluster, prefix string, find func(context.Context, string) (T, error)) func(context.Context, string) (T, error) {
	return func(ctx context.Context, bucket string) (found T, err error) {
		stream, err := c.js.Stream(ctx, prefix+bucket)
		if err == nil && stream.CachedInfo().Config.AllowDirect {
			config := stream.CachedInfo().Config
			config.AllowDirect = false
			_, err = c.js.UpdateStream(ctx, config)
		}
		if err != nil {
			return found, err
		}
		return find(ctx, bucket)
	}
}

// Start takes a lease and begins to own tenants. api answers what other nodes forward.
func (c *Cluster) Start(api http.Handler) error {
	if err := c.tunnels.listen(c.peerHandler(api)); err != nil {
		return err
	}
	if err := c.members.start(); err != nil {
		return err
	}
	c.running.Go(c.follow)
	c.running.Go(c.wakeIndex.watch)
	c.running.Go(c.notePublishing)
	select {
	case <-c.members.view.Load().stale:
	case <-time.After(leaseTime):
	}
	return nil
}

// notePublishing wakes all tenants when publishing is new, since sleepers have events to publish too.
func (c *Cluster) notePublishing() {
	now := strconv.FormatBool(c.config.Publish)
	for c.ctx.Err() == nil {
		before, err := c.settings.Get(c.ctx, "publishing")
		if err == nil && string(before.Value()) == now {
			return
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			err = nil
		}
		if err == nil && c.config.Publish {
			err = c.wakeAll(c.ctx)
		}
		if err == nil {
			_, err = c.settings.PutString(c.ctx, "publishing", now)
		}
		if err == nil || !pause(c.ctx, requestTime) {
			return
		}
	}
}

// Close gives up the lease. The node must have closed first.
func (c *Cluster) Close() {
	c.tunnels.close()
	c.cancel()
	c.running.Wait()
	c.members.stop()
}
