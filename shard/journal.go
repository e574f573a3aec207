package shard

import "github.com/actord/actord/internal/storage/store"

// Journal is where tenants' commits last: a LocalJournal, or a cluster's log. Files follow it.
// An error with the code Moved means that the tenant is another node's.
//
// The methods from Open on are called on the tenant's actor.
type Journal interface {
	Exists(tenant string) (bool, error)
	// Tombstone returns what is kept under a tenant's name, which is only that name if nothing is.
	Tombstone(tenant string) (Tombstone, error)
	// SetTombstone durably replaces a tenant's tombstone.
	SetTombstone(tombstone Tombstone) error

	// Open returns a tenant's file with all commits that it lacked replayed. It creates the tenant if need be.
	Open(tenant string) (*store.Store, error)
	// Append durably stores the commit that has brought db to where it is, and returns its place.
	Append(tenant string, db *store.Store, commit store.Commit) (store.Place, error)
	// Confirm fails unless the open file is still up to date. It comes before the answers of a turn without a commit.
	Confirm(tenant string) error
	// Closed follows each Open that succeeded. failure is what went wrong with the file, if anything did.
	Closed(tenant string, db *store.Store, failure error)
	// Discard is told of a closed file that is damaged, and reports whether the next Open makes a sound one.
	Discard(tenant string, cause error) bool
	// Replace makes the file at path all of a tenant or, if path is empty, deletes the tenant. Its file is closed.
	// If others can change the tenant meanwhile, it asks allowed once it knows all that they have done.
	Replace(tenant, path string, allowed func() error) error
}
