package cluster

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/internal/storage/store"
)

const (
	logFormat    = 2
	recordHeader = "Actord-Record"
	// partBytes leaves room for headers within NATS's default limit on a message.
	partBytes = 512 << 10

	errCodeMismatch jetstream.ErrorCode = 10071
)

// record is a message of a tenant's log. Its body, if any, is a part of one commit. Its header
// repeats all that a new owner needs, so reading the last record is enough to acquire the tenant.
type record struct {
	Format int `json:"format"`
	// Tag is random, and After is the tag of the record before. A tenant's file stores the tag of
	// the last record that it has applied, which shows whether it follows this log or has diverged.
	Tag   int64 `json:"tag"`
	After int64 `json:"after"`
	// A large commit is split over several records. Part counts them from 0, and More is set on all but the last.
	Part int  `json:"part,omitzero"`
	More bool `json:"more,omitzero"`

	// Owner is the id of the process that appended the record, and Revision that of the app which it ran.
	Owner    string `json:"owner"`
	Revision int64  `json:"revision"`
	// Position is that of the tenant's last event, and Bytes the size of its file.
	Position int64 `json:"position"`
	Bytes    int64 `json:"bytes"`
	// To rebuild the tenant, start from the object Snapshot, or from an empty file, and replay the records after the sequence Base.
	Snapshot string `json:"snapshot,omitzero"`
	Base     uint64 `json:"base,omitzero"`
	// ReplayCost estimates the work of replaying those records, in bytes. It decides when a snapshot is due.
	ReplayCost int64 `json:"debt,omitzero"`
	// Joined, if set, is the random id under which a joining data folder uploaded the tenant, so that it can resume after a crash.
	Joined int64 `json:"joined,omitzero"`
	// Deleted means that the tenant was deleted.
	Deleted bool `json:"gone,omitzero"`

	// sequence is the record's in its stream, or 0 if there is no such record.
	sequence uint64
	body     []byte
}

func (r *record) exists() bool { return r.sequence != 0 && !r.Deleted }

func (r *record) place() store.Place { return store.Place{Tag: r.Tag, Sequence: int64(r.sequence)} }

// next begins the record that follows r.
func (r record) next() record {
	r.After, r.Tag, r.Part, r.More, r.body = r.Tag, newTag(), 0, false, nil
	return r
}

func newTag() int64 { return rand.Int64() | 1 }

func parseRecord(header string) (r record, err error) {
	// The next record is made from this one, so a member that is skipped would be lost for good.
	err = json.Unmarshal([]byte(header), &r, json.RejectUnknownMembers(true))
	if errors.Is(err, json.ErrUnknownName) {
		return r, fmt.Errorf("%w: %w", store.ErrLaterRelease, err)
	}
	if err == nil && (r.Format < 1 || r.Format > logFormat) {
		err = fmt.Errorf("it has format %d, and this release reads up to %d; upgrade actord", r.Format, logFormat)
	}
	return r, err
}
