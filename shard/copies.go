package shard

import (
	"errors"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// openTries allows for a busy node, which may close a file again at once, and for a full disk, whose reserve
// is given up when a file cannot be saved.
const openTries = 8

var errCopyEnded = app.Errorf(app.Unavailable, "the tenant was restored or deleted, or the server stopped, while its file was being copied")

// Copy reads a tenant's file as it was between two turns, while commands go on.
// It needs no room on the disk, and the tenant's actor never waits for it.
type Copy struct {
	// Bytes is how much there is to read.
	Bytes int64

	all    *Shards
	tenant string
	mu     sync.Mutex
	// image is nil once the copy is closed.
	image *store.Image
}

// Copy begins a copy, which the caller must close. see is called on the actor at the moment that is copied.
func (all *Shards) Copy(tenant string, see func(*Shard)) (*Copy, error) {
	c, err := &Copy{all: all, tenant: tenant}, error(ErrFileClosed)
	for try := 0; try < openTries && (errors.Is(err, ErrFileClosed) || app.CodeOf(err) == app.StorageFull); try++ {
		if err = all.Do(tenant, Reader, func(*Shard) error { return nil }); err != nil {
			return nil, err
		}
		err = all.Derive(tenant, func(s *Shard, _ store.Derived) (err error) {
			if c.image, err = store.OpenImage(all.Path(tenant)); err != nil {
				return storageError(err)
			}
			see(s)
			c.Bytes = c.image.Bytes()
			all.copies.add(c)
			return nil
		})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// SoundCopy is Copy, but first reads all pages and refuses a damaged file. If the Journal can rebuild that, it does so.
func (all *Shards) SoundCopy(tenant string, see func(*Shard)) (*Copy, error) {
	for rebuilt := false; ; rebuilt = true {
		c, err := all.Copy(tenant, see)
		if err != nil {
			return nil, err
		}
		if err = c.use((*store.Image).Verify); err == nil {
			return c, nil
		}
		if c.Close(); rebuilt || !sqlitewriter.Damaged(err) || !all.discard(tenant, err) {
			return nil, storageError(err)
		}
	}
}

func (all *Shards) discard(tenant string, cause error) (discarded bool) {
	_ = all.Evict(tenant, func() error {
		discarded = all.config.Journal.Discard(tenant, cause)
		return nil
	})
	_ = all.Tell(tenant, func(*Shard) {}) // which resumes the attempts that were interrupted
	return discarded
}

func (c *Copy) use(f func(*store.Image) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.image == nil {
		return errCopyEnded
	}
	return f(c.image)
}

// Read implements io.Reader.
func (c *Copy) Read(into []byte) (n int, err error) {
	err = c.use(func(image *store.Image) error {
		n, err = image.Read(into)
		return err
	})
	return n, err
}

// Close may be called by any goroutine, and more than once.
func (c *Copy) Close() {
	_ = c.use(func(image *store.Image) error {
		image.Close()
		c.image = nil
		return nil
	})
	c.all.copies.remove(c)
}

// copies holds those that are open.
type copies struct {
	mu   sync.Mutex
	open map[*Copy]struct{}
}

func (cs *copies) add(c *Copy) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.open[c] = struct{}{}
}

func (cs *copies) remove(c *Copy) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.open, c)
}

func (cs *copies) of(picks func(tenant string) bool) (found []*Copy) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for c := range cs.open {
		if picks(c.tenant) {
			found = append(found, c)
		}
	}
	return found
}

func (cs *copies) end(picks func(tenant string) bool) {
	for _, c := range cs.of(picks) {
		c.Close()
	}
}
