package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
)

// Cluster is one node's part in a cluster. It makes the parts, connects them to the node, and starts and stops them.
type Cluster struct {
	*env
	// router gives the Cluster Ready, Owns and AtOwner, and sharedSecrets its Secrets.
	*router
	*sharedSecrets

	node      *node.Node
	cancel    context.CancelFunc
	settings  *bucket
	members   *members
	balancer  *balancer
	inventory *inventory
	logs      *logs
	objects   *objects
	tunnels   *tunnels
	wakes     *wakeIndex
	app       *sharedApp
	journal   *journal
}

// New returns a member that has not joined, and has the node that config describes use it.
func New(conn *Conn, config *node.Config) *Cluster {
	e := &env{Conn: conn, id: rand.Text()[:16]}
	c := &Cluster{env: e, members: newMembers(e, &syncCheck{env: e}), settings: &bucket{}, objects: &objects{env: e}, tunnels: newTunnels(e)}
	e.ctx, c.cancel = context.WithCancel(context.Background())
	peers := &peers{c.members, c.tunnels}
	c.logs = &logs{env: e, syncCheck: c.members.syncCheck}
	c.wakes = newWakeIndex(c.members, c.logs, config.Clock)
	c.app = &sharedApp{peers: peers, settings: c.settings, objects: c.objects, wakes: c.wakes}
	c.members.onRevision = c.app.refreshIfBehind
	c.router = &router{peers: peers, app: c.app}
	c.balancer = &balancer{peers: peers, wakes: c.wakes}
	c.inventory = &inventory{peers: peers, logs: c.logs}
	c.sharedSecrets = &sharedSecrets{env: e, settings: c.settings}
	owned := &ownerships{logs: c.logs, byTenant: map[string]*ownership{}}
	c.journal = &journal{
		env: e, peers: peers, logs: c.logs, app: c.app, wakes: c.wakes,
		tombstones: &tombstones{env: e, settings: c.settings, logs: c.logs},
		ownerships: owned,
		files:      &localFiles{node.TenantsFolder(config.Dir), config.Dir, c.logs, c.objects, conn.log},
		snapshots:  &snapshots{env: e, logs: c.logs, ownerships: owned, objects: c.objects, copying: make(chan struct{}, 2)},
	}
	config.Cluster = &node.Cluster{
		Journal: c.journal, Index: c.wakes, Router: c.router, App: c.app,
		Staging: &staging{e, c.settings, c.objects}, Peers: &restorePeers{c.inventory, func() { c.node.Restorer.StopTenants() }},
	}
	return c
}

// attach gives the parts what they need of the node, which could not open without them.
func (c *Cluster) attach(n *node.Node) {
	c.node, c.router.node, c.balancer.node = n, n, n
	c.inventory.shards, c.journal.snapshots.shards = n.Shards, n.Shards
	c.revision = func() int64 { return n.Deployer.App().Revision }
	c.members.awake = func() int { return len(n.Shards.Awake()) }
	c.app.adopt, c.journal.learn = n.Deployer.Adopt, n.Shards.Eras.Learn
}

// Join takes the node's folder into the cluster. A new cluster takes own, and
// givenToken, unless it is empty, replaces the admin token of any. After an
// error with the code Unavailable it may be called again.
func (c *Cluster) Join(n *node.Node, own node.Admin, givenToken string) error {
	if c.node == nil {
		c.attach(n)
	}
	if err := c.provision(); err != nil {
		return err
	}
	if err := c.shareSecrets(own); err != nil {
		return err
	}
	j := &joiner{n, c.journal.files.Folder, c.Secrets, c.app, c.logs, c.journal.snapshots, c.journal.tombstones, c.wakes}
	if err := j.joinFolder(c.ctx); err != nil {
		return err
	}
	if err := c.shareToken(givenToken); err != nil {
		return err
	}
	c.running.Go(c.journal.removeStaleFiles)
	c.running.Go(c.members.syncCheck.watch)
	return nil
}

// Start takes a lease and begins to own tenants. api answers what other nodes forward.
func (c *Cluster) Start(api http.Handler) error {
	if err := c.tunnels.listen(c.peerHandler(api)); err != nil {
		return err
	}
	if err := c.members.start(); err != nil {
		return err
	}
	c.running.Go(c.balancer.follow)
	c.running.Go(c.wakes.watch)
	c.running.Go(func() { c.wakes.wakeForPublishing(c.settings) })
	select {
	case <-c.members.view.Load().stale:
	case <-time.After(leaseTime):
	}
	return nil
}

func (c *Cluster) peerHandler(api http.Handler) http.Handler {
	mux := http.NewServeMux()
	handle(mux, requestPath, c.receive)
	handle(mux, revisionPath, func(ctx context.Context, revision int64) (none, error) {
		return none{}, c.app.awaitRevision(ctx, revision)
	})
	handle(mux, stopPath, func(ctx context.Context, revision int64) (none, error) {
		err := c.app.awaitRevision(ctx, revision)
		if err == nil {
			c.node.Restorer.StopTenants()
		}
		return none{}, err
	})
	handle(mux, awakePath, func(context.Context, none) ([]string, error) { return c.node.Shards.Awake(), nil })
	handle(mux, prefetchPath, func(_ context.Context, tenant string) (none, error) { return none{}, c.journal.prefetch(tenant) })
	handle(mux, forgetPath, func(_ context.Context, tenant string) (none, error) {
		c.node.Backups.Forget(tenant)
		return none{}, errors.Join(c.journal.learnEra(tenant), c.journal.removeFiles(tenant))
	})
	handle(mux, pausePath, func(_ context.Context, r reactions.PauseRequest) (none, error) {
		return none{}, c.node.Engine.PauseForBackup(r)
	})
	handle(mux, handOverPath, func(_ context.Context, tenant string) (none, error) {
		if slices.Contains(c.node.Shards.Awake(), tenant) {
			c.node.Engine.HandOver(tenant)
		}
		return none{}, nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, peerPrefix) {
			mux.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

// Tenants lists the tenants after a name that contain a text, without waking any.
func (c *Cluster) Tenants(ctx context.Context, after, containing string, limit int64) ([]client.Tenant, error) {
	return c.inventory.Tenants(ctx, after, containing, limit)
}

// Status describes the cluster as this node sees it.
func (c *Cluster) Status(ctx context.Context) (client.Cluster, error) { return c.inventory.Status(ctx) }

// Leave hands the node's tenants to the others. It goes on forwarding requests to them.
func (c *Cluster) Leave(ctx context.Context) { c.balancer.Leave(ctx) }

// Close gives up the lease. The node must have closed first.
func (c *Cluster) Close() {
	c.tunnels.close()
	c.cancel()
	c.running.Wait()
	c.members.stop()
}
