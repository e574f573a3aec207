package sdk

import (
	"time"

	"github.com/actord/actord/app"
)

// OperationRef is an operation or a transaction that takes an In and gives an Out.
type OperationRef[In, Out any] struct {
	declared *app.Endpoint
}

// Operation declares a handler that clients and other handlers invoke by name.
// It runs as an attempt. A rejection discards what it staged.
func Operation[In, Out any](m *Module, name string, handle func(*Attempt, In) (Out, error)) OperationRef[In, Out] {
	declared, signature := newEndpoint[In, Out](m, "", name)
	m.manifest.Operations = append(m.manifest.Operations, declared)
	m.handle(app.Operate, "", name, func(request *app.Request, host app.Host) (*app.Response, error) {
		var in In
		if err := signature.payload(request, &in); err != nil {
			return nil, err
		}
		a := newAttempt(request, host)
		out, err := handle(a, in)
		if err := a.outcome(err); err != nil {
			return nil, err
		}
		result, err := signature.result(nil, &out)
		return &app.Response{Result: result}, err
	})
	return OperationRef[In, Out]{declared}
}

// ForeignOperation refers to an operation or a transaction that another module
// declares, or to the calling one itself.
func ForeignOperation[In, Out any](name string) OperationRef[In, Out] {
	return OperationRef[In, Out]{&app.Endpoint{Name: name}}
}

// Once makes a call that is delivered twice change state once, within the
// server's default window. A client's idempotency key is honoured without it.
func (o OperationRef[In, Out]) Once() OperationRef[In, Out] {
	o.declared.Once = &app.Once{}
	return o
}

// OnceWithin is Once with a window of at least ten minutes.
func (o OperationRef[In, Out]) OnceWithin(window time.Duration) OperationRef[In, Out] {
	o.declared.Once = onceWithin(window)
	return o
}

// NoRetry ends the operation with a conflict if a stream that it loaded has
// moved, where the default is to run it again. Only such an operation may call
// a target that declares Once.
func (o OperationRef[In, Out]) NoRetry() OperationRef[In, Out] {
	o.declared.Concurrency = app.ConcurrencyNone
	return o
}

// NeedsKey refuses a client's request that has no idempotency key.
func (o OperationRef[In, Out]) NeedsKey() OperationRef[In, Out] {
	o.declared.NeedsKey = true
	return o
}

// Internal hides the operation from clients. Only handlers can run it.
func (o OperationRef[In, Out]) Internal() OperationRef[In, Out] {
	o.declared.Access = app.Internal
	return o
}

// ForUsers lets end users with a token use the operation. The handler decides what each may do.
func (o OperationRef[In, Out]) ForUsers() OperationRef[In, Out] {
	o.declared.Access = app.User
	return o
}

// Public lets anyone use the operation without a token, in tenants that exist.
func (o OperationRef[In, Out]) Public() OperationRef[In, Out] {
	o.declared.Access = app.Public
	return o
}

// OpenToTenants lets the handlers of any tenant call or send the operation.
func (o OperationRef[In, Out]) OpenToTenants() OperationRef[In, Out] {
	o.declared.OpenToTenants = true
	return o
}

// Target returns the operation's address.
func (o OperationRef[In, Out]) Target() app.Target { return app.Target{Name: o.declared.Name} }

// With returns the operation as a message.
func (o OperationRef[In, Out]) With(in In) Message { return newMessage(o.Target(), in) }

// Call runs the operation in tenant, where it commits by itself whatever
// becomes of the attempt.
func (o OperationRef[In, Out]) Call(a *Attempt, tenant Tenant, in In) (Out, error) {
	reply, err := ask[Out](a, app.Call, tenant, o.With(in))
	return reply.Result, err
}
