package sdk

import (
	"fmt"
	"reflect"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Change is an event of an aggregate with state S. Its stored type is the name
// of its Go type. Apply must depend on nothing but the event and the state.
//
// Between two events the state is as JSON keeps it: a time has its offset but
// no zone, and no two places share a map, a slice or a pointer.
type Change[S any] interface {
	Apply(state *S)
}

// Aggregate is a type whose state, an S, is the fold of one stream of events.
type Aggregate[S any] struct {
	module   *Module
	declared *app.Aggregate
	state    codec.Codec[S]
	events   []eventType[S]
}

type eventType[S any] struct {
	name string
	// index is its place among the aggregate's events.
	index int
	// An event is emitted as a value or as a pointer.
	value, pointer reflect.Type
	codec          codec.Dynamic[Change[S]]
	upcasts        upcasts[Change[S]]
}

// NewAggregate declares an aggregate, with one value of each of its event types.
func NewAggregate[S any](m *Module, name string, events ...Change[S]) *Aggregate[S] {
	a := &Aggregate[S]{module: m, declared: &app.Aggregate{Name: name}}
	a.state, a.declared.State = declare[S](m, "aggregate "+name)
	for _, event := range events {
		typ := reflect.TypeOf(event)
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		c, err := codec.ForType[Change[S]](typ)
		if err != nil {
			m.mistakes = append(m.mistakes, fmt.Errorf("aggregate %s: %w", name, err))
			continue
		}
		a.events = append(a.events, eventType[S]{typ.Name(), len(a.events), typ, reflect.PointerTo(typ), c, nil})
		a.declared.Events = append(a.declared.Events,
			app.EventType{Name: typ.Name(), SchemaVersion: 1, Payload: m.schemaOf(c)})
	}
	m.manifest.Aggregates = append(m.manifest.Aggregates, a.declared)
	m.handle(app.Fold, name, "", a.fold)
	m.handle(app.Upcast, name, "", a.upcast)
	return a
}

// Name returns the aggregate's name.
func (a *Aggregate[S]) Name() string { return a.declared.Name }

// State reads an aggregate of the handler's tenant, with the events that the handler has
// dispatched. The version is 0 for one without events. If the aggregate changes before the
// handler commits, that is a conflict, as it is after a dispatch.
func (a *Aggregate[S]) State(in Stager, id ID) (state S, version int64, err error) {
	return Foreign(a.Name()).State[S](in, id)
}

// read decodes a stored event of any schema version into today's type.
func (a *Aggregate[S]) read(fact *app.Fact) (t *eventType[S], event Change[S], err error) {
	for i := range a.events {
		if t = &a.events[i]; t.name == fact.Type {
			if event, err = t.upcasts.read(fact.SchemaVersion, fact.Payload, t.codec.Decode); err != nil {
				err = fmt.Errorf("event %s: %w", fact.Type, err)
			}
			return t, event, err
		}
	}
	return nil, nil, fmt.Errorf("aggregate %s does not know the stored event %s", a.Name(), fact.Type)
}

func (a *Aggregate[S]) typeOf(event Change[S]) (*eventType[S], error) {
	typ := reflect.TypeOf(event)
	for i := range a.events {
		if t := &a.events[i]; t.value == typ || t.pointer == typ {
			return t, nil
		}
	}
	return nil, fmt.Errorf("event %v is not listed in NewAggregate(%q)", typ, a.Name())
}
