package shard

import (
	"errors"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// minUnsavedBytes is how far even a small snapshot may fall behind.
const minUnsavedBytes = 8 << 10

// execute gives call its outcome, or parks j and returns false. early may be nil.
func (s *Shard) execute(call *Call, early *forecast, j job) bool {
	if outcome, found := s.Recall(call.Once); found {
		call.Outcome = outcome
		return true
	}
	var batch store.Batch
	var decision *app.Response
	if call.Err == nil {
		var err error
		if decision, err = s.prepare(call, early, &batch, j); errors.Is(err, errParked) {
			return false
		}
		call.Err = err
	}
	Descend(s.Root(call.Once), batch.Events)
	s.Remember(&batch, call.Once, &call.Outcome)
	if call.Wrote || len(batch.Receipts) > 0 {
		s.Append(&batch)
	}
	if call.Wrote && len(decision.State) > 0 {
		s.store.SetSnapshot(keyOf(call.Target), store.Snapshot{Position: s.store.Position(), Code: call.Endpoint.Module.Hash, State: decision.State})
	}
	if decision != nil && decision.Kept.Slot != 0 {
		s.store.SetKept(keyOf(call.Target), decision.Kept)
	}
	return true
}

// prepare decides call, and puts its events into batch.
func (s *Shard) prepare(call *Call, early *forecast, batch *store.Batch, j job) (decision *app.Response, err error) {
	key := keyOf(call.Target)
	if err := s.awaitTurn(key, j, nil); err != nil {
		return nil, err
	}
	if want := call.Expected; want != nil && want.Era != Any && want.Era != s.store.Era() {
		return nil, app.Errorf(app.VersionMismatch, "the ETag is from before the tenant was restored or deleted; read the state again")
	}
	stream, now := s.store.Stream(key), s.commandTime()
	if stream.Kept.Slot != 0 && stream.Snapshot.Code == call.Endpoint.Module.Hash && s.gates[key] == nil {
		decision, err = s.all.decide(call, &app.Request{Version: stream.Version, Time: now, Kept: stream.Kept, MayKeep: s.mayKeep(stream)})
	}
	if err == nil && (decision == nil || decision.Missed) {
		if stream, err = s.current(key, call.Endpoint.Aggregate, j, nil); err == nil {
			request := s.request(stream, now)
			if decision = early.decision(call, &request); decision == nil {
				decision, err = s.all.decide(call, new(request))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	batch.Events = appendEvents(nil, call, decision.Facts, now)
	count := int64(len(decision.Facts))
	call.Reply, call.Wrote = reply(stream.Version+count, s.store.Position()+count, decision), count > 0
	return decision, nil
}

// request is the part of a command's request that a folded stream gives.
func (s *Shard) request(stream store.Stream, now int64) app.Request {
	return app.Request{Version: stream.Version, Time: now, State: stream.Snapshot.State, MayKeep: s.mayKeep(stream)}
}

// mayKeep lets a snapshot fall behind by events of about its own size, so that
// saving it costs each command little and catching up stays short. Near the
// limit on states, every one is checked.
func (s *Shard) mayKeep(stream store.Stream) bool {
	size := len(stream.Snapshot.State)
	return stream.Unsaved < min(max(size, minUnsavedBytes), sliceBytes) && size < s.all.config.Limits.StateBytes/4
}

// decide is Call.decide, and logs a failure.
func (all *Shards) decide(call *Call, request *app.Request) (*app.Response, error) {
	decision, err := call.decide(request)
	if err != nil {
		return nil, catalog.Report(all.config.Log, call.Target.Tenant, call.Target.String(), err)
	}
	return decision, nil
}

// decide runs a command's handler. request has the stream's part filled in. It writes nothing.
func (call *Call) decide(request *app.Request) (*app.Response, error) {
	if want, at := call.Expected, request.Version; want != nil && want.Version != at && (want.Version != Any || at == 0) {
		return nil, app.Errorf(app.VersionMismatch, "%s %q is at version %d", call.Target.Aggregate, call.Target.ID, at)
	}
	request.Target, request.Caller, request.Payload = call.Target, call.Cause.Caller, call.Payload
	return call.Endpoint.Decide(request)
}

func appendEvents(events []app.Event, call *Call, facts []app.Fact, time int64) []app.Event {
	for _, fact := range facts {
		events = append(events, app.Event{
			Fact: fact, Cause: call.Cause, Aggregate: call.Target.Aggregate, AggregateID: call.Target.ID, Time: time,
		})
	}
	return events
}

// reply needs no escaping: event types are plain names, and the result is checked JSON.
func reply(version, position int64, decision *app.Response) []byte {
	out := append(make([]byte, 0, 96+len(decision.Result)), `{"version":`...)
	out = append(strconv.AppendInt(out, version, 10), `,"position":`...)
	out = append(strconv.AppendInt(out, position, 10), `,"events":[`...)
	for i, fact := range decision.Facts {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), fact.Type...), '"')
	}
	return append(append(append(out, `],"result":`...), decision.Result...), '}')
}
