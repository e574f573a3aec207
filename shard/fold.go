package shard

import (
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// One slice of a fold reads so many events or bytes. Other jobs run between slices.
const (
	sliceEvents = 1000
	sliceBytes  = 1 << 20
)

// fold brings a stream's snapshot up to its head. Events point backwards, so it
// first walks back to the snapshot and then applies what it passed.
type fold struct {
	key       store.Key
	aggregate *catalog.Aggregate
	snapshot  store.Snapshot
	// owner is the job that began the fold. It runs first afterwards, since a job
	// from another deploy would replace the snapshot.
	owner  job
	cursor int64
	// unapplied holds positions, newest first.
	unapplied []int64
	// stride is how many events one slice applies.
	stride int
	// err is how a fold failed, for the jobs that waited for it.
	err error
}

// current returns a stream with its state as aggregate's code folds it, or
// parks j while that takes more than one slice.
func (s *Shard) current(key store.Key, aggregate *catalog.Aggregate, j job, stage *Stage) (store.Stream, error) {
	if g := s.gates[key]; g != nil && g.fold != nil {
		if g.fold.err != nil {
			return store.Stream{}, g.fold.err
		}
		return store.Stream{}, s.park(g, j, stage)
	}
	stream := s.store.Stream(key)
	if stream.Snapshot.Code != aggregate.Module.Hash {
		stream.Snapshot = store.Snapshot{Code: aggregate.Module.Hash}
	}
	if stream.Snapshot.Position == stream.Head {
		return stream, nil
	}
	f := &fold{key: key, aggregate: aggregate, snapshot: stream.Snapshot, owner: j, cursor: stream.Head, stride: sliceEvents}
	if done, err := f.slice(s); done || err != nil {
		return s.store.Stream(key), err
	}
	s.gate(key).fold = f
	s.mailbox.Post(f)
	return store.Stream{}, errParked
}

func (f *fold) slice(s *Shard) (done bool, err error) {
	for range sliceEvents {
		if f.cursor <= f.snapshot.Position {
			break
		}
		f.unapplied = append(f.unapplied, f.cursor)
		f.cursor = s.store.Previous(f.cursor)
	}
	if f.cursor > f.snapshot.Position {
		return false, nil
	}
	var facts []app.Fact
	// The state crosses to the guest with every slice, so a large one gets larger slices.
	budget := max(sliceBytes, len(f.snapshot.State))
	rest := len(f.unapplied)
	for ; rest > 0 && len(facts) < f.stride && budget > 0; rest-- {
		fact := s.store.Fact(f.unapplied[rest-1])
		facts, budget = append(facts, fact), budget-len(fact.Payload)
	}
	if err := s.store.Err(); err != nil {
		return false, err
	}
	target := app.Target{Tenant: s.tenant, Aggregate: f.key.Aggregate, ID: f.key.ID}
	state, err := f.aggregate.Fold(target, f.snapshot.State, facts)
	if stride, again := shorterStride(err, facts); again {
		f.stride = stride
		return false, nil
	}
	if err != nil {
		return false, catalog.Report(s.all.config.Log, s.tenant, target.String(), err)
	}
	f.snapshot.Position, f.snapshot.State, f.unapplied = f.unapplied[rest], state, f.unapplied[:rest]
	if len(f.unapplied) == 0 {
		s.store.SetSnapshot(f.key, f.snapshot)
	}
	return len(f.unapplied) == 0, nil
}

// shorterStride says how many events to try after facts ran out of time together.
// Each had the time limit to itself when it was new.
func shorterStride(err error, facts []app.Fact) (stride int, again bool) {
	return max(len(facts)/8, 1), app.CodeOf(err) == app.Timeout && len(facts) > 1
}

func (f *fold) run(s *Shard) {
	g := s.gates[f.key]
	if g == nil || g.fold != f || s.open(false) != nil {
		return // abandoned, now or when this turn ends
	}
	var done bool
	if err := s.contain(func() { done, f.err = f.slice(s) }); err != nil {
		f.err, s.failure = err, err
	}
	if !done && f.err == nil {
		s.mailbox.Post(f)
		return
	}
	if f.err != nil {
		// Those who waited get the error. Left to themselves they would each fold again.
		parked := slices.Concat([]job{f.owner}, g.commands, g.loads)
		g.commands, g.loads = nil, nil
		for _, j := range parked {
			s.runJob(j)
		}
	} else {
		s.resumed = append(s.resumed, f.owner)
	}
	g.fold = nil
	s.reopen(f.key)
}

// abandonFolds is for a failed turn, whose events a fold may have read.
func (s *Shard) abandonFolds() {
	for key, g := range s.gates {
		if g.fold != nil {
			s.resumed, g.fold = append(s.resumed, g.fold.owner), nil
			s.reopen(key)
		}
	}
}
