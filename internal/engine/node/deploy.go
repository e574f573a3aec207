package node

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/internal/engine/tables"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
	"github.com/actord/actord/wasmhost"
)

// change puts code under a name or, without a module, removes what is there.
type change struct {
	name string
	Code
}

// Deployer keeps the app: it compiles, checks and stores modules, and puts them into effect.
type Deployer struct {
	config *Config
	db     *sqlitewriter.Shared
	host   *wasmhost.Host
	index  *localIndex
	shards *shard.Shards
	// installed is called each time that a new revision is in effect.
	installed func()

	// mu lets one change be made at a time. Readers need no lock.
	mu      sync.Mutex
	catalog atomic.Pointer[catalog.Catalog]
	app     atomic.Pointer[App]
}

// Catalog returns the handlers that are deployed now.
func (d *Deployer) Catalog() *catalog.Catalog { return d.catalog.Load() }

// Deploy puts each module in the place of the one with its name. The app is
// checked whole, and then all take effect together and durably, or none does.
func (d *Deployer) Deploy(ctx context.Context, options client.DeployOptions, codes ...Code) ([]client.Deployment, error) {
	changes := make([]change, len(codes))
	for i, code := range codes {
		changes[i] = change{code.Manifest.Name, code}
	}
	return d.apply(ctx, options, changes, nil)
}

// Remove takes a module out of the app. Its events and revisions stay.
func (d *Deployer) Remove(ctx context.Context, options client.DeployOptions, name string) ([]client.Deployment, error) {
	if manifestOf(d.Catalog().Modules, name) == nil {
		return nil, app.Errorf(app.NotFound, "no module %.80q is deployed", name)
	}
	return d.apply(ctx, options, []change{{name: name}}, nil)
}

// Rollback deploys an earlier revision's code again: the given one or, for 0,
// the latest that differs from what is deployed.
func (d *Deployer) Rollback(ctx context.Context, options client.DeployOptions, name string, revision int64) ([]client.Deployment, error) {
	current := d.App()
	i := slices.IndexFunc(current.Modules, func(m client.Module) bool {
		return m.Name == name && (m.Revision == revision || revision == 0 && m.Hash != current.Active(name).Hash)
	})
	if _, err := d.Modules(name); err != nil {
		return nil, err
	}
	if i < 0 {
		return nil, app.Errorf(app.NotFound, "module %.80q has no such earlier revision; the last %d are kept", name, keptRevisions)
	}
	file, err := d.File(ctx, current.Modules[i].Hash)
	if err != nil {
		return nil, err
	}
	code, err := d.Compile(ctx, file)
	if err != nil {
		return nil, err
	}
	return d.Deploy(ctx, options, code)
}

// apply makes one revision of the changes and, unless it is nil, of a restore's step.
func (d *Deployer) apply(ctx context.Context, options client.DeployOptions, changes []change, step restoreStep) ([]client.Deployment, error) {
	cluster := d.config.Cluster
	if cluster == nil {
		return d.applyLocally(ctx, options, changes, step)
	}
	// Once it is shared it must be announced, also if the client has gone.
	ctx = context.WithoutCancel(ctx)
	if err := cluster.App.Refresh(ctx); err != nil {
		return nil, err
	}
	before := d.Catalog()
	deployments, err := d.applyLocally(ctx, options, changes, step)
	if err == nil && d.Catalog() != before {
		cluster.App.Announce(ctx, reactionReturns(before, d.Catalog()))
	}
	return deployments, err
}

func (d *Deployer) applyLocally(ctx context.Context, options client.DeployOptions, changes []change, step restoreStep) ([]client.Deployment, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	current, record, files := d.Catalog(), d.App(), map[string][]byte{}
	if step != nil {
		if err := step(&record.Restore); err != nil {
			return nil, err
		}
	}
	next, err := successor(current, changes)
	if err != nil {
		return nil, err
	}
	losses := next.Losses(current)
	deployments, changed := make([]client.Deployment, len(changes)), record.Restore != d.App().Restore
	for i, c := range changes {
		result := &deployments[i]
		if result.Name = c.name; c.Module != nil {
			result.Hash, result.Bytes, result.Manifest = c.Hash, int64(len(c.file)), &c.Manifest
		}
		result.Added, result.Removed = catalog.Diff(manifestOf(current.Modules, result.Name), result.Manifest)
		var remedies []string
		for _, loss := range losses {
			if slices.Contains(loss.Modules, c.Module) {
				result.Removed, remedies = append(result.Removed, loss.What), append(remedies, loss.Remedy)
			}
		}
		if len(result.Removed) > 0 && !options.Force && !options.DryRun {
			return nil, needsForce(result, remedies)
		}
		if result.Changed = !options.DryRun && !slices.Contains(current.Modules, c.Module); result.Changed {
			changed, result.Deployed = true, client.Time(d.config.Clock.Now())
			if record.setActive(result.Module); c.file != nil {
				files[result.Hash] = c.file
			}
		}
		active := record.Active(result.Name)
		result.Revision, result.Deployed, result.Active = active.Revision, active.Deployed, active.Active
	}
	if !changed {
		return deployments, nil
	}
	record.Revision, record.Retired, record.RetiredForms, record.Tables = next.Revision, next.Retired, next.RetiredForms, next.Histories()
	if d.config.Cluster != nil {
		if err := d.config.Cluster.App.Share(ctx, record, files); err != nil {
			return nil, err
		}
	}
	return deployments, d.install(record, next, files)
}

func needsForce(result *client.Deployment, remedies []string) error {
	advice := "repeat it with --force if that is meant"
	if len(remedies) > 0 {
		advice = strings.Join(slices.Compact(remedies), "; ") + "; or " + advice
	}
	return app.Errorf(app.Conflict, "that would remove from %s: %s; %s", result.Name, strings.Join(result.Removed, ", "), advice)
}

// successor returns the catalog that changes would make, or why it is invalid.
func successor(current *catalog.Catalog, changes []change) (*catalog.Catalog, error) {
	modules := slices.DeleteFunc(slices.Clone(current.Modules), func(old *catalog.Module) bool {
		return slices.ContainsFunc(changes, func(c change) bool { return c.name == old.Manifest.Name })
	})
	for _, c := range changes {
		if c.Module != nil {
			modules = append(modules, c.Module)
		}
	}
	next, err := catalog.New(current.Revision+1, current.Limits, modules)
	if err != nil {
		return nil, err
	}
	next.Succeed(current)
	return next, cmp.Or(readmodel.Check(next), tables.Check(next, current))
}
