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

// record is a message of a tenant's log. Its body, if any, is a part of one
// commit. Each record says all that the next owner needs.
type record struct {
	Format int `json:"format"`
	// Tag is random, and After is the tag of the record before. A file keeps the
	// tag of its last record, so one that has another history is found out.
	Tag   int64 `json:"tag"`
	After int64 `json:"after"`
	// Part counts from 0 within a turn, and More says that it is not the last.
	Part int  `json:"part,omitzero"`
	More bool `json:"more,omitzero"`

	Owner    string `json:"owner"`
	Revision int64  `json:"revision"`
	// Position is that of the tenant's last event, and Bytes the size of its file.
	Position int64 `json:"position"`
	Bytes    int64 `json:"bytes"`
	// The tenant is its Snapshot, or an empty file, and then the records after the sequence Base.
	Snapshot string `json:"snapshot,omitzero"`
	Base     uint64 `json:"base,omitzero"`
	// Debt is about what replaying those records costs, in bytes.
	Debt int64 `json:"debt,omitzero"`
	// Joined, if set, is the number of the folder that brought the tenant.
	Joined int64 `json:"joined,omitzero"`
	// Gone means that the tenant was deleted.
	Gone bool `json:"gone,omitzero"`

	// sequence is 0 in place of a record that does not exist.
	sequence uint64
	body     []byte
}

func (r *record) exists() bool { return r.sequence != 0 && !r.Gone }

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
