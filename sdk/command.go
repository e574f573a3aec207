package sdk

import (
	"time"

	"github.com/actord/actord/app"
)

// CommandRef is a command that takes an In and gives an Out.
type CommandRef[In, Out any] struct {
	aggregate string
	declared  *app.Endpoint
}

// Command declares a command. The handler emits events or returns a rejection,
// and does no I/O.
func Command[S, In any](a *Aggregate[S], name string, handle func(*Decision[S], In) error) CommandRef[In, None] {
	return CommandWithResult(a, name, func(d *Decision[S], in In) (None, error) { return None{}, handle(d, in) })
}

// CommandWithResult declares a command that also answers with a result.
func CommandWithResult[S, In, Out any](a *Aggregate[S], name string, handle func(*Decision[S], In) (Out, error)) CommandRef[In, Out] {
	declared, signature := newEndpoint[In, Out](a.module, a.Name(), name)
	a.declared.Commands = append(a.declared.Commands, declared)
	a.module.handle(app.Decide, a.Name(), name, func(request *app.Request, _ app.Host) (*app.Response, error) {
		// One allocation, since each is dear in a guest.
		call := new(struct {
			Decision[S]
			in  In
			out Out
		})
		d := &call.Decision
		if err := signature.payload(request, &call.in); err != nil {
			return nil, err
		}
		found, err := d.begin(a, request)
		if !found || err != nil {
			return &app.Response{Missed: true}, err
		}
		if call.out, err = handle(d, call.in); err == nil {
			d.response.Result, err = signature.result(d.encoded, &call.out)
			d.cut(d.response.Result)
		}
		return d.finish(request, err)
	})
	return CommandRef[In, Out]{a.Name(), declared}
}

// ForeignCommand refers to a command that another module declares.
func ForeignCommand[In, Out any](aggregate, name string) CommandRef[In, Out] {
	return CommandRef[In, Out]{aggregate, &app.Endpoint{Name: name}}
}

// Once makes a call that is delivered twice change state once, within the
// server's default window. A client's idempotency key is honoured without it.
func (c CommandRef[In, Out]) Once() CommandRef[In, Out] {
	c.declared.Once = &app.Once{}
	return c
}

// OnceWithin is Once with a window of at least ten minutes.
func (c CommandRef[In, Out]) OnceWithin(window time.Duration) CommandRef[In, Out] {
	c.declared.Once = onceWithin(window)
	return c
}

// Internal hides the command from clients. Only handlers can run it.
func (c CommandRef[In, Out]) Internal() CommandRef[In, Out] {
	c.declared.Access = app.Internal
	return c
}

// ForUsers lets end users with a token use the command. The handler decides what each may do.
func (c CommandRef[In, Out]) ForUsers() CommandRef[In, Out] {
	c.declared.Access = app.User
	return c
}

// Public lets anyone use the command without a token, in tenants that exist.
func (c CommandRef[In, Out]) Public() CommandRef[In, Out] {
	c.declared.Access = app.Public
	return c
}

// OpenToTenants lets the handlers of any tenant call or send the command.
func (c CommandRef[In, Out]) OpenToTenants() CommandRef[In, Out] {
	c.declared.OpenToTenants = true
	return c
}

// Target returns the command's address on the aggregate id.
func (c CommandRef[In, Out]) Target(id ID) app.Target {
	return app.Target{Aggregate: c.aggregate, ID: string(id), Name: c.declared.Name}
}

// With returns the command as a message for the aggregate id.
func (c CommandRef[In, Out]) With(id ID, in In) Message { return newMessage(c.Target(id), in) }

// Dispatch decides the command now, in the attempt's own tenant. Its events are
// stored if and when the attempt or the transaction commits. A rejection is an answer that the
// handler may act on; any other error fails the attempt, even if it is ignored.
func (c CommandRef[In, Out]) Dispatch(a Stager, id ID, in In) (Reply[Out], error) {
	return ask[Out](a.stager(), app.Dispatch, "", c.With(id, in))
}

// Call runs the command in tenant, where it commits by itself whatever becomes
// of the attempt.
func (c CommandRef[In, Out]) Call(a *Attempt, tenant Tenant, id ID, in In) (Reply[Out], error) {
	return ask[Out](a, app.Call, tenant, c.With(id, in))
}
