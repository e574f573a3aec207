package shard

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/store"
)

const (
	tombstoneSuffix = ".deleted"
	// linkFormat is the target of a tombstone that is a symbolic link, and holds only a Past.
	linkFormat = "%d %d %d"
	// retryTime is how long after a delete a request with a known key counts as a retry.
	retryTime = 24 * time.Hour
)

// Tombstone is what is kept under a tenant's name apart from its data.
type Tombstone struct {
	Past
	// Last describes the tenant as it was when it was last deleted.
	Last store.Summary `json:"last,omitzero"`
}

// Join returns what two tombstones of one name say together.
func (t Tombstone) Join(other Tombstone) Tombstone {
	if other.DeletedAt > t.DeletedAt {
		t.Last = other.Last
	}
	t.Past = t.Past.Join(other.Past)
	return t
}

// Foreign returns the tombstone for another server, where its eras mean nothing.
func (t Tombstone) Foreign() Tombstone {
	t.Era, t.DeletedIn = 0, 0
	return t
}

// AddTombstone adds to what is kept under a tenant's name. It leaves a tenant of that name alone.
func (all *Shards) AddTombstone(added Tombstone) error {
	return all.exclusively(added.Tenant, func(*Shard) func() error {
		return func() error {
			kept, err := all.config.Journal.Tombstone(added.Tenant)
			if err != nil {
				return err
			}
			return all.keep(kept.Join(added))
		}
	})
}

func (all *Shards) keep(tombstone Tombstone) error {
	if err := all.config.Journal.SetTombstone(tombstone); err != nil {
		return err
	}
	all.Eras.Learn(tombstone.Past)
	return nil
}

// RefuseRetries returns calls with those refused that repeat a request to a deleted tenant, and would create it again.
func (all *Shards) RefuseRetries(tenant string, calls []*Call) []*Call {
	deletedAt := all.Eras.Past(tenant).DeletedAt
	if deletedAt == 0 || all.config.Clock.Now()-deletedAt > retryTime.Microseconds() {
		return calls
	}
	exists, err := all.Exists(tenant)
	if exists {
		return calls
	}
	var tombstone Tombstone
	if err == nil {
		tombstone, err = all.config.Journal.Tombstone(tenant)
	}
	refusal := app.Errorf(app.NotFound, "tenant %s was deleted after it took a request with this idempotency key; "+
		"use a new key to create it anew", tenant)
	if err != nil {
		refusal = app.AsError(err, app.Unavailable)
	}
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Refused == nil && call.Once != nil && (err != nil || tombstone.Last.HasKey(call.Once.ID)) {
			calls[i] = new(*call)
			calls[i].Refused = refusal
		}
	}
	return calls
}

// Tombstone implements Journal.
func (f Folder) Tombstone(tenant string) (Tombstone, error) {
	tombstone, path := Tombstone{Tenant: tenant}, f.file(tenant, tombstoneSuffix)
	if link, err := os.Readlink(path); err == nil {
		_, err = fmt.Sscanf(link, linkFormat, &tombstone.Era, &tombstone.DeletedIn, &tombstone.DeletedAt)
		return tombstone, err
	}
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return tombstone, nil
	case err != nil:
		return tombstone, err
	case len(text) == 0: // as in format 1
		info, err := os.Stat(path)
		if err == nil {
			tombstone.DeletedAt = info.ModTime().UnixMicro()
		}
		return tombstone, err
	}
	if err := json.Unmarshal(text, &tombstone); err != nil {
		return tombstone, fmt.Errorf("%s is damaged; empty it, and change the admin token to end the deleted tenant's tokens: %w", path, err)
	}
	tombstone.Tenant = tenant
	return tombstone, nil
}

// Tombstones returns all that the folder holds.
func (f Folder) Tombstones() ([]Tombstone, error) {
	names, err := f.names(tombstoneSuffix)
	tombstones := make([]Tombstone, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		tombstones[i], err = f.Tombstone(names[i])
	}
	return tombstones, err
}

// SetTombstone implements Journal. That of a tenant which was only restored is
// not stored, since the work that it refuses ends with this process.
func (f Folder) SetTombstone(tombstone Tombstone) error {
	if tombstone.DeletedAt == 0 {
		return nil
	}
	path := f.file(tombstone.Tenant, tombstoneSuffix)
	text, err := json.Marshal(tombstone)
	if err == nil {
		err = renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(string(f)))
	}
	if errors.Is(err, syscall.ENOSPC) {
		// A delete is how a full disk gets room. A short link needs no block of its own.
		err = renameio.Symlink(fmt.Sprintf(linkFormat, tombstone.Era, tombstone.DeletedIn, tombstone.DeletedAt), path)
	}
	if err != nil {
		return err
	}
	return files.SyncFolder(string(f))
}
