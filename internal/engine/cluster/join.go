package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// MemberFile is the file of a data folder that holds its cluster's id. Until all the folder's tenants are uploaded,
	// it holds joiningPrefix and a random number instead, which marks their first records so that a join can resume.
	MemberFile    = "cluster"
	joiningPrefix = "joining "
)

// joiner makes a data folder a member of the cluster. It is used once, before the node serves.
type joiner struct {
	node       *node.Node
	folder     shard.Folder
	secrets    Secrets
	app        *sharedApp
	logs       *logs
	snapshots  *snapshots
	tombstones *tombstones
	wakes      *wakeIndex
}

// joinFolder adopts the cluster's app. A folder that is new to the cluster first gives it its modules and tenants.
func (j *joiner) joinFolder(ctx context.Context) error {
	path := filepath.Join(j.node.Config.Dir, MemberFile)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if number, joining := strings.CutPrefix(string(text), joiningPrefix); joining || len(text) == 0 {
		if err := j.join(ctx, path, cmp.Or(number, strconv.FormatInt(newTag(), 10))); err != nil {
			return err
		}
	} else if strings.TrimSpace(string(text)) != j.secrets.ID {
		return fmt.Errorf("the data folder belongs to another cluster, or NATS has lost its data; to have its tenants join this "+
			"one as they are, which may be out of date, remove %s", path)
	}
	shared, _, err := j.app.read()
	if err != nil {
		return err
	}
	if err := j.node.Deployer.Adopt(ctx, shared, true); err != nil {
		return err
	}
	return j.tombstones.follow()
}

func (j *joiner) join(ctx context.Context, path, number string) error {
	names, err := j.folder.Names()
	if err != nil {
		return err
	}
	if j.node.Deployer.App().Restore.Unfinished() {
		return errors.New("the data folder is in the midst of a restore; let it finish it without --cluster first")
	}
	// A restore deletes or replaces only the tenants that it has checked.
	if shared, _, err := j.app.read(); err != nil {
		return err
	} else if len(names) > 0 && shared.Restore.Unfinished() {
		return node.ErrRestoring
	}
	joinID, _ := strconv.ParseInt(number, 10, 64)
	// Nothing is written until it is known that the cluster has none of these names.
	if err := eachTenant(names, func(name string) error { return j.checkTenant(name, joinID) }); err != nil {
		return err
	}
	if err := j.uploadModules(ctx); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(joiningPrefix+number), 0o600); err != nil {
		return err
	}
	if err := eachTenant(names, func(name string) error { return j.uploadTenant(name, joinID) }); err != nil {
		return err
	}
	if err := j.uploadTombstones(); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(j.secrets.ID+"\n"), 0o600); err != nil {
		return err
	}
	return files.SyncFolder(j.node.Config.Dir)
}

func eachTenant(names []string, f func(name string) error) error {
	group, failing := errgroup.WithContext(context.Background())
	group.SetLimit(8)
	for i := 0; i < len(names) && failing.Err() == nil; i++ {
		group.Go(func() error { return f(names[i]) })
	}
	return group.Wait()
}

func (j *joiner) checkTenant(tenant string, joinID int64) error {
	last, err := j.logs.read(tenant, 0)
	if err != nil {
		return err
	}
	return j.checkConflict(tenant, &last, joinID)
}

func (j *joiner) checkConflict(tenant string, last *record, joinID int64) error {
	if last.exists() && last.Joined != joinID {
		return fmt.Errorf("the cluster has a tenant %s already; move %s out of the data folder", tenant, j.folder.Path(tenant))
	}
	return nil
}

func (j *joiner) uploadModules(ctx context.Context) error {
	own := j.node.Deployer.App()
	shared, _, err := j.app.read()
	if err != nil || len(own.Modules) == 0 {
		return err
	}
	files := map[string][]byte{}
	for _, module := range own.Modules {
		if shared.Revision > 0 && module.Active && shared.Active(module.Name).Hash != module.Hash {
			return fmt.Errorf("the data folder has module %s with other code than the cluster; deploy the same to both first", module.Name)
		}
		if files[module.Hash], err = j.node.Deployer.File(ctx, module.Hash); err != nil {
			return err
		}
	}
	if shared.Revision > 0 {
		return nil
	}
	return j.app.share(own, 0, files)
}

func (j *joiner) uploadTenant(tenant string, joinID int64) error {
	last, err := j.logs.read(tenant, 0)
	if err != nil {
		return err
	}
	if err := j.checkConflict(tenant, &last, joinID); err != nil {
		return err
	}
	if last.Deleted {
		// The node that deleted the tenant may still be removing its snapshots, and spares the upload only after this record.
		last = last.next()
		if err := j.logs.append(tenant, &last); err != nil {
			return unavailable("take tenant "+tenant, errors.New(err.Error()))
		}
	}
	if !last.exists() {
		fresh, err := j.snapshots.startLog(tenant, j.folder.Path(tenant))
		if err != nil {
			return err
		}
		fresh.sequence, fresh.Base, fresh.Joined = last.sequence, last.sequence, joinID
		if err := j.logs.append(tenant, &fresh); err != nil {
			return unavailable("take tenant "+tenant, errors.New(err.Error()))
		}
		if err := store.Stamp(j.folder.Path(tenant), fresh.place()); err != nil {
			return err
		}
	}
	_, err = j.wakes.put(tenant, wakeEntry{})
	return err
}

// uploadTombstones adds the folder's tombstones to the cluster's.
func (j *joiner) uploadTombstones() error {
	tombstones, err := j.folder.Tombstones()
	for i := 0; i < len(tombstones) && err == nil; i++ {
		// Eras serve to refuse old tokens, and only tokens of the folder that founded the cluster are valid in it at all.
		if !bytes.Equal(j.secrets.Admin.Secret, j.node.Secret) {
			tombstones[i] = tombstones[i].Foreign()
		}
		err = j.tombstones.add(tombstones[i])
	}
	return err
}
