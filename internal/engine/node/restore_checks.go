package node

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/reactions"
)

// restoreChecks finds all that stands against a restore, since nothing can refuse one that is decided.
type restoreChecks struct {
	deployer *Deployer
	folder   *Folder
	engine   *reactions.Engine
	staging  Staging
	peers    Peers
}

// checkPlan refuses a plan that no server could carry out.
func checkPlan(plan client.RestorePlan) error {
	if !slices.Contains([]client.Others{"", client.RefuseOthers, client.KeepOthers, client.DeleteOthers}, plan.Others) {
		return app.Errorf(app.Invalid, "others: must be refuse, keep or delete")
	}
	if plan.Modules < 0 {
		return app.Errorf(app.Invalid, "modules: must not be negative")
	}
	names := slices.Concat(plan.Tenants, plan.Missing)
	for _, deleted := range plan.Deleted {
		if _, err := tombstoneOf(deleted); err != nil {
			return app.Errorf(app.Invalid, "deleted tenant %.80q: %v", deleted.Name, err)
		}
		names = append(names, deleted.Name)
	}
	for _, name := range names {
		if err := app.CheckTenant(name); err != nil {
			return err
		}
	}
	return nil
}

// all returns the modules that a restore deploys, and the tenants that it deletes.
func (c restoreChecks) all(ctx context.Context, id string) (modules []change, others []string, err error) {
	plan, err := getJSON[client.RestorePlan](c.staging, id, planFile)
	if err != nil {
		return nil, nil, err
	}
	if err := c.files(ctx, id, plan); err != nil {
		return nil, nil, err
	}
	if modules, err = c.modules(ctx, id, plan); err != nil {
		return nil, nil, err
	}
	others, err = c.tenants(ctx, plan)
	return modules, others, err
}

// tenants compares the server's with the backup's, and returns those to delete.
func (c restoreChecks) tenants(ctx context.Context, plan client.RestorePlan) (others []string, err error) {
	// What an unfinished restore leaves is a mix, so none of it may stay.
	replacesAll := plan.Replace && plan.Others != client.KeepOthers && len(plan.Missing) == 0
	if c.deployer.App().Restore.Decided != "" && !replacesAll {
		return nil, ErrRestoring
	}
	if c.engine.PausedForBackup() {
		return nil, app.Errorf(app.Conflict, "a backup of all tenants is running, or has only just broken off")
	}
	present, err := c.peers.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	restored, missing := setOf(plan.Tenants), setOf(plan.Missing)
	for _, tenant := range present {
		switch {
		case restored[tenant] && !plan.Replace:
			return nil, app.Errorf(app.Conflict, "tenant %s exists; pass --replace to lose what it has now", tenant)
		case restored[tenant], plan.Others == client.KeepOthers:
		case missing[tenant]: // the server may have its only copy
		case plan.Others == client.DeleteOthers:
			others = append(others, tenant)
		default:
			return nil, app.Errorf(app.Conflict, "tenant %s is not in the backup, and may hold what the others sent since; "+
				"pass --others keep or --others delete", tenant)
		}
	}
	return others, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// files wants every tenant's file, and room for a copy of each in turn.
func (c restoreChecks) files(ctx context.Context, id string, plan client.RestorePlan) error {
	_, free, err := files.Space(c.folder.dir)
	if err := cmp.Or(c.folder.CheckDisk(), err); err != nil {
		return err
	}
	return eachTenant(ctx, plan.Tenants, tenantsAtOnce, func(tenant string) error {
		size, err := c.staging.Size(id, tenantFile(tenant))
		switch {
		case app.CodeOf(err) == app.NotFound:
			return app.Errorf(app.Conflict, "the file of tenant %s was not uploaded, or the tenant was deleted since", tenant)
		case err == nil && size+minFreeBytes > free:
			return app.Errorf(app.StorageFull, "the server's disk has no room to restore tenant %s beside the backup", tenant)
		}
		return err
	})
}

// modules checks them together with the deployed modules that the backup lacks, which stay.
func (c restoreChecks) modules(ctx context.Context, id string, plan client.RestorePlan) (changes []change, err error) {
	for number := range plan.Modules {
		if _, err := c.staging.Size(id, moduleFile(number)); app.CodeOf(err) == app.NotFound {
			return nil, app.Errorf(app.Conflict, "module %d was not uploaded", number)
		}
		var file bytes.Buffer
		if err := c.staging.Get(id, moduleFile(number), &file); err != nil {
			return nil, err
		}
		code, err := c.deployer.Compile(ctx, file.Bytes())
		if err != nil {
			return nil, err
		}
		name := code.Manifest.Name
		if deployed := c.deployer.App().Active(name); deployed.Active && deployed.Hash != code.Hash && !plan.Replace {
			return nil, app.Errorf(app.Conflict, "the server has module %s with other code; pass --replace to deploy the backup's", name)
		}
		changes = append(changes, change{name, code})
	}
	_, err = successor(c.deployer.Catalog(), changes)
	return changes, err
}
