package node

import (
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Inspector reads a tenant's aggregates and their events, for operators.
type Inspector struct{ shards *shard.Shards }

func describe(events []*app.Event) (described []client.Event) {
	for _, event := range events {
		described = append(described, client.EventOf(event))
	}
	return described
}

func inspect[T any](shards *shard.Shards, tenant string, read func(*store.View) T) (found T, err error) {
	err = shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		found = read(s.Store())
		return nil
	})
	return found, err
}

// History lists an aggregate's events before a position, or its last ones, newest first.
func (i Inspector) History(tenant string, key store.Key, before, limit int64) ([]client.Event, error) {
	events, err := inspect(i.shards, tenant, func(db *store.View) []*app.Event { return db.History(key, before, limit) })
	return describe(events), err
}

// Aggregates lists those of one type whose ids come after one, and start with prefix.
func (i Inspector) Aggregates(tenant, aggregate, prefix, after string, limit int64) (listed []client.Aggregate, err error) {
	streams, err := inspect(i.shards, tenant, func(db *store.View) []store.Listed { return db.Streams(aggregate, prefix, after, limit) })
	for _, stream := range streams {
		listed = append(listed, client.Aggregate{ID: stream.ID, Version: stream.Version})
	}
	return listed, err
}

// Chain returns a tenant's part of the events that share a correlation id.
func (i Inspector) Chain(tenant, correlationID string, limit int64) (client.Chain, error) {
	return inspect(i.shards, tenant, func(db *store.View) client.Chain {
		events, tenants := db.Chain(correlationID, limit)
		for _, event := range events {
			if from := event.Caller.Tenant; from != "" && !slices.Contains(tenants, from) {
				tenants = append(tenants, from)
			}
		}
		return client.Chain{Events: describe(events), Tenants: tenants}
	})
}
