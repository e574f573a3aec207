package shard

import (
	"context"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// State is an aggregate as a client reads it.
type State struct {
	Version int64
	// Position is the shard's, at the time of the read.
	Position int64
	Era      int64
	State    []byte
}

// State reads an aggregate. One without events is not found.
func (all *Shards) State(tenant string, aggregate *catalog.Aggregate, id string) (State, error) {
	var state State
	err := all.await(tenant, Reader, &visit{f: func(s *Shard, self job) error {
		stream, err := s.current(store.Key{Aggregate: aggregate.Name, ID: id}, aggregate, self, nil)
		if err == nil && stream.Version == 0 {
			return app.Errorf(app.NotFound, "%s %q has no events", aggregate.Name, id)
		}
		state = State{stream.Version, s.store.Position(), s.store.Era(), stream.Snapshot.State}
		return err
	}})
	return state, err
}

// StateAt folds an aggregate's events up to a version. The actor only reads them, a slice at a time.
func (all *Shards) StateAt(ctx context.Context, tenant string, aggregate *catalog.Aggregate, id string, version int64) (state State, err error) {
	read := func(f func(db *store.Store)) {
		if err = ctx.Err(); err != nil {
			return
		}
		err = all.Do(tenant, Reader, func(s *Shard) error {
			if state.Version != 0 && s.store.Era() != state.Era {
				return ErrMoved
			}
			f(s.store)
			return nil
		})
	}
	var stream store.Stream
	read(func(db *store.Store) {
		stream = db.Around(store.Key{Aggregate: aggregate.Name, ID: id}, version, aggregate.Module.Hash)
		state = State{version, db.Position(), db.Era(), stream.Snapshot.State}
	})
	if err == nil && version > stream.Version {
		err = app.Errorf(app.NotFound, "%s %q is only at version %d", aggregate.Name, id, stream.Version)
	}
	var positions []int64
	for cursor := stream.Head; cursor > stream.Snapshot.Position && err == nil; {
		read(func(db *store.Store) {
			for n := 0; cursor > stream.Snapshot.Position && n < sliceEvents; n++ {
				positions, cursor = append(positions, cursor), db.Previous(cursor)
			}
		})
	}
	slices.Reverse(positions)
	overshoot := int(max(stream.Version-version, 0))
	target, stride := app.Target{Tenant: tenant, Aggregate: aggregate.Name, ID: id}, sliceEvents
	for positions = positions[:max(len(positions)-overshoot, 0)]; len(positions) > 0 && err == nil; {
		var facts []app.Fact
		read(func(db *store.Store) {
			for size := 0; len(facts) < min(len(positions), stride) && size < sliceBytes; {
				facts = append(facts, db.Fact(positions[len(facts)]))
				size += len(facts[len(facts)-1].Payload)
			}
		})
		if err != nil {
			break
		}
		folded, failure := aggregate.Fold(target, state.State, facts)
		if shorter, again := shorterStride(failure, facts); again {
			stride = shorter
		} else {
			state.State, positions, err = folded, positions[len(facts):], failure
		}
	}
	return state, err
}
