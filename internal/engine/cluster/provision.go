package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// provision finds or creates the cluster's streams and buckets, and checks that they keep what they acknowledge.
func (c *Cluster) provision() error {
	var group errgroup.Group
	for i := range c.logs.streams {
		group.Go(func() (err error) {
			c.logs.streams[i], err = c.stream(c.ctx, jetstream.StreamConfig{
				Name: fmt.Sprint("ACTORD_LOG_", i), Subjects: []string{fmt.Sprintf("actord.log.%d.*", i), readSubject(i)},
				AllowMsgTTL: true, Discard: jetstream.DiscardNew,
			})
			return err
		})
	}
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
	durable := []string{"KV_" + c.settings.Bucket(), "KV_" + c.wakes.bucket.Bucket(), "OBJ_" + objectBucket}
	for _, log := range c.logs.streams {
		durable = append(durable, log.CachedInfo().Config.Name)
	}
	return c.members.syncCheck.verify(durable)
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
