// Package node is one data folder: its tenants, its deployed modules and the
// index that wakes sleeping tenants. One process at a time can open it.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
	"github.com/actord/actord/wasmhost"
)

// Config describes a node.
type Config struct {
	Dir string
	// CacheDir keeps compiled modules. By default it is inside Dir.
	CacheDir string
	Limits   app.Limits
	Services map[string]reactions.Service
	// Hooks holds the secrets of webhooks, by name.
	Hooks map[string][]byte
	Clock clock.Clock
	Log   *slog.Logger
	// Native holds modules that were deployed when the folder was last open, but
	// could not be stored in it.
	Native  []*catalog.Module
	Journal JournalConfig
	// Cluster, Publisher and Unpublish may be nil.
	Cluster   *Cluster
	Publisher reactions.Publisher
	Unpublish func(tenant string) error
	// Meter and Tracer may be nil.
	Meter  observe.Meter
	Tracer observe.Tracer
	// WithTimeout is as in reactions.Config.
	WithTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)
}

// Cluster holds what a member of a cluster uses in the place of a lone node's own parts.
type Cluster struct {
	Journal shard.Journal
	Index   Index
	Router  reactions.Router
	App     SharedApp
	Staging Staging
	Peers   Peers
}

// SharedApp keeps the nodes of a cluster on the same deployed app.
type SharedApp interface {
	// Refresh has the node adopt the cluster's app.
	Refresh(ctx context.Context) error
	// Share stores the app that follows the node's, with the files that it adds, by their hashes.
	Share(ctx context.Context, next App, files map[string][]byte) error
	// Announce returns when all nodes have adopted the node's app. With wakeAll every tenant then looks for work.
	Announce(ctx context.Context, wakeAll bool)
	File(ctx context.Context, hash string) ([]byte, error)
}

// TenantsFolder is where a data folder keeps its tenants.
func TenantsFolder(dir string) shard.Folder { return shard.Folder(filepath.Join(dir, "tenants")) }

// Node is an open data folder. It makes the parts that work on it, and starts and stops them.
type Node struct {
	Config Config
	// Secret is random, and the same each time the folder is opened.
	Secret []byte

	Folder   *Folder
	Deployer *Deployer
	Index    Index
	Engine   *reactions.Engine
	// Shards and Models are the Engine's.
	Shards    *shard.Shards
	Models    *readmodel.Models
	Feeds     *Feeds
	Watches   *Watches
	Rooms     *Rooms
	Webhooks  *Webhooks
	Inspector Inspector
	Backups   *Backups
	Restorer  *Restorer

	host  *wasmhost.Host
	waker *waker
}

// Open takes the folder, creating it if need be, and resumes its pending work.
func Open(ctx context.Context, config Config) (_ *Node, err error) {
	config.CacheDir = cmp.Or(config.CacheDir, filepath.Join(config.Dir, "cache"))
	config.Meter = cmp.Or[observe.Meter](config.Meter, observe.Unmetered{})
	services, err := reactions.NewServices(config.Services)
	if err != nil {
		return nil, err
	}
	db := &sqlitewriter.Shared{Path: filepath.Join(config.Dir, databaseFile), Format: format}
	n := &Node{Config: config, Folder: &Folder{dir: config.Dir, lock: flock.New(filepath.Join(config.Dir, "lock")), db: db}}
	if err := n.Folder.acquire(); err != nil {
		return nil, err
	}
	n.host = wasmhost.New(wasmhost.Config{CacheDir: config.CacheDir, Limits: config.Limits, Log: config.Log})
	defer func() {
		if err != nil {
			n.release()
		}
	}()
	if config.Cluster == nil && !config.Journal.AcceptLoss {
		if err := n.Folder.checkDatabaseIsThere(); err != nil {
			return nil, err
		}
	}
	index := &localIndex{db: db, config: &n.Config, changed: make(Signal, 1), missed: map[string]int64{}}
	n.Index, n.Deployer = index, &Deployer{config: &n.Config, db: db, host: n.host, index: index}
	if err := db.Durably(func(db *sqlitewriter.Writer) { n.prepare(db, index) }); err != nil {
		return nil, err
	}
	if err := n.Folder.chooseJournal(&n.Config); err != nil {
		return nil, err
	}
	if err := n.Deployer.loadModules(ctx); err != nil {
		return nil, err
	}
	n.wire(services)
	if err := n.readTombstones(); err != nil {
		return nil, err
	}
	if local := n.Folder.local; local != nil {
		local.Log.Start(func(tenant string) error { return n.Shards.Flush(tenant, local.Flush) })
	}
	return n, nil
}

// wire makes the engine, and the parts that use it.
func (n *Node) wire(services reactions.Services) {
	config, deployed := &n.Config, n.Deployer.Catalog
	n.Feeds = &Feeds{catalog: deployed, log: config.Log, hubs: map[string]*hub{}, onMove: map[*func()]string{}}
	n.Watches = &Watches{catalog: deployed, log: config.Log, tenants: map[string]*watchedTenant{}}
	n.Models = readmodel.New(readmodel.Config{Catalog: deployed, Limits: &config.Limits, Clock: config.Clock, Log: config.Log, Swapped: n.Watches.swapped})
	engine := reactions.Config{
		Shards: shard.Config{
			Folder: n.Folder.tenants(), Journal: n.Folder.journal, SaveTime: cmp.Or(config.Journal.SaveTime, defaultSaveTime), Unpublish: config.Unpublish,
			Limits: &config.Limits, Clock: config.Clock, Log: config.Log,
			Meter: config.Meter, Observers: []shard.Observer{n.Feeds, n.Watches}, Paused: n.Deployer.restoring,
		},
		Models: n.Models, Catalog: deployed, Services: services, Publisher: config.Publisher, Tracer: config.Tracer,
		WithTimeout: config.WithTimeout,
	}
	if config.Cluster != nil {
		n.Index, engine.Router = config.Cluster.Index, config.Cluster.Router
	}
	engine.Wake = n.Index
	n.Engine = reactions.New(engine)
	n.Shards = n.Engine.Shards
	n.Deployer.shards, n.Feeds.shards, n.Inspector.shards = n.Shards, n.Shards, n.Shards
	n.Watches.shards, n.Watches.models = n.Shards, n.Models
	n.Rooms = &Rooms{config: config, catalog: deployed, models: n.Models, topics: map[topic][]*Member{}}
	n.Webhooks = &Webhooks{config, deployed}
	n.Backups = &Backups{config: config, folder: n.Folder, shards: n.Shards, index: n.Index, feeds: n.Feeds, host: n.host, wake: n.Engine.Wake}
	n.Restorer = newRestorer(n)
	n.Backups.serving, n.Backups.removeUploads = n.Restorer.Serving, n.Restorer.Uploads.removeTenant
	n.Deployer.installed = func() {
		n.Restorer.notify(nil)
		n.Watches.deployed()
	}
	n.waker = newWaker(n.Index, n.Restorer.wake, config)
}

// Start begins to wake tenants whose work is due, and goes on with an unfinished restore.
// Native modules should be installed first, or their work would find its handlers gone.
func (n *Node) Start() {
	n.waker.start()
	n.Restorer.start()
}

// prepare reads the node's secret, or makes one for a new database. It also makes due the tenants that may have work which
// the wake index lacks: those that were awake at a crash, or all if the database is new or publishing was just turned on.
func (n *Node) prepare(db *sqlitewriter.Writer, index *localIndex) {
	for row := range db.Read(`SELECT secret FROM node`).Rows() {
		n.Secret = row.Bytes()
	}
	if len(n.Secret) == 0 {
		n.Secret = []byte(rand.Text())
		db.Write(`UPDATE node SET secret = ?`).Blob(n.Secret).Run()
		index.wakeAll(db)
	}
	publishing := n.Config.Publisher != nil
	if db.Write(`UPDATE node SET publishing = ?1 WHERE publishing != ?1`).Bool(publishing).Run() > 0 && publishing {
		index.wakeAll(db)
	}
	db.Write(`UPDATE wake SET due = 0 WHERE due = ?`).Int(awake).Run()
}

// Catalog returns what is deployed now.
func (n *Node) Catalog() *catalog.Catalog { return n.Deployer.Catalog() }

// GuestMemoryBytes is the linear memory of all guest instances.
func (n *Node) GuestMemoryBytes() int64 { return n.host.MemoryBytes() }

// Close waits for running attempts until ctx ends, and then releases the folder.
func (n *Node) Close(ctx context.Context) {
	n.Restorer.stop()
	n.waker.stop()
	n.Deployer.mu.Lock()
	defer n.Deployer.mu.Unlock()
	n.Engine.Close(ctx)
	n.release()
}

func (n *Node) release() {
	n.host.Close()
	n.Folder.release(n.Config.Log)
}

// Quiesce returns when no tenant has anything running or due.
func (n *Node) Quiesce(ctx context.Context) error {
	for before := int64(-1); ; {
		if err := n.waker.settle(); err != nil {
			return err
		}
		claims := n.Engine.Claims()
		for _, tenant := range n.Shards.Awake() {
			if err := n.Engine.Settle(ctx, tenant); err != nil && app.CodeOf(err) != app.NotFound {
				return err
			}
		}
		// One tenant's work may have made work for one that was passed already.
		if claims == before && claims == n.Engine.Claims() {
			return nil
		}
		before = n.Engine.Claims()
	}
}

// readTombstones tells the shards of the deletes before this process. A cluster does that itself.
func (n *Node) readTombstones() error {
	if n.Config.Cluster != nil {
		return nil
	}
	tombstones, err := n.Folder.tenants().Tombstones()
	for _, tombstone := range tombstones {
		n.Shards.Eras.Learn(tombstone.Past)
	}
	return err
}
