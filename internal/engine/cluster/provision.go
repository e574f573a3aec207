package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
)

// provision finds or creates the cluster's streams and buckets, and checks that they keep what they acknowledge.
func (c *Cluster) provision() error {
	var group errgroup.Group
	keyValue := func(into *bucket, config jetstream.KeyValueConfig) {
		group.Go(func() (err error) {
			config.Replicas = c.replicas()
			into.KeyValue, err = findOrCreate(c.ctx, c.Conn, config.Bucket, config, readFromLeader(c.Conn, "KV_", c.js.KeyValue), c.js.CreateKeyValue)
			return err
		})
	}
	keyValue(c.settings, jetstream.KeyValueConfig{Bucket: "actord_settings"})
	keyValue(&c.wakes.bucket, jetstream.KeyValueConfig{Bucket: "actord_wakes", LimitMarkerTTL: time.Hour})
	keyValue(&c.members.leases, jetstream.KeyValueConfig{
		Bucket: "actord_leases", TTL: time.Minute, RePublish: &jetstream.RePublish{Source: "$KV.actord_leases.*", Destination: heartbeatSubject + ".{{wildcard(1)}}"},
	})
	group.Go(func() (err error) {
		config := jetstream.ObjectStoreConfig{Bucket: objectBucket, Replicas: c.replicas()}
		c.objects.store, err = findOrCreate(c.ctx, c.Conn, objectBucket, config, readFromLeader(c.Conn, "OBJ_", c.js.ObjectStore), c.js.CreateObjectStore)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.provisionLogs(); err != nil {
		return err
	}
	durable := []string{"KV_" + c.settings.Bucket(), "KV_" + c.wakes.bucket.Bucket(), "OBJ_" + objectBucket}
	for _, log := range c.logs.streams {
		durable = append(durable, log.CachedInfo().Config.Name)
	}
	return c.members.syncCheck.verify(durable)
}

// One stream is fastest on three NATS servers, since Raft then gathers the records of all tenants into few syncs.
const (
	// MaxLogStreams bounds Config.LogStreams.
	MaxLogStreams = 16
	// format1LogStreams is the count of a cluster that has streams and no logStreamsKey.
	format1LogStreams = 8
	logStreamsKey     = "log_streams"
)

// logStreamName shows any other count than format 1's. A node of that format then finds
// its subjects taken and does not start, where it would look for tenants in the wrong stream.
func logStreamName(i, count int) string {
	if count == format1LogStreams {
		return fmt.Sprint("ACTORD_LOG_", i)
	}
	return fmt.Sprintf("ACTORD_LOG_%d_OF_%d", i, count)
}

func (c *Cluster) provisionLogs() error {
	count, err := c.agreeOnLogStreams()
	if err != nil {
		return unavailable("give the number of log streams", err)
	}
	streams := make([]jetstream.Stream, count)
	var group errgroup.Group
	for i := range streams {
		group.Go(func() (err error) {
			streams[i], err = c.stream(c.ctx, jetstream.StreamConfig{
				Name: logStreamName(i, count), Subjects: []string{fmt.Sprintf("actord.log.%d.*", i), readSubject(i)},
				AllowMsgTTL: true, Discard: jetstream.DiscardNew,
			})
			return err
		})
	}
	if err = group.Wait(); err == nil {
		c.logs.streams = streams
	}
	return err
}

// agreeOnLogStreams returns the count that the cluster's first node chose.
func (c *Cluster) agreeOnLogStreams() (int, error) {
	ctx, cancel := context.WithTimeout(c.ctx, 2*requestTime)
	defer cancel()
	entry, err := c.settings.Get(ctx, logStreamsKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		count := format1LogStreams
		if _, err = c.js.Stream(ctx, logStreamName(0, count)); errors.Is(err, jetstream.ErrStreamNotFound) {
			count = max(c.config.LogStreams, 1)
		} else if err != nil {
			return 0, err
		}
		_, _ = c.settings.Create(ctx, logStreamsKey, []byte(strconv.Itoa(count))) // fails unless this is the first node
		entry, err = c.settings.Get(ctx, logStreamsKey)
	}
	if err != nil {
		return 0, err
	}
	count, err := strconv.Atoi(string(entry.Value()))
	if err != nil || count < 1 || count > MaxLogStreams {
		return 0, app.Errorf(app.Invalid, "the cluster's setting %s is %q, not a number from 1 to %d", logStreamsKey, entry.Value(), MaxLogStreams)
	}
	return count, nil
}

// readFromLeader wraps find so that the bucket's reads are answered by its leader. By default any replica may answer, also one that is behind.
func readFromLeader[T any](c *Conn, prefix string, find func(context.Context, string) (T, error)) func(context.Context, string) (T, error) {
	return func(ctx context.Context, bucket string) (found T, err error) {
		stream, err := c.js.Stream(ctx, prefix+bucket)
		if err == nil && stream.CachedInfo().Config.AllowDirect {
			config := stream.CachedInfo().Config
			config.AllowDirect = false
			_, err = c.js.UpdateStream(ctx, config)
		}
		if err != nil {
			return found, err
		}
		return find(ctx, bucket)
	}
}
