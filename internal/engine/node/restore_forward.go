package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/shard"
)

// tenantsAtOnce bounds the tenants that a node restores at the same time.
const tenantsAtOnce = 8

// rollForward is one node's part in carrying out a decided restore.
type rollForward struct {
	deployer *Deployer
	folder   *Folder
	backups  *Backups
	staging  Staging
	peers    Peers
	id       string
	atOnce   int

	mu sync.Mutex
	// left holds the names that are not known to be done, here or on another node.
	left map[string]tenantPlan
}

// tenantPlan is what a restore does under one name.
type tenantPlan struct {
	tombstone         *client.Deleted
	restores, deletes bool
}

func (r *Restorer) newRollForward(id string) (*rollForward, error) {
	plan, err := getJSON[client.RestorePlan](r.staging, id, planFile)
	if err != nil {
		return nil, err
	}
	others, err := getJSON[[]string](r.staging, id, othersFile)
	if err != nil {
		return nil, err
	}
	left := map[string]tenantPlan{}
	for _, deleted := range plan.Deleted {
		left[deleted.Name] = tenantPlan{tombstone: &deleted}
	}
	for _, tenant := range plan.Tenants {
		left[tenant] = tenantPlan{tombstone: left[tenant].tombstone, restores: true}
	}
	for _, tenant := range others {
		left[tenant] = tenantPlan{tombstone: left[tenant].tombstone, deletes: true}
	}
	return &rollForward{
		deployer: r.deployer, folder: r.folder, backups: r.backups, staging: r.staging, peers: r.peers, id: id, atOnce: tenantsAtOnce, left: left,
	}, nil
}

// finishOwn does what is left for the tenants that the node owns now.
func (f *rollForward) finishOwn(ctx context.Context) error {
	plans := maps.Clone(f.left)
	maps.DeleteFunc(plans, func(tenant string, _ tenantPlan) bool { return !f.peers.Owns(tenant) })
	err := eachTenant(ctx, slices.Sorted(maps.Keys(plans)), f.atOnce, func(tenant string) error {
		if err := f.finish(tenant, plans[tenant]); err != nil {
			return fmt.Errorf("tenant %s: %w", tenant, err)
		}
		return nil
	})
	// The check before the decision made sure of room for only one at a time.
	if app.CodeOf(stagingError(err)) == app.StorageFull {
		f.atOnce = 1
	}
	return err
}

// allDone reports whether the other nodes have finished too.
func (f *rollForward) allDone() (bool, error) {
	for tenant := range f.left {
		if done, err := f.isDone(tenant); !done {
			return false, err
		}
	}
	return true, nil
}

func (f *rollForward) isDone(tenant string) (bool, error) {
	switch _, err := f.staging.Size(f.id, doneFile(tenant)); {
	case app.CodeOf(err) == app.NotFound:
		return false, nil
	case err != nil:
		return false, err
	}
	f.noteDone(tenant)
	return true, nil
}

func (f *rollForward) noteDone(tenant string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.left, tenant)
}

// allowed stops a node that was held up, and would replace a tenant that is in use again.
func (f *rollForward) allowed() error {
	if !f.deployer.App().Restore.rollsForward(f.id) {
		return errOvertaken
	}
	return nil
}

func (f *rollForward) finish(tenant string, plan tenantPlan) error {
	if done, err := f.isDone(tenant); done || err != nil {
		return err
	}
	err := f.allowed()
	if err == nil && plan.tombstone != nil {
		err = f.backups.AddDeleted(*plan.tombstone)
	}
	switch {
	case err != nil:
	case plan.restores:
		err = f.restore(tenant)
	case plan.deletes:
		if err = f.backups.deleteTenant(tenant, f.allowed); app.CodeOf(err) == app.NotFound {
			err = nil
		}
	}
	if err == nil {
		err = f.staging.Put(f.id, doneFile(tenant), strings.NewReader(""))
	}
	if err != nil {
		return err
	}
	f.noteDone(tenant)
	_ = f.staging.Remove(f.id, tenantFile(tenant)) // it only makes room for the next
	return nil
}

// restore uses a copy, since a restore changes its file and may have to be repeated.
func (f *rollForward) restore(tenant string) error {
	scratch, err := f.folder.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "backup"+shard.FileSuffix)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(f.staging.Get(f.id, tenantFile(tenant), file), file.Close()); err != nil {
		return err
	}
	return f.backups.restoreTenant(tenant, path, client.RestoreOptions{Replace: true, Alone: true}, f.allowed)
}

// eachTenant goes on past a failure, and returns the first.
func eachTenant(ctx context.Context, names []string, atOnce int, f func(tenant string) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		group.Go(func() error { return f(names[i]) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
