package sdk

import (
	"github.com/actord/actord/app"
)

// ReadModel is SQL tables in each tenant's file, which a projection writes from
// events and queries read.
type ReadModel struct {
	database
	declared *app.ReadModel
	on       subscriptions[*Projection]
}

// NewReadModel declares a read model. tables is SQLite's CREATE TABLE and CREATE
// INDEX statements. Whenever the module changes, the model is built anew from
// the first event, beside the one in use.
func NewReadModel(m *Module, name, tables string) *ReadModel {
	r := &ReadModel{declared: &app.ReadModel{Name: name, Tables: tables, TypedValues: true}}
	r.database = database{m, "read model " + name, app.Select, &r.declared.Statements, &r.declared.Queries}
	m.manifest.ReadModels = append(m.manifest.ReadModels, r.declared)
	m.handle(app.Project, "", name, r.project)
	return r
}

// Version spares the model the rebuild after each deploy. It is then rebuilt
// only when version or its tables change, so raise it when the projection does.
func (r *ReadModel) Version(version int) *ReadModel {
	r.declared.Version = int64(version)
	return r
}

// Projection takes the writes for one event. They run after the handler
// returns, so a handler reads only through its SQL.
type Projection struct {
	Tenant Tenant

	model   *ReadModel
	event   int64
	writes  []app.Write
	encoded []byte
	mistake error
}

// Project runs handle for each event of type E from source, in the order of the
// log. It must depend on nothing but the event. Call it from init.
func Project[E any](r *ReadModel, source Source, handle func(*Projection, Event[E])) {
	added := subscriptions[*Projection]{subscribe(source, func(p *Projection, event Event[E]) error {
		handle(p, event)
		return p.mistake
	})}
	r.on, r.declared.On = append(r.on, added...), append(r.declared.On, added.declare(r.module, r.name)...)
}

func (r *ReadModel) project(request *app.Request, _ app.Host) (*app.Response, error) {
	p := &Projection{
		Tenant: Tenant(request.Target.Tenant), model: r,
		writes: make([]app.Write, 0, len(request.Events)), encoded: make([]byte, 0, 64*len(request.Events)),
	}
	for i := range request.Events {
		p.event = int64(i)
		if err := r.on.deliver(p, &request.Events[i]); err != nil {
			return nil, err
		}
	}
	return &app.Response{Writes: p.writes}, nil
}

// WriteRef is a statement that a projection may run.
type WriteRef[Args any] struct {
	statement statement[Args]
}

// Write declares an INSERT, UPDATE or DELETE on the model's tables. Its
// parameters, written :name, are the fields of Args. Only nil is bound as NULL.
// A struct, list or map is JSON text, a time is RFC 3339 text in UTC, a duration
// is its nanoseconds, and a []byte is a BLOB.
func Write[Args any](r *ReadModel, sql string) WriteRef[Args] {
	return WriteRef[Args]{newStatement[Args](&r.database, app.Statement{SQL: sql})}
}

// Run adds the statement to the event's writes.
func (w WriteRef[Args]) Run(p *Projection, args Args) {
	encoded, err := w.statement.encode(&p.model.database, p.encoded, &args)
	if err != nil {
		p.mistake = err
		return
	}
	p.writes, p.encoded = append(p.writes, app.Write{Event: p.event, Statement: w.statement.index, Args: encoded}), encoded[len(encoded):]
}
