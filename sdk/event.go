package sdk

import (
	"fmt"
	"reflect"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Event is a stored event with its payload, an E.
type Event[E any] struct {
	Data          E
	ID            string
	AggregateID   ID
	Version       int64
	Position      int64
	Time          time.Time
	CorrelationID string
}

// Source is an aggregate whose events a reaction follows.
type Source interface {
	Name() string
}

// Foreign is an aggregate of another module, by name. The reaction declares its
// own struct, named as the event type, with the fields that it needs.
type Foreign string

// Name returns the aggregate's name.
func (f Foreign) Name() string { return string(f) }

// State is that of an Aggregate. S has the fields that the handler needs.
func (f Foreign) State[S any](in Stager, id ID) (state S, version int64, err error) {
	reply, err := ask[S](in.stager(), app.Load, "", Message{message: app.Message{Target: app.Target{Aggregate: string(f), ID: string(id)}}})
	return reply.Result, reply.Version, err
}

// subscription connects one event type to a handler that runs on a C.
type subscription[C any] struct {
	trigger app.Trigger
	handle  func(C, *app.Event) error
	mistake error
}

func subscribe[C, E any](source Source, handle func(C, Event[E]) error) subscription[C] {
	payload, mistake := codec.For[E]()
	trigger := app.Trigger{Aggregate: source.Name(), Event: reflect.TypeFor[E]().Name()}
	if mistake == nil {
		trigger.Payload = payload.Schema()
	}
	if handle == nil {
		mistake = fmt.Errorf("the handler for %s is nil", trigger.Event)
	}
	return subscription[C]{
		trigger: trigger,
		mistake: mistake,
		handle: func(context C, stored *app.Event) error {
			event := Event[E]{
				ID: stored.ID, AggregateID: ID(stored.AggregateID), Version: stored.Version,
				Position: stored.Position, Time: timeOf(stored.Time), CorrelationID: stored.CorrelationID,
			}
			if err := payload.Decode(stored.Payload, &event.Data); err != nil {
				return fmt.Errorf("event %s: %w", stored.Type, err)
			}
			return handle(context, event)
		},
	}
}

type subscriptions[C any] []subscription[C]

func (all subscriptions[C]) declare(m *Module, reaction string) (triggers []app.Trigger) {
	for _, s := range all {
		if s.mistake != nil {
			m.mistakes = append(m.mistakes, fmt.Errorf("%s: %w", reaction, s.mistake))
		}
		triggers = append(triggers, s.trigger)
	}
	return triggers
}

func (all subscriptions[C]) deliver(context C, event *app.Event) error {
	for i := range all {
		if s := &all[i]; s.trigger.Aggregate == event.Aggregate && s.trigger.Event == event.Type {
			return s.handle(context, event)
		}
	}
	return Terminal(fmt.Errorf("the handler no longer follows %s.%s", event.Aggregate, event.Type))
}
