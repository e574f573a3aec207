package sdk

import (
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Step is an attempt of one instance of a process with state S.
type Step[S any] struct {
	*Attempt
	// State is the handler's to change. It is stored with the attempt.
	State S
	// ID names the instance.
	ID ID
}

// After returns the trigger's time plus span, for a deadline. A step that runs
// late or twice thus sets the same moment.
func (s *Step[S]) After(span time.Duration) time.Time { return s.Time.Add(span) }

// Part is one clause of a process: an event, a deadline or the timeout.
// A nil handler does nothing.
type Part[S any] struct {
	on       *subscription[*Step[S]]
	deadline string
	moment   func(S) time.Time
	timeout  time.Duration
	handle   func(*Step[S]) error
}

// Starts begins an instance at an event of type E from source. For an instance
// that is running, the event is handled like any other.
func Starts[S, E any](source Source, handle func(*Step[S], Event[E]) error) Part[S] {
	part := Handles(source, handle)
	part.on.trigger.Starts = true
	return part
}

// Handles gives a running instance the events of type E from source.
func Handles[S, E any](source Source, handle func(*Step[S], Event[E]) error) Part[S] {
	if handle == nil {
		handle = Nothing[S, E]
	}
	return Part[S]{on: new(subscribe(source, handle))}
}

// Completes is Handles, and then ends the instance.
func Completes[S, E any](source Source, handle func(*Step[S], Event[E]) error) Part[S] {
	part := Handles(source, handle)
	part.on.trigger.Completes = true
	return part
}

// Nothing is the handler for an event that only starts or completes an instance.
func Nothing[S, E any](*Step[S], Event[E]) error { return nil }

// By names the instance after fields of the event's payload, by their JSON
// names, in place of the aggregate's id. Several fields are joined with "/".
// An event in which one is empty reaches no instance.
func (p Part[S]) By(fields ...string) Part[S] {
	p.on.trigger.By = fields
	return p
}

// Deadline runs handle when the time that moment reads from the state has come,
// once for each distinct time. The zero time means no deadline.
func Deadline[S any](name string, moment func(S) time.Time, handle func(*Step[S]) error) Part[S] {
	return Part[S]{deadline: name, moment: moment, handle: handle}
}

// Timeout runs handle and ends an instance that is still running so long after
// its first event.
func Timeout[S any](after time.Duration, handle func(*Step[S]) error) Part[S] {
	return Part[S]{timeout: after, handle: handle}
}

// ProcessRef is a declared process. It is also a Source of lifecycle events.
type ProcessRef[S any] struct {
	declared *app.Process
	module   *Module
	upcasts  *upcasts[S]
}

// Process declares a stateful reaction. Its instances run concurrently; each
// takes its events and deadlines one at a time, in order.
func Process[S any](m *Module, name string, parts ...Part[S]) ProcessRef[S] {
	declared, older := &app.Process{Name: name}, new(upcasts[S])
	state, schema := declare[S](m, "process "+name)
	var on subscriptions[*Step[S]]
	// The timeout is the deadline without a name.
	timed := map[string]Part[S]{}
	for _, part := range parts {
		switch {
		case part.on != nil:
			on = append(on, *part.on)
			continue
		case part.moment != nil:
			declared.Deadlines = append(declared.Deadlines, part.deadline)
		case part.deadline != "":
			m.mistakes = append(m.mistakes, fmt.Errorf("process %s: the deadline %q has no function for its moment", name, part.deadline))
		case part.timeout < time.Millisecond || declared.TimeoutMillis != 0:
			m.mistakes = append(m.mistakes, fmt.Errorf("process %s: there can be one timeout, of at least 1ms", name))
		default:
			declared.TimeoutMillis = part.timeout.Milliseconds()
		}
		timed[part.deadline] = part
	}
	declared.State, declared.On = schema, on.declare(m, "process "+name)
	m.manifest.Processes = append(m.manifest.Processes, declared)

	m.handle(app.Step, "", name, func(request *app.Request, host app.Host) (*app.Response, error) {
		step := &Step[S]{Attempt: newAttempt(request, host), ID: ID(request.Target.ID)}
		var err error
		if step.State, err = older.read(request.Version, request.State, codec.Unmarshal[S]); err != nil {
			return nil, fmt.Errorf("state: %w", err)
		}
		if err := step.outcome(runStep(step, request.Run, on, timed)); err != nil {
			return nil, err
		}
		var response app.Response
		for _, deadline := range declared.Deadlines {
			if at := timed[deadline].moment(step.State); !at.IsZero() {
				response.Deadlines = append(response.Deadlines, app.Deadline{Name: deadline, At: at.UnixMicro()})
			}
		}
		response.State, err = state.Append(nil, &step.State)
		return &response, err
	})
	return ProcessRef[S]{declared, m, older}
}

func runStep[S any](step *Step[S], run *app.Run, on subscriptions[*Step[S]], timed map[string]Part[S]) error {
	if run.Event != nil {
		return on.deliver(step, run.Event)
	}
	if part, ok := timed[run.Deadline]; ok {
		if part.handle == nil {
			return nil
		}
		return part.handle(step)
	}
	if run.Deadline == "" {
		return Terminal(fmt.Errorf("the process no longer has a timeout"))
	}
	return Terminal(fmt.Errorf("the process no longer has the deadline %q", run.Deadline))
}

// Name returns the process's name.
func (p ProcessRef[S]) Name() string { return p.declared.Name }

// Retry sets how the failures of the process's steps are repeated.
func (p ProcessRef[S]) Retry(retry Retry) ProcessRef[S] {
	p.declared.Retry = retry.declared()
	return p
}
