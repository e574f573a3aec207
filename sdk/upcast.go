package sdk

import (
	"fmt"
	"reflect"

	"github.com/actord/actord/app"
)

// upcasts turn each older schema version, from 1 on, into today's T.
type upcasts[T any] []func(data []byte) (T, error)

func (u upcasts[T]) version() int64 { return int64(len(u)) + 1 }

func (u upcasts[T]) read(version int64, data []byte, today func([]byte) (T, error)) (value T, err error) {
	switch {
	case version == u.version():
		return today(data)
	case version < 1 || version > u.version() || u[version-1] == nil:
		return value, fmt.Errorf("it is stored with schema version %d, which this code does not know", version)
	default:
		return u[version-1](data)
	}
}

// addUpcast also enters the schema of Old in forms, so that a deploy can check it against what is stored.
func addUpcast[Old, T any](m *Module, what string, u *upcasts[T], forms *map[int64]*app.Schema, version int, convert func(Old) T) {
	old, schema := declare[Old](m, what)
	for len(*u) < min(version, app.MaxSchemaVersion-1) {
		*u = append(*u, nil)
	}
	if version < 1 || version > len(*u) || (*u)[version-1] != nil {
		m.mistakes = append(m.mistakes, fmt.Errorf("%s: schema version %d is out of range, or has two upcasts", what, version))
		return
	}
	if *forms == nil {
		*forms = map[int64]*app.Schema{}
	}
	(*forms)[int64(version)] = schema
	(*u)[version-1] = func(data []byte) (value T, err error) {
		var stored Old
		if err = old.Decode(data, &stored); err == nil {
			value = convert(stored)
		}
		return value, err
	}
}

// Upcast says how to read events of type E that were stored with an older
// schema version, when they had the form Old. A deploy checks that Old has all
// of that version's fields. Versions count from 1, and new events get the one
// after the highest that has an upcast. Folds, reactions and projections see
// only E. Call it from init.
func Upcast[S, Old any, E Change[S]](a *Aggregate[S], version int, convert func(Old) E) {
	for i := range a.events {
		if t := &a.events[i]; t.value == reflect.TypeFor[E]() || t.pointer == reflect.TypeFor[E]() {
			addUpcast(a.module, "event "+t.name, &t.upcasts, &a.declared.Events[i].Upcasts, version, func(old Old) Change[S] { return convert(old) })
			a.declared.Events[i].SchemaVersion = t.upcasts.version()
			return
		}
	}
	a.module.mistakes = append(a.module.mistakes, fmt.Errorf("the upcast to %v is for no event of %s", reflect.TypeFor[E](), a.Name()))
}

// UpcastState is Upcast for the state of a process's instances.
func UpcastState[S, Old any](p ProcessRef[S], version int, convert func(Old) S) {
	addUpcast(p.module, "process "+p.Name(), p.upcasts, &p.declared.StateUpcasts, version, convert)
	p.declared.StateVersion = p.upcasts.version()
}

func (a *Aggregate[S]) upcast(request *app.Request, _ app.Host) (*app.Response, error) {
	var response app.Response
	for i := range request.Facts {
		t, event, err := a.read(&request.Facts[i])
		if err != nil {
			return nil, err
		}
		payload, err := t.codec.Append(nil, event)
		if err != nil {
			return nil, err
		}
		response.Facts = append(response.Facts, app.Fact{Type: t.name, SchemaVersion: t.upcasts.version(), Payload: payload})
	}
	return &response, nil
}
