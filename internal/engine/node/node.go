// Package node is one data folder: its tenants, its deployed modules and the
// index that wakes sleeping tenants. One process at a time can open it.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/internal/storage/files"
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

// Node is an open data folder.
type Node struct {
	*reactions.Engine
	Config Config
	// Secret is random, and the same each time the folder is opened.
	Secret   []byte
	Index    Index
	Restorer *Restorer

	lock    *flock.Flock
	db      *sqlitewriter.Shared
	journal shard.Journal
	// local is nil in a cluster.
	local      *shard.LocalJournal
	host       *wasmhost.Host
	localIndex *localIndex
	waker      *waker
	feeds      *feeds
	rooms      rooms
	catalog    atomic.Pointer[catalog.Catalog]
	app        atomic.Pointer[App]

	deploying sync.Mutex
}

// Open takes the folder, creating it if need be, and resumes its pending work.
func Open(ctx context.Context, config Config) (_ *Node, err error) {
	config.CacheDir = cmp.Or(config.CacheDir, filepath.Join(config.Dir, "cache"))
	config.Meter = cmp.Or[observe.Meter](config.Meter, observe.Unmetered{})
	n := &Node{Config: config, lock: flock.New(filepath.Join(config.Dir, "lock"))}
	services, err := reactions.NewServices(config.Services)
	if err != nil {
		return nil, err
	}
	if err := n.takeFolder(); err != nil {
		return nil, err
	}
	n.db = &sqlitewriter.Shared{Path: filepath.Join(config.Dir, databaseFile), Format: format}
	defer func() {
		if err != nil {
			n.release()
		}
	}()
	n.host = wasmhost.New(wasmhost.Config{CacheDir: config.CacheDir, Limits: config.Limits, Log: config.Log})
	if err := n.db.Durably(n.prepare); err != nil {
		return nil, err
	}
	if err := n.chooseJournal(); err != nil {
		return nil, err
	}
	if err := n.loadModules(ctx); err != nil {
		return nil, err
	}
	n.localIndex = &localIndex{db: n.db, config: &n.Config, changed: make(Signal, 1), missed: map[string]int64{}}
	n.feeds = &feeds{node: n, hubs: map[string]*hub{}, watchers: map[*func()]string{}}
	n.Restorer = newRestorer(n)
	limits := &n.Config.Limits
	engine := reactions.Config{
		Shards: shard.Config{
			Folder: n.folder(), Journal: n.journal, SaveTime: cmp.Or(config.Journal.SaveTime, defaultSaveTime), Unpublish: config.Unpublish,
			Limits: limits, Clock: config.Clock, Log: config.Log,
			Meter: config.Meter, Observers: []shard.Observer{n.feeds}, Paused: n.Restorer.paused,
		},
		Models:  readmodel.New(readmodel.Config{Catalog: n.Catalog, Limits: limits, Clock: config.Clock, Log: config.Log}),
		Catalog: n.Catalog, Services: services, Publisher: config.Publisher, Tracer: config.Tracer,
	}
	if n.Index = n.localIndex; config.Cluster != nil {
		n.Index, engine.Router = config.Cluster.Index, config.Cluster.Router
	}
	engine.Wake = n.Index
	n.Engine = reactions.New(engine)
	n.waker = newWaker(n.Index, n.Restorer.wake, &n.Config)
	if err := n.readTombstones(); err != nil {
		return nil, err
	}
	if n.local != nil {
		n.local.Log.Start(func(tenant string) error { return n.Shards.Flush(tenant, n.local.Flush) })
	}
	return n, nil
}

func (n *Node) chooseJournal() error {
	local, err := openJournal(&n.Config, n.db)
	if err != nil {
		return err
	}
	if n.Config.Cluster != nil {
		n.journal, err = n.Config.Cluster.Journal, retireJournal(local, n.db)
	} else {
		n.journal, n.local = local, &local
	}
	if wrap := n.Config.Journal.Wrap; wrap != nil {
		n.journal = wrap(n.journal)
	}
	return err
}

// Start begins to wake tenants whose work is due, and goes on with an unfinished restore.
// Native modules should be installed first, or their work would find its handlers gone.
func (n *Node) Start() {
	n.waker.start()
	n.Restorer.start()
}

func (n *Node) folder() shard.Folder { return TenantsFolder(n.Config.Dir) }

// Scratch makes a folder on the data's disk, for the caller to remove. The next Open does so too.
func (n *Node) Scratch() (string, error) { return os.MkdirTemp(n.scratchDir(), "") }

func (n *Node) scratchDir() string { return scratchFolder(n.Config.Dir) }

func (n *Node) takeFolder() error {
	dir := n.Config.Dir
	if err := errors.Join(os.MkdirAll(string(n.folder()), 0o700), os.MkdirAll(journalFolder(dir), 0o700), os.MkdirAll(stagingDir(dir), 0o700)); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	if err := errors.Join(files.SyncFolder(dir), files.SyncFolder(filepath.Join(dir, ".."))); err != nil {
		return fmt.Errorf("sync the data folder: %w", err)
	}
	locked, err := n.lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another actord is using it; stop that one, or pass another --data")
	}
	if err != nil {
		return fmt.Errorf("lock the data folder %s: %w", dir, err)
	}
	if err := os.RemoveAll(n.scratchDir()); err != nil {
		return err
	}
	return os.Mkdir(n.scratchDir(), 0o700)
}

// prepare makes all tenants due that may have work which the index does not
// know: those awake at a crash, or all of them if the index or publishing is new.
func (n *Node) prepare(db *sqlitewriter.Writer) {
	for row := range db.Read(`SELECT secret FROM node`).Rows() {
		n.Secret = row.Bytes()
	}
	if len(n.Secret) == 0 {
		n.Secret = []byte(rand.Text())
		db.Write(`UPDATE node SET secret = ?`).Blob(n.Secret).Run()
		n.wakeAll(db)
	}
	publishing := n.Config.Publisher != nil
	if db.Write(`UPDATE node SET publishing = ?1 WHERE publishing != ?1`).Bool(publishing).Run() > 0 && publishing {
		n.wakeAll(db)
	}
	db.Write(`UPDATE wake SET due = 0 WHERE due = ?`).Int(awake).Run()
}

func (n *Node) wakeAll(db *sqlitewriter.Writer) {
	names, err := n.folder().Names()
	db.Fail(err)
	for _, name := range names {
		setWake(db, name, 0, false)
	}
}

// Catalog returns what is deployed now.
func (n *Node) Catalog() *catalog.Catalog { return n.catalog.Load() }

// GuestMemoryBytes is the linear memory of all guest instances.
func (n *Node) GuestMemoryBytes() int64 { return n.host.MemoryBytes() }

// Close waits for running attempts until ctx ends, and then releases the folder.
func (n *Node) Close(ctx context.Context) {
	n.Restorer.stop()
	n.waker.stop()
	n.deploying.Lock()
	defer n.deploying.Unlock()
	n.Engine.Close(ctx)
	n.release()
}

func (n *Node) release() {
	if n.host != nil {
		n.host.Close()
	}
	if n.local != nil {
		if err := n.local.Close(); err != nil {
			n.Config.Log.Error("the journal stays for the next start", "error", err)
		}
	}
	n.db.Close()
	_ = n.lock.Close()
}

// Quiesce returns when no tenant has anything running or due.
func (n *Node) Quiesce(ctx context.Context) error {
	for before := int64(-1); ; {
		if err := n.waker.settle(); err != nil {
			return err
		}
		claims := n.Claims()
		for _, tenant := range n.Shards.Awake() {
			if err := n.Settle(ctx, tenant); err != nil && app.CodeOf(err) != app.NotFound {
				return err
			}
		}
		// One tenant's work may have made work for one that was passed already.
		if claims == before && claims == n.Claims() {
			return nil
		}
		before = n.Claims()
	}
}
