package apptest

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/rig"
)

// refoldEvents is how many events one call folds, which keeps it within a guest's time limit.
const refoldEvents = 100

// checkFolds fails the test for each aggregate whose state is not what its events give.
// If a deploy was forced, it passes over the streams that can no longer be read.
func checkFolds(r *rig.Rig, forced bool) {
	if r.TB.Failed() || r.Node == nil {
		return
	}
	// The test's own context has ended.
	ctx := context.Background()
	tenants, err := client.Collect(r.Client.Tenants(ctx))
	r.Check(err)
	for _, tenant := range tenants {
		streams := map[app.Target][]app.Fact{}
		for e, err := range r.Client.Events(ctx, tenant.Name, client.EventFilter{}) {
			r.Check(err)
			stream := app.Target{Tenant: tenant.Name, Aggregate: e.Aggregate, ID: e.AggregateID}
			streams[stream] = append(streams[stream], app.Fact{Type: e.Type, SchemaVersion: e.SchemaVersion, Payload: e.Payload})
		}
		for stream, facts := range streams {
			checkFold(ctx, r, stream, facts, forced)
		}
	}
}

func checkFold(ctx context.Context, r *rig.Rig, stream app.Target, facts []app.Fact, forced bool) {
	aggregate, err := r.Node.Catalog().Aggregate(stream.Aggregate)
	if err != nil {
		return // a process, whose state is stored and not folded
	}
	served, err := r.Client.State(ctx, stream.Tenant, stream.Aggregate, stream.ID)
	if err != nil && forced {
		return
	}
	r.Check(err)
	if served.Version != int64(len(facts)) {
		return // a reaction is still adding to it
	}
	// A tenant that has never been seen gets a guest with nothing in it.
	fresh := stream
	fresh.Tenant = strings.ToLower(rand.Text())
	var folded []byte
	for some := range slices.Chunk(facts, refoldEvents) {
		if folded, err = aggregate.Fold(fresh, folded, some); err != nil {
			r.TB.Errorf("%s %q of tenant %s cannot be folded again: %v", stream.Aggregate, stream.ID, stream.Tenant, err)
			return
		}
	}
	if was, is := normal(served.State), normal(folded); was != is {
		r.TB.Errorf("%s %q of tenant %s has the state %.500s, but its events give %.500s when they are folded again. "+
			"An Apply must depend on nothing but the event and the state.", stream.Aggregate, stream.ID, stream.Tenant, was, is)
	}
}

// normal gives equal JSON values the same text, and leaves their numbers alone.
func normal(value []byte) string {
	text, _ := jsontext.AppendFormat(nil, value, jsontext.ReorderRawObjects(true))
	return string(text)
}
