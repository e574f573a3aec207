package shard

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// Stage holds the decisions of one run of an attempt until they commit.
//
// What it loads may not be synced yet, so its owner must call Release before
// anything leaves the process. It must end with Finish.
type Stage struct {
	all    *Shards
	tenant string
	views  map[store.Key]*view
	steps  []step
	bytes  int
	// time is what the dispatched commands were told.
	time int64
	// stopClock makes the first load lock the shard's clock, since an earlier run failed because the time moved on.
	stopClock bool
	// unsynced is set from a load until the next Release.
	unsynced bool

	// These belong to the actor.
	// locked lists its streams, which expiry unlocks if it takes too long. awaited is where its load is parked.
	locked  []store.Key
	expiry  *time.Timer
	awaited *gate
	// loadFailure is set if a turn failed in which the stage loaded something, which may thus never have been stored.
	loadFailure error

	// accepted is set from Accept on, when the stage is on that shard's actor. edit holds its transactions' SQL.
	accepted *Shard
	edit     *store.Edit
	// job, if set, is that of a transaction which no attempt has staged. parked says that it will be run again.
	job    job
	parked bool
}

// view is a stream as it was loaded, and as the staged events leave it.
type view struct {
	loaded, staged store.Stream
	era            int64
}

// step is one dispatch. Its decision is nil if it was rejected.
type step struct {
	call      *Call
	decision  *app.Response
	rejection string
	data      []byte
}

// NewStage begins a run of an attempt. previous is the run before, if that ended in a conflict.
func (all *Shards) NewStage(tenant string, previous *Stage) *Stage {
	return &Stage{all: all, tenant: tenant, stopClock: previous != nil && previous.stopClock}
}

// Loaded reports whether the attempt has read or dispatched to target's stream.
func (st *Stage) Loaded(target app.Target) bool {
	return target.Tenant == st.tenant && st.views[keyOf(target)] != nil
}

// Streams lists all that are Loaded.
func (st *Stage) Streams() []store.Key { return slices.Collect(maps.Keys(st.views)) }

func keyOf(target app.Target) store.Key { return store.Key{Aggregate: target.Aggregate, ID: target.ID} }

// Charge counts staged writes against their limit.
func (st *Stage) Charge(bytes int) error {
	if st.bytes += bytes; st.bytes > st.all.config.Limits.StateBytes {
		return app.Errorf(app.TooLarge, "the attempt's writes are past the limit of %d bytes", st.all.config.Limits.StateBytes)
	}
	return nil
}

// view loads a stream, unless the stage has it.
func (st *Stage) view(key store.Key, aggregate *catalog.Aggregate) (*view, error) {
	if v := st.views[key]; v != nil {
		return v, nil
	}
	var v view
	if st.accepted != nil {
		stream, err := st.loadAccepted(key, aggregate)
		if err != nil {
			return nil, err
		}
		v = view{loaded: stream, staged: stream}
	} else {
		l := &load{stage: st, key: key, aggregate: aggregate, done: make(chan error, 1)}
		st.unsynced = true
		if err := st.all.submit(st.tenant, Engine, l); err != nil {
			return nil, err
		}
		if err := <-l.done; err != nil {
			return nil, err
		}
		v, st.time = view{l.stream, l.stream, l.era}, cmp.Or(st.time, l.now)
	}
	if st.views == nil {
		st.views = map[store.Key]*view{}
	}
	st.views[key] = &v
	return &v, nil
}

// State reads a stream with the events staged for it.
func (st *Stage) State(aggregate *catalog.Aggregate, id string) (*app.Answer, error) {
	key := store.Key{Aggregate: aggregate.Name, ID: id}
	known := st.views[key] != nil
	v, err := st.view(key, aggregate)
	if err != nil {
		return nil, err
	}
	if !known {
		err = st.Charge(catalog.FactBytes(&app.Fact{}))
	}
	return &app.Answer{Version: v.staged.Version, Body: v.staged.Snapshot.State}, err
}

// Dispatch decides a command against the stream and the events staged for it.
func (st *Stage) Dispatch(call *Call) (*app.Answer, error) {
	v, err := st.view(keyOf(call.Target), call.Endpoint.Aggregate)
	if err != nil {
		return nil, err
	}
	decided, err := st.decide(call, v)
	size := catalog.FactBytes(&app.Fact{Payload: call.Payload})
	answer := &app.Answer{Version: v.staged.Version}
	if err == nil {
		answer.Body, size = decided.decision.Result, 0
		for i, fact := range decided.decision.Facts {
			answer.Events = append(answer.Events, fact.Type)
			size += catalog.FactBytes(&decided.decision.Facts[i])
		}
	}
	st.steps = append(st.steps, decided)
	return answer, cmp.Or(st.Charge(max(size, len(call.Payload))), err)
}

func (st *Stage) decide(call *Call, v *view) (step, error) {
	decision, err := st.all.decide(call, &app.Request{Version: v.staged.Version, Time: st.time, State: v.staged.Snapshot.State})
	if err != nil {
		failure := app.AsError(err, app.HandlerFailed)
		return step{call: call, rejection: failure.Rejection, data: failure.Data}, err
	}
	if len(decision.Facts) > 0 {
		v.staged.Version += int64(len(decision.Facts))
		v.staged.Snapshot.State = decision.State
	}
	// The response's one buffer would keep every step's state alive.
	decision.State, decision.Result = nil, bytes.Clone(decision.Result)
	for i := range decision.Facts {
		decision.Facts[i].Payload = bytes.Clone(decision.Facts[i].Payload)
	}
	return step{call: call, decision: decision}, nil
}

// load is the job that reads a stream for an attempt, and locks it. It answers before the
// commit, so that the attempt decides while the file syncs.
type load struct {
	stage     *Stage
	key       store.Key
	aggregate *catalog.Aggregate
	stream    store.Stream
	now, era  int64
	done      chan error
}

func (l *load) run(s *Shard) {
	l.stage.awaited = nil
	err := l.read(s)
	if errors.Is(err, errParked) {
		return
	}
	if s.failure != nil || s.store != nil && s.store.Err() != nil {
		err = errStorage
	}
	if app.CodeOf(s.failure) == app.Moved {
		err = s.failure
	}
	s.waiters = append(s.waiters, l)
	l.done <- err
}

func (l *load) read(s *Shard) (err error) {
	if err := s.open(false); err != nil {
		return err
	}
	if l.stage.stopClock && l.stage.time == 0 {
		if err := s.awaitUnlocked(clockKey, l, l.stage); err != nil {
			return err
		}
		s.Now()
		s.lock(clockKey, l.stage)
	}
	if err := s.awaitUnlocked(l.key, l, l.stage); err != nil {
		return err
	}
	if l.stream, err = s.current(l.key, l.aggregate, l, l.stage); err != nil {
		return err
	}
	s.lock(l.key, l.stage)
	l.now, l.era = s.commandTime(), s.store.Era()
	return nil
}

func (l *load) abort(s *Shard) {
	s.waiters = append(s.waiters, l)
	l.done <- s.failure
}

func (l *load) committed(err error) { l.stage.loadFailure = cmp.Or(l.stage.loadFailure, err) }

// Release unlocks the attempt's streams, and returns once all that it has read is synced.
func (st *Stage) Release() error {
	if !st.unsynced {
		return nil
	}
	st.unsynced = false
	return st.Finish(func(*Shard) error { return st.loadFailure })
}

// Finish runs f on the actor, unlocks the attempt's streams, and returns once that turn has committed. f may call Accept.
func (st *Stage) Finish(f func(*Shard) error) error {
	return st.all.await(st.tenant, Engine, &visit{
		f:      func(s *Shard, _ job) error { return f(s) },
		always: func(s *Shard) { s.unlockAll(st) },
	})
}

// Accept returns a conflict if a stream has moved since the stage loaded it. Otherwise Seal or Discard must follow in the same job.
func (s *Shard) Accept(st *Stage) error {
	if st.loadFailure != nil {
		return st.loadFailure
	}
	for key, v := range st.views {
		g := s.gates[key]
		if s.store.Stream(key).Version != v.loaded.Version || s.store.Era() != v.era || g != nil && g.fold != nil {
			return app.Errorf(app.Conflict, "%s %q changed while the handler ran", key.Aggregate, key.ID)
		}
	}
	st.accepted = s
	return s.settleTime(st)
}

// Commit appends a batch that Seal began, and keeps the states that it leads to.
func (s *Shard) Commit(st *Stage, batch *store.Batch) {
	s.Append(batch)
	for key, v := range st.views {
		if v.staged.Version > v.loaded.Version {
			v.staged.Snapshot.Position = s.store.Stream(key).Head
			s.store.SetSnapshot(key, v.staged.Snapshot)
		}
	}
}

// settleTime picks the time of the staged events. A command that read the time
// must get the one it read, yet time cannot go back. If later events came first, the
// commands are decided again at the new time, and it is a conflict unless their answers stay the same.
func (s *Shard) settleTime(st *Stage) error {
	readTime := slices.ContainsFunc(st.steps, func(each step) bool { return each.decision != nil && each.decision.ReadTime })
	if readTime && st.time >= s.store.CommandTime() {
		return nil
	}
	if st.time = s.commandTime(); !readTime {
		return nil
	}
	for _, v := range st.views {
		v.staged = v.loaded
	}
	for i, before := range st.steps {
		st.steps[i], _ = st.decide(before.call, st.views[keyOf(before.call.Target)])
		if !before.sameAnswer(st.steps[i]) {
			st.stopClock = true
			return app.Errorf(app.Conflict, "the answer of %s depends on the time, which moved on while the handler ran", before.call.Endpoint)
		}
	}
	return nil
}

func (a step) sameAnswer(b step) bool {
	if a.decision == nil || b.decision == nil {
		return a.decision == b.decision && a.rejection == b.rejection && bytes.Equal(a.data, b.data)
	}
	return bytes.Equal(a.decision.Result, b.decision.Result) &&
		slices.EqualFunc(a.decision.Facts, b.decision.Facts, func(x, y app.Fact) bool { return x.Type == y.Type })
}
