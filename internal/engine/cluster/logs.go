package cluster

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/shard"
)

// logs reads and writes the tenants' logs. Each is one subject of a replicated stream.
type logs struct {
	*env
	syncCheck *syncCheck
	streams   []jetstream.Stream
}

func (l *logs) streamOf(tenant string) int {
	return int(xxhash.Sum64String(tenant) % uint64(len(l.streams)))
}

func (l *logs) subject(tenant string) string {
	return "actord.log." + strconv.Itoa(l.streamOf(tenant)) + "." + tenant
}

func readSubject(stream int) string { return "actord.read." + strconv.Itoa(stream) }

// read returns the first record from a sequence on or, for 0, the last one.
func (l *logs) read(tenant string, from uint64) (r record, err error) {
	log, subject := l.streams[l.streamOf(tenant)], l.subject(tenant)
	var message *jetstream.RawStreamMsg
	err = l.retry("give the log", func(ctx context.Context) (err error) {
		message, err = l.getMessage(ctx, log, logReadsAtOnce/len(l.streams), subject, from)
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

// publishAfter stores a message if the tenant's log still ends at a sequence, and else fails with ErrMoved.
func (l *logs) publishAfter(tenant string, sequence uint64, message *nats.Msg) (stored uint64, err error) {
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(sequence, 10))
	err = l.retry("store the write", func(ctx context.Context) error {
		ack, err := l.js.PublishMsg(ctx, message, jetstream.WithRetryAttempts(0))
		if errorCode(err) == errCodeMismatch {
			l.log.Debug("the tenant's log does not end where this node left it", "tenant", tenant)
			return shard.ErrMoved
		} else if err == nil {
			stored = ack.Sequence
		}
		return err
	})
	return stored, err
}

// append stores r if the log still ends at r.sequence, which is that of the record before it, and then sets r.sequence to its own.
func (l *logs) append(tenant string, r *record) (err error) {
	if err := l.syncCheck.check(); err != nil {
		return err
	}
	r.Format, r.Owner, r.Revision = logFormat, l.id, l.revision()
	r.ReplayCost += int64(len(r.body)) + recordCost
	header, _ := json.Marshal(r)
	// A try that timed out may still be stored. With this id JetStream drops the retry as its duplicate.
	message := &nats.Msg{Subject: l.subject(tenant), Data: r.body, Header: nats.Header{
		recordHeader: {string(header)}, jetstream.MsgIDHeader: {r.Owner + strconv.FormatInt(r.Tag, 36)},
	}}
	before := r.sequence
	r.sequence, err = l.publishAfter(tenant, before, message)
	if r.body = nil; errors.Is(err, shard.ErrMoved) {
		// An unreplicated stream checks the sequence before it looks for duplicates, so an earlier try may be what moved the log.
		if next, failure := l.read(tenant, before+1); failure != nil {
			return failure
		} else if next.Tag == r.Tag {
			r.sequence = next.sequence
			return nil
		}
	}
	return err
}

// confirm proves that the tenant's log ends at a sequence, with a conditional write of an empty message that
// soon expires. A read would prove nothing, since a server that is no longer the leader may still answer it.
func (l *logs) confirm(tenant string, sequence uint64) error {
	_, err := l.publishAfter(tenant, sequence, &nats.Msg{Subject: readSubject(l.streamOf(tenant)), Header: nats.Header{
		jetstream.ExpectedLastSubjSeqSubjHeader: {l.subject(tenant)}, jetstream.MsgTTLHeader: {"1s"},
	}})
	return err
}

// trim removes a tenant's records before a sequence.
func (l *logs) trim(tenant string, sequence uint64) error {
	return l.retry("trim the log", func(ctx context.Context) error {
		return l.streams[l.streamOf(tenant)].Purge(ctx, jetstream.WithPurgeSubject(l.subject(tenant)), jetstream.WithPurgeSequence(sequence))
	})
}

// tenantNames lists all tenants that have a log, in order, and so also deleted ones.
func (l *logs) tenantNames(ctx context.Context) (names []string, err error) {
	var mu sync.Mutex
	var listing errgroup.Group
	for i := range l.streams {
		listing.Go(func() error {
			prefix := fmt.Sprintf("actord.log.%d.", i)
			info, err := l.streamInfo(ctx, i, jetstream.WithSubjectFilter(prefix+"*"))
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for subject := range info.State.Subjects {
				names = append(names, strings.TrimPrefix(subject, prefix))
			}
			return nil
		})
	}
	err = listing.Wait()
	slices.Sort(names)
	return names, err
}

// streamInfo uses a handle of its own, since Info writes to the handle and others share those in streams.
func (l *logs) streamInfo(ctx context.Context, i int, options ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	stream, err := l.js.Stream(ctx, l.streams[i].CachedInfo().Config.Name)
	if err == nil {
		info, err = stream.Info(ctx, options...)
	}
	return info, unavailable("describe the log", err)
}
