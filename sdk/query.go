package sdk

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Reading is one run of a query. All that it selects is of one moment.
type Reading struct {
	Tenant Tenant
	Caller Caller

	database *database
	attempt  Attempt
	// These serve each statement in turn, since allocating is dear in a guest.
	effect app.Effect
	args   [96]byte
}

// Reader is a *Reading or a *Tx.
type Reader interface{ reading() *Reading }

func (r *Reading) reading() *Reading { return r }

func (r *Reading) begin(d *database, request *app.Request, host app.Host) {
	r.Tenant, r.Caller, r.database = Tenant(request.Target.Tenant), request.Caller, d
	r.attempt.host, r.attempt.ticket = host, request.Ticket
}

// SelectRef is a statement that gives rows.
type SelectRef[Args, Row any] struct {
	statement statement[Args]
	row       codec.Codec[Row]
	rows      codec.Codec[[]Row]
}

// Select declares a SELECT on the model's tables. Its parameters are as for
// Write, and its columns are the fields of Row, by name.
func Select[Args, Row any](r *ReadModel, sql string) SelectRef[Args, Row] {
	return newSelect[Args, Row](&r.database, app.Statement{SQL: sql})
}

func newSelect[Args, Row any](d *database, declared app.Statement) SelectRef[Args, Row] {
	rows, schema := declare[[]Row](d.module, d.name)
	if schema != nil {
		_, declared.Row = declareColumns[Row](d)
	}
	row, _ := codec.For[Row]() // it fails only if that of the list does
	return SelectRef[Args, Row]{newStatement[Args](d, declared), row, rows}
}

// All returns the statement's rows. It can itself be a query's handler.
func (s SelectRef[Args, Row]) All[R Reader](r R, args Args) (rows []Row, err error) {
	err = s.statement.read(r.reading(), &args, false, s.rows, &rows)
	return rows, err
}

// First returns the statement's first row, or the zero Row if there is none. It
// can itself be a query's handler.
func (s SelectRef[Args, Row]) First[R Reader](r R, args Args) (row Row, err error) {
	reading := r.reading()
	if reading.database.effect == app.Execute {
		err = s.statement.read(reading, &args, true, s.row, &row)
		return row, err
	}
	rows, err := s.All(reading, args)
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// QueryRef is a query that takes an In and gives an Out.
type QueryRef[In, Out any] struct {
	declared *app.Endpoint
}

// Query declares a named query on a read model. Unless the client asks for an
// eventual answer, it sees every event that was committed before it arrived.
func Query[In, Out any](r *ReadModel, name string, handle func(*Reading, In) (Out, error)) QueryRef[In, Out] {
	return newQuery(&r.database, name, handle)
}

func newQuery[In, Out any](d *database, name string, handle func(*Reading, In) (Out, error)) QueryRef[In, Out] {
	declared, signature := newEndpoint[In, Out](d.module, "", name)
	*d.queries = append(*d.queries, declared)
	d.module.handle(app.Query, "", name, func(request *app.Request, host app.Host) (_ *app.Response, err error) {
		// One allocation holds all that the query works on.
		var call struct {
			reading  Reading
			response app.Response
			in       In
			out      Out
			buf      [64]byte
		}
		if err := signature.payload(request, &call.in); err != nil {
			return nil, err
		}
		call.reading.begin(d, request, host)
		if call.out, err = handle(&call.reading, call.in); err == nil {
			call.response.Result, err = signature.result(call.buf[:0], &call.out)
		}
		return &call.response, err
	})
	return QueryRef[In, Out]{declared}
}

// ForeignQuery refers to a query that another module declares.
func ForeignQuery[In, Out any](name string) QueryRef[In, Out] {
	return QueryRef[In, Out]{&app.Endpoint{Name: name}}
}

// Internal hides the query from clients. Only handlers can ask it.
func (q QueryRef[In, Out]) Internal() QueryRef[In, Out] {
	q.declared.Access = app.Internal
	return q
}

// ForUsers lets end users with a token use the query. The handler decides what each may do.
func (q QueryRef[In, Out]) ForUsers() QueryRef[In, Out] {
	q.declared.Access = app.User
	return q
}

// Public lets anyone use the query without a token, in tenants that exist.
func (q QueryRef[In, Out]) Public() QueryRef[In, Out] {
	q.declared.Access = app.Public
	return q
}

// SameForAll gives the handler no Caller, so that all who watch the query with the same arguments share one run of it.
func (q QueryRef[In, Out]) SameForAll() QueryRef[In, Out] {
	q.declared.SameForAll = true
	return q
}

// Name returns the query's name.
func (q QueryRef[In, Out]) Name() string { return q.declared.Name }

// Asker is an *Attempt, a *Step or a *Joining.
type Asker interface{ asker() *Attempt }

func (a *Attempt) asker() *Attempt { return a }

// Ask runs the query in the attempt's tenant. It sees no staged events, and a
// change to what it read is no conflict: where that matters, dispatch a command.
func (q QueryRef[In, Out]) Ask(a Asker, in In) (Out, error) {
	reply, err := ask[Out](a.asker(), app.Ask, "", newMessage(app.Target{Name: q.declared.Name}, in))
	return reply.Result, err
}
