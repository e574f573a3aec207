package cluster

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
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

func streamOf(tenant string) int { return int(xxhash.Sum64String(tenant) % logStreams) }

func logSubject(tenant string) string {
	return "actord.log." + strconv.Itoa(streamOf(tenant)) + "." + tenant
}

func readSubject(stream int) string { return "actord.read." + strconv.Itoa(stream) }

// insist repeats a request through an election, while the node has NATS.
func (c *Cluster) insist(what string, request func(context.Context) error) error {
	for began, wait := time.Now(), time.Millisecond/4; ; wait = min(2*wait, retryPause) {
		ctx, cancel := context.WithTimeout(c.ctx, requestTime)
		err := request(ctx)
		cancel()
		waited := time.Since(began)
		if err == nil || app.CodeOf(err) != "" || waited > patience || waited > linkGrace && !c.nc.IsConnected() || !pause(c.ctx, wait) {
			return failed(what, err)
		}
	}
}

// read returns the first record from a sequence on or, for 0, the last one.
func (c *Cluster) read(tenant string, from uint64) (r record, err error) {
	log, subject := c.logs[streamOf(tenant)], logSubject(tenant)
	var message *jetstream.RawStreamMsg
	err = c.insist("give the log", func(ctx context.Context) (err error) {
		message, err = c.getMessage(ctx, log, subject, from)
		return err
	})
	if err != nil || message == nil {
		return r, err
	}
	if r, err = parseRecord(message.Header.Get(recordHeader)); err != nil {
		return r, fmt.Errorf("record %d of the log: %w", message.Sequence, err)
	}
	r.sequence, r.body = message.Sequence, message.Data
	return r, nil
}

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

// publishAfter stores a message if the tenant's log still ends at a sequence, and else fails with ErrMoved.
func (c *Cluster) publishAfter(tenant string, sequence uint64, message *nats.Msg) (stored uint64, err error) {
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(sequence, 10))
	err = c.insist("store the write", func(ctx context.Context) error {
		ack, err := c.js.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
		if errorCode(err) == errCodeMismatch {
			c.log.Debug("the tenant's log does not end where this node left it", "tenant", tenant)
			return shard.ErrMoved
		} else if err == nil {
			stored = ack.Sequence
		}
		return err
	})
	return stored, err
}

// append stores r after the record that it was made from, and gives it its sequence.
func (c *Cluster) append(tenant string, r *record) (err error) {
	if err := c.syncs.check(); err != nil {
		return err
	}
	r.Format, r.Owner, r.Revision = logFormat, c.members.id, c.node.App().Revision
	r.Debt += int64(len(r.body)) + recordCost
	header, _ := json.Marshal(r)
	// A try that timed out may land yet. The id makes the next one its duplicate, and nobody else's.
	message := &nats.Msg{Subject: logSubject(tenant), Data: r.body, Header: nats.Header{
		recordHeader: {string(header)}, jetstream.MsgIDHeader: {r.Owner + strconv.FormatInt(r.Tag, 36)},
	}}
	before := r.sequence
	r.sequence, err = c.publishAfter(tenant, before, message)
	if r.body = nil; errors.Is(err, shard.ErrMoved) {
		// An unreplicated stream checks the sequence before it looks for duplicates, so an earlier try may be what moved the log.
		if next, failure := c.read(tenant, before+1); failure != nil {
			return failure
		} else if next.Tag == r.Tag {
			r.sequence = next.sequence
			return nil
		}
	}
	return err
}

// confirm proves that the tenant's log ends at a sequence. Only a write can:
// a server that has lost its lead may still answer reads.
func (c *Cluster) confirm(tenant string, sequence uint64) error {
	_, err := c.publishAfter(tenant, sequence, &nats.Msg{Subject: readSubject(streamOf(tenant)), Header: nats.Header{
		jetstream.ExpectedLastSubjSeqSubjHeader: {logSubject(tenant)}, jetstream.MsgTTLHeader: {"1s"},
	}})
	return err
}
