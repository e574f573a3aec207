package cluster

import (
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

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
)

const (
	// MemberFile is the file of a data folder that names its cluster. Until all
	// its tenants are in the log, it holds joiningPrefix and a number instead.
	MemberFile    = "cluster"
	joiningPrefix = "joining "
)

// bringFolder adopts the cluster's app. A folder that is new to the cluster first gives it its modules and tenants.
func (c *Cluster) bringFolder() error {
	path := filepath.Join(c.dir, MemberFile)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if number, joining := strings.CutPrefix(string(text), joiningPrefix); joining || len(text) == 0 {
		if err := c.join(path, cmp.Or(number, strconv.FormatInt(newTag(), 10))); err != nil {
			return err
		}
	} else if strings.TrimSpace(string(text)) != c.Secrets.ID {
		return fmt.Errorf("the data folder belongs to another cluster, or NATS has lost its data; to have its tenants join this "+
			"one as they are, which may be out of date, remove %s", path)
	}
	shared, _, err := c.readApp()
	if err != nil {
		return err
	}
	if err := c.node.Adopt(c.ctx, shared, true); err != nil {
		return err
	}
	return c.followTombstones()
}

func (c *Cluster) join(path, number string) error {
	names, err := c.Names()
	if err != nil {
		return err
	}
	mark, _ := strconv.ParseInt(number, 10, 64)
	// Nothing changes before every tenant is known to fit.
	if err := eachTenant(names, func(name string) error { return c.checkName(name, mark) }); err != nil {
		return err
	}
	if err := c.bringModules(); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(joiningPrefix+number), 0o600); err != nil {
		return err
	}
	if err := eachTenant(names, func(name string) error { return c.bringTenant(name, mark) }); err != nil {
		return err
	}
	if err := c.bringTombstones(); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(c.Secrets.ID+"\n"), 0o600); err != nil {
		return err
	}
	return files.SyncFolder(c.dir)
}

func eachTenant(names []string, f func(name string) error) error {
	group, failing := errgroup.WithContext(context.Background())
	group.SetLimit(8)
	for i := 0; i < len(names) && failing.Err() == nil; i++ {
		group.Go(func() error { return f(names[i]) })
	}
	return group.Wait()
}

func (c *Cluster) checkName(tenant string, mark int64) error {
	last, err := c.read(tenant, 0)
	if err != nil {
		return err
	}
	return c.clash(tenant, &last, mark)
}

func (c *Cluster) clash(tenant string, last *record, mark int64) error {
	if last.exists() && last.Joined != mark {
		return fmt.Errorf("the cluster has a tenant %s already; move %s out of the data folder", tenant, c.Path(tenant))
	}
	return nil
}

func (c *Cluster) bringModules() error {
	own := c.node.App()
	shared, _, err := c.readApp()
	if err != nil || len(own.Modules) == 0 {
		return err
	}
	files := map[string][]byte{}
	for _, module := range own.Modules {
		if shared.Revision > 0 && module.Active && shared.Active(module.Name).Hash != module.Hash {
			return fmt.Errorf("the data folder has module %s with other code than the cluster; deploy the same to both first", module.Name)
		}
		if files[module.Hash], err = c.node.File(c.ctx, module.Hash); err != nil {
			return err
		}
	}
	if shared.Revision > 0 {
		return nil
	}
	return c.share(own, 0, files)
}

func (c *Cluster) bringTenant(tenant string, mark int64) error {
	last, err := c.read(tenant, 0)
	if err != nil {
		return err
	}
	if err := c.clash(tenant, &last, mark); err != nil {
		return err
	}
	if !last.exists() {
		fresh, err := c.seed(tenant, c.Path(tenant))
		if err != nil {
			return err
		}
		fresh.sequence, fresh.Base, fresh.Joined = last.sequence, last.sequence, mark
		if err := c.append(tenant, &fresh); err != nil {
			return failed("take tenant "+tenant, errors.New(err.Error()))
		}
		if err := store.Stamp(c.Path(tenant), fresh.place()); err != nil {
			return err
		}
	}
	_, err = c.putWake(tenant, wake{})
	return err
}

// seed uploads a file that nobody has open, and returns the record that makes it all of a tenant's history.
func (c *Cluster) seed(tenant, path string) (record, error) {
	db, err := store.Open(path)
	if err != nil {
		return record{}, err
	}
	start := record{Tag: newTag(), Position: db.Position(), Bytes: db.Bytes()}
	db.Abandon()
	if err := store.Stamp(path, start.place()); err != nil {
		return record{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	start.Snapshot, err = c.upload(tenant, file)
	return start.next(), err
}
