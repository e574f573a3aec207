package node

import (
	"context"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
)

// change puts code under a name or, without a module, removes what is there.
type change struct {
	name string
	Code
}

// Deploy puts each module in the place of the one with its name. The app is
// checked whole, and then all take effect together and durably, or none does.
func (n *Node) Deploy(ctx context.Context, options client.DeployOptions, codes ...Code) ([]client.Deployment, error) {
	changes := make([]change, len(codes))
	for i, code := range codes {
		changes[i] = change{code.Manifest.Name, code}
	}
	return n.apply(ctx, options, changes, nil)
}

// Remove takes a module out of the app. Its events and revisions stay.
func (n *Node) Remove(ctx context.Context, options client.DeployOptions, name string) ([]client.Deployment, error) {
	if manifestOf(n.Catalog().Modules, name) == nil {
		return nil, app.Errorf(app.NotFound, "no module %.80q is deployed", name)
	}
	return n.apply(ctx, options, []change{{name: name}}, nil)
}

// Rollback deploys an earlier revision's code again: the given one or, for 0,
// the latest that differs from what is deployed.
func (n *Node) Rollback(ctx context.Context, options client.DeployOptions, name string, revision int64) ([]client.Deployment, error) {
	current := n.App()
	i := slices.IndexFunc(current.Modules, func(m client.Module) bool {
		return m.Name == name && (m.Revision == revision || revision == 0 && m.Hash != current.Active(name).Hash)
	})
	if _, err := n.Modules(name); err != nil {
		return nil, err
	}
	if i < 0 {
		return nil, app.Errorf(app.NotFound, "module %.80q has no such earlier revision; the last %d are kept", name, keptRevisions)
	}
	file, err := n.File(ctx, current.Modules[i].Hash)
	if err != nil {
		return nil, err
	}
	code, err := n.Compile(ctx, file)
	if err != nil {
		return nil, err
	}
	return n.Deploy(ctx, options, code)
}

// apply makes one revision of the changes and, unless it is nil, of a restore's step.
func (n *Node) apply(ctx context.Context, options client.DeployOptions, changes []change, step restoreStep) ([]client.Deployment, error) {
	cluster := n.Config.Cluster
	if cluster == nil {
		return n.applyHere(ctx, options, changes, step)
	}
	// Once it is shared it must be announced, also if the client has gone.
	ctx = context.WithoutCancel(ctx)
	if err := cluster.App.Refresh(ctx); err != nil {
		return nil, err
	}
	before := n.Catalog()
	deployments, err := n.applyHere(ctx, options, changes, step)
	if err == nil && n.Catalog() != before {
		cluster.App.Announce(ctx, revives(before, n.Catalog()))
	}
	return deployments, err
}

func (n *Node) applyHere(ctx context.Context, options client.DeployOptions, changes []change, step restoreStep) ([]client.Deployment, error) {
	n.deploying.Lock()
	defer n.deploying.Unlock()
	current, record, files := n.Catalog(), n.App(), map[string][]byte{}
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
	deployments, changed := make([]client.Deployment, len(changes)), record.Restore != n.App().Restore
	for i, c := range changes {
		d := &deployments[i]
		if d.Name = c.name; c.Module != nil {
			d.Hash, d.Bytes, d.Manifest = c.Hash, int64(len(c.file)), &c.Manifest
		}
		d.Added, d.Removed = catalog.Diff(manifestOf(current.Modules, d.Name), d.Manifest)
		var remedies []string
		for _, loss := range losses {
			if slices.Contains(loss.Modules, c.Module) {
				d.Removed, remedies = append(d.Removed, loss.What), append(remedies, loss.Remedy)
			}
		}
		if len(d.Removed) > 0 && !options.Force && !options.DryRun {
			return nil, needsForce(d, remedies)
		}
		if d.Changed = !options.DryRun && !slices.Contains(current.Modules, c.Module); d.Changed {
			changed, d.Deployed = true, client.Time(n.Config.Clock.Now())
			if record.record(d.Module); c.file != nil {
				files[d.Hash] = c.file
			}
		}
		active := record.Active(d.Name)
		d.Revision, d.Deployed, d.Active = active.Revision, active.Deployed, active.Active
	}
	if !changed {
		return deployments, nil
	}
	if record.Revision, record.Retired, record.RetiredForms = next.Revision, next.Retired, next.RetiredForms; n.Config.Cluster != nil {
		if err := n.Config.Cluster.App.Share(ctx, record, files); err != nil {
			return nil, err
		}
	}
	return deployments, n.install(record, next, files)
}

func needsForce(d *client.Deployment, remedies []string) error {
	advice := "repeat it with --force if that is meant"
	if len(remedies) > 0 {
		advice = strings.Join(slices.Compact(remedies), "; ") + "; or " + advice
	}
	return app.Errorf(app.Conflict, "that would remove from %s: %s; %s", d.Name, strings.Join(d.Removed, ", "), advice)
}

// successor checks the app that changes would make.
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
	return next, readmodel.Check(next)
}
