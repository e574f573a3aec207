package shard

import (
	"errors"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// minUnsavedBytes is how far even a small snapshot may fall behind.
const minUnsavedBytes = 8 << 10

// execute runs one call in the turn: it answers a repeat from its record, or else decides the command and appends
// its events and its record. If the stream is not ready, it parks e to be run again.
func (s *Shard) execute(call *Call, e *execution) (result Result, parked bool) {
	if earlier, found := s.Recall(call.Once); found {
		return earlier, false
	}
	if call.Refused == nil && call.Target.IsOperation() {
		return s.transact(call, e.Transactor, e)
	}
	var batch store.Batch
	var decision *app.Response
	var version int64
	if result.Err = call.Refused; result.Err == nil {
		if decision, version, result.Err = s.prepare(call, e.forecast, &batch, e); errors.Is(result.Err, errParked) {
			return Result{}, true
		}
	}
	if count := int64(len(batch.Events)); result.Err == nil {
		result.Reply, result.Wrote = commandReply(version+count, s.store.Position()+count, decision), count > 0
	}
	SetLineages(s.LineageRoot(call.Once), batch.Events)
	s.Remember(&batch, call.Once, &result)
	s.Append(&batch)
	if result.Wrote && len(decision.State) > 0 {
		s.store.SetSnapshot(keyOf(call.Target), store.Snapshot{Position: s.store.Position(), Code: call.Endpoint.Module.Hash, State: decision.State})
	}
	if decision != nil && decision.Kept.Slot != 0 {
		s.store.SetKept(keyOf(call.Target), decision.Kept)
	}
	return result, false
}

// prepare loads call's stream, has its handler decide, and puts the events into batch. version is the stream's before them.
func (s *Shard) prepare(call *Call, early *forecast, batch *store.Batch, j job) (decision *app.Response, version int64, err error) {
	key := keyOf(call.Target)
	if err := s.awaitUnlocked(key, j, nil); err != nil {
		return nil, 0, err
	}
	if want := call.Expected; want != nil && want.Era != Any && want.Era != s.store.Era() {
		return nil, 0, app.Errorf(app.VersionMismatch, "the ETag is from before the tenant was restored or deleted; read the state again")
	}
	stream, now := s.store.Stream(key), s.commandTime()
	// A guest may have kept the decoded state from the last command. If it has lost it since, it answers Missed.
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
		return nil, 0, err
	}
	batch.Events = appendEvents(nil, call, decision.Facts, now)
	return decision, stream.Version, nil
}

// request is the part of a command's request that a folded stream gives.
func (s *Shard) request(stream store.Stream, now int64) app.Request {
	return app.Request{Version: stream.Version, Time: now, State: stream.Snapshot.State, MayKeep: s.mayKeep(stream)}
}

// mayKeep reports whether the guest may keep the new state to itself, and not return it. The
// snapshot may thus fall behind by events of about its own size, so that saving it costs each command
// little and catching up stays short. A state near the size limit is always returned, to be checked.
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
