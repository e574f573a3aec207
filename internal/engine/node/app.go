package node

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// keptRevisions is how many revisions of each module stay for a rollback.
const keptRevisions = 20

// App is the stored record of what is deployed. It leaves out native modules.
type App struct {
	// Revision counts the changes.
	Revision int64 `json:"revision"`
	// Retired names the policies and processes that were deployed once, and are not now.
	Retired []string `json:"retired"`
	// RetiredForms is the catalog's. It is stored since it cannot be derived from the modules that are deployed now.
	RetiredForms []catalog.Form `json:"retired_forms,omitzero"`
	// Tables holds the history of each module's tables, by its name.
	Tables map[string]catalog.History `json:"tables,omitempty"`
	// Modules holds the kept revisions by name, newest first.
	Modules []client.Module `json:"modules"`
	// Restore is here so that it changes together with the modules.
	Restore RestoreState `json:"restore,omitzero"`
}

// App returns what is deployed now.
func (d *Deployer) App() App { return *d.app.Load() }

// Active returns the deployed revision of a module, which is zero if there is none.
func (a App) Active(name string) client.Module {
	if i := slices.IndexFunc(a.Modules, func(m client.Module) bool { return m.Name == name && m.Active }); i >= 0 {
		return a.Modules[i]
	}
	return client.Module{}
}

// setActive makes added the active revision of its module or, if added.Bytes is 0, leaves the module without one.
func (a *App) setActive(added client.Module) {
	added.Revision, added.Active, added.Manifest = 1, true, nil
	modules := slices.Clone(a.Modules)
	for i := range modules {
		if old := &modules[i]; old.Name == added.Name {
			old.Active, added.Revision = false, max(added.Revision, old.Revision+1)
		}
	}
	if added.Bytes > 0 {
		modules = slices.DeleteFunc(append(modules, added), func(m client.Module) bool {
			return m.Name == added.Name && m.Revision <= added.Revision-keptRevisions
		})
	}
	slices.SortFunc(modules, func(x, y client.Module) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(y.Revision, x.Revision))
	})
	a.Modules = modules
}

// Adopt puts into effect an app that another node has deployed, if it is a later one or force is set.
func (d *Deployer) Adopt(ctx context.Context, next App, force bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if next.Revision <= d.App().Revision && !force {
		return nil
	}
	deployed, files, err := d.load(ctx, next)
	if err != nil {
		return err
	}
	deployed.Succeed(d.Catalog())
	deployed.Retired, deployed.RetiredForms = next.Retired, next.RetiredForms
	return d.install(next, deployed, files)
}

// install stores an app and puts it into effect.
func (d *Deployer) install(next App, deployed *catalog.Catalog, files map[string][]byte) error {
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	// The transaction below makes tenants due, and they must not be woken before the new catalog is in effect.
	d.index.mu.Lock()
	defer d.index.mu.Unlock()
	// Awake tenants are told below. They are also listed now, so that one which falls asleep meanwhile is not missed.
	awake := d.shards.Awake()
	err = d.db.Durably(func(db *sqlitewriter.Writer) {
		for hash, file := range files {
			db.Write(`INSERT OR IGNORE INTO code VALUES (?, ?)`).Text(hash).Blob(file).Run()
		}
		db.Write(`UPDATE node SET app = ?`).TextBytes(text).Run()
		db.Write(`DELETE FROM code WHERE hash NOT IN (SELECT value ->> 'hash' FROM node, json_each(app, '$.modules'))`).Run()
		db.Write(`UPDATE wake SET due = 0 WHERE failing AND due > 0`).Run()
		if reactionReturns(d.Catalog(), deployed) {
			d.index.wakeAll(db)
		}
	})
	if err != nil {
		return app.Errorf(app.Unavailable, "the deploy could not be stored: %v", err)
	}
	d.catalog.Store(deployed)
	d.app.Store(&next)
	d.installed()
	for _, tenant := range append(awake, d.shards.Awake()...) {
		_ = d.shards.Tell(tenant, func(*shard.Shard) {}) // any turn notices the deploy
	}
	d.index.changed.Raise()
	d.host.PruneCache()
	return nil
}

// reactionReturns reports whether next has a reaction that was removed earlier. Any tenant may have tasks that wait for it.
func reactionReturns(current, next *catalog.Catalog) bool {
	return slices.ContainsFunc(current.Retired, func(name string) bool { return next.Reaction(name) != nil })
}

// refresh brings the node's App up to date with its cluster's, if it has one.
func (d *Deployer) refresh(ctx context.Context) error {
	if d.config.Cluster == nil {
		return nil
	}
	return d.config.Cluster.App.Refresh(ctx)
}

// restoring reports whether a restore of all tenants is unfinished.
func (d *Deployer) restoring() bool { return d.app.Load().Restore.Unfinished() }
