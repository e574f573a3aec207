package reactions

import (
	"cmp"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// The statuses of a process instance. One that never started has none.
const (
	running   = "running"
	completed = "completed"
	timedOut  = "timed_out"
	discarded = "discarded"
	// failed is not stored: it is how an instance with an open letter shows.
	failed = "failed"
)

// progress is the engine's part of an instance.
type progress struct {
	// Run counts the times that the instance has started.
	Run int64 `json:"run"`
	// StateVersion is the schema version of the handler's state.
	StateVersion  int64  `json:"state_version,omitzero"`
	Started       int64  `json:"started,omitzero"`
	CorrelationID string `json:"correlation_id,omitzero"`
	// Deadlines have not fired yet; Fired have.
	Deadlines []app.Deadline `json:"deadlines,omitzero"`
	Fired     []app.Deadline `json:"fired,omitzero"`
	TimeoutAt int64          `json:"timeout_at,omitzero"`
	// Setters holds the key of the step that set each deadline, and under "" the timeout.
	Setters map[string]string `json:"setters,omitzero"`
	// Since holds the time at which each of them was set.
	Since map[string]int64 `json:"since,omitzero"`
	// Failures counts the steps that were given up.
	Failures int64 `json:"failures,omitzero"`
	// Timeout is the trigger of the timeout, once that has run. An instance that has
	// timed out still handles the events that its timeout caused.
	Timeout string `json:"timeout,omitzero"`
}

// lifecycle is the payload of an event in an instance's stream.
type lifecycle struct {
	Run int64 `json:"run"`
	// Event and Type are the trigger's.
	Event    string `json:"event,omitzero"`
	Type     string `json:"type,omitzero"`
	Deadline string `json:"deadline,omitzero"`
	Letter   string `json:"letter,omitzero"`
	Error    string `json:"error,omitzero"`
}

// step is one attempt of a process instance.
type step struct {
	instance store.Instance
	progress progress
	cause    app.Cause
	events   []app.Event
	// began is when the handler's task was claimed, or 0 if no handler ran.
	began int64
}

func newStep(instance *store.Instance, cause app.Cause) (*step, error) {
	p, err := decode[progress](instance.Detail)
	cause.Caller = app.Caller{Role: app.Internal, Subject: instance.Process}
	return &step{instance: *instance, progress: p, cause: cause}, err
}

func (st *step) record(eventType string, payload lifecycle) {
	payload.Run = st.progress.Run
	st.events = append(st.events, app.Event{
		Type: eventType, SchemaVersion: 1, Payload: encode(&payload),
		Cause: st.cause, Aggregate: st.instance.Process, AggregateID: st.instance.ID,
	})
}

func (st *step) store(batch *store.Batch) {
	st.instance.Detail = encode(&st.progress)
	batch.Instances = append(batch.Instances, &st.instance)
	batch.Events = append(batch.Events, st.events...)
}

func triggerOf(reaction *catalog.Reaction, event *app.Event) (app.Trigger, bool) {
	if reaction != nil && reaction.Process != nil && event != nil {
		for _, trigger := range reaction.On {
			if trigger.Aggregate == event.Aggregate && trigger.Event == event.Type {
				return trigger, true
			}
		}
	}
	return app.Trigger{}, false
}

func (c *claim) readInstance(s *shard.Shard) {
	c.instance = s.Store().Instance(c.task.Handler, instanceOf(&c.task.Work))
}

// runStep runs a process's handler for an event, a deadline or the timeout.
func (c *claim) runStep(a *attempt, d *detail) error {
	st, err := newStep(c.instance, a.cause)
	if err != nil {
		return err
	}
	a.cause, st.began = st.cause, c.claimed
	reaction := a.catalog.Reaction(a.handler)
	if reaction == nil || reaction.Process == nil {
		return terminal("the process %s is no longer deployed", a.handler)
	}
	request := &app.Request{Kind: app.Step, Time: d.Time, Caller: a.self(), Run: &app.Run{Event: c.event, Deadline: d.Deadline}}
	if c.event == nil {
		st.reach(d)
		request.Time = min(d.Time, c.task.At) // the task is earlier if the clock was set back
	} else if trigger, ok := triggerOf(reaction, c.event); !ok {
		return terminal("the process %s no longer follows %s.%s", a.handler, c.event.Aggregate, c.event.Type)
	} else if request.Caller = c.event.Caller; !st.take(c.event, trigger, reaction.Process) {
		c.finish = func(s *shard.Shard, batch *store.Batch) { countIgnored(s, batch, 1) }
		return nil
	}

	version := max(reaction.Process.StateVersion, 1)
	request.Target.ID, request.State, request.Version = st.instance.ID, st.instance.State, cmp.Or(st.progress.StateVersion, version)
	response, err := a.invoke(reaction.Module, request)
	if err != nil {
		return err
	}
	if err := catalog.CheckOutput("state", &response.State, a.engine.limits.StateBytes); err != nil {
		return err
	}
	st.instance.State, st.progress.StateVersion = response.State, version
	if err := st.setDeadlines(response.Deadlines, reaction.Process, a.key); err != nil {
		return err
	}
	c.finish = func(s *shard.Shard, batch *store.Batch) {
		st.scheduleDeadline(s, batch)
		st.store(batch)
	}
	return nil
}

// take records that the instance handles event, or reports that it does not.
func (st *step) take(event *app.Event, trigger app.Trigger, process *app.Process) bool {
	about := lifecycle{Event: event.ID, Type: event.Type}
	switch status := st.instance.Status; {
	case status == running:
	case trigger.Starts:
		st.instance.Status, st.instance.State = running, nil
		st.progress = progress{Run: st.progress.Run + 1, Started: event.Time, CorrelationID: event.CorrelationID}
		if process.TimeoutMillis > 0 {
			st.progress.TimeoutAt = event.Time + process.TimeoutMillis*1000
		}
		st.record(app.ProcessStarted, about)
	case status != timedOut || event.CausationID != st.progress.Timeout:
		return false
	}
	st.record(app.ProcessHandled, about)
	if trigger.Completes && st.instance.Status == running {
		st.instance.Status = completed
		st.record(app.ProcessCompleted, about)
	}
	return true
}
