package apptest

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
	"github.com/actord/actord/sdk"
)

func request[In any](a *App, target app.Target, in In) client.Request {
	a.rig.TB.Helper()
	payload, err := codec.Marshal(in)
	a.rig.Check(err)
	target.Tenant = a.tenant
	return client.Request{Target: target, Payload: payload, Key: a.key}
}

func decode[T any](a *App, data []byte) T {
	a.rig.TB.Helper()
	value, err := codec.Unmarshal[T](data)
	a.rig.Check(err)
	return value
}

// Try runs a command as a client does. sdk.Rejection reads its error.
func Try[In, Out any](a *App, command sdk.CommandRef[In, Out], id sdk.ID, in In) (sdk.Reply[Out], error) {
	a.rig.TB.Helper()
	reply, err := a.client.Run(a.rig.TB.Context(), request(a, command.Target(id), in))
	return sdk.Reply[Out]{Version: reply.Version, Events: reply.Events, Result: decode[Out](a, reply.Result)}, err
}

// Run is Try for a command that must succeed.
func Run[In, Out any](a *App, command sdk.CommandRef[In, Out], id sdk.ID, in In) sdk.Reply[Out] {
	a.rig.TB.Helper()
	reply, err := Try(a, command, id, in)
	if err != nil {
		a.rig.TB.Fatalf("%s: %v", command.Target(id), err)
	}
	return reply
}

// Rejects runs a command that must be rejected with that name.
func Rejects[In, Out any](a *App, command sdk.CommandRef[In, Out], id sdk.ID, in In, rejection string) {
	a.rig.TB.Helper()
	if _, err := Try(a, command, id, in); sdk.Rejection(err) != rejection {
		a.rig.TB.Fatalf("%s: want the rejection %s, got the error %v", command.Target(id), rejection, err)
	}
}

// Schedule sets a timer as a client does, and returns its id.
func Schedule[In, Out any](a *App, when client.When, command sdk.CommandRef[In, Out], id sdk.ID, in In) string {
	a.rig.TB.Helper()
	scheduled, err := a.client.Schedule(a.rig.TB.Context(), request(a, command.Target(id), in), when)
	a.rig.Check(err)
	return scheduled.Timer
}

// OrElse makes a command the fallback in a client.When.
func OrElse[In, Out any](a *App, command sdk.CommandRef[In, Out], id sdk.ID, in In) *client.Fallback {
	a.rig.TB.Helper()
	r := request(a, command.Target(id), in)
	return &client.Fallback{Aggregate: r.Aggregate, AggregateID: r.ID, Command: r.Name, Payload: r.Payload}
}

// Call runs a transaction or an operation as a client does.
func Call[In, Out any](a *App, operation sdk.OperationRef[In, Out], in In) (Out, error) {
	a.rig.TB.Helper()
	reply, err := a.client.Run(a.rig.TB.Context(), request(a, operation.Target(), in))
	return decode[Out](a, reply.Result), err
}

// Pending is an operation that the test does not wait for yet.
type Pending[Out any] struct {
	app   *App
	done  chan struct{}
	reply client.Reply
	err   error
}

// Begin is Call without the wait, for an operation that meets a [Hang]. [Hang.Await] tells when it has got there.
func (a *App) Begin[In, Out any](operation sdk.OperationRef[In, Out], in In) *Pending[Out] {
	a.rig.TB.Helper()
	p, r := &Pending[Out]{app: a, done: make(chan struct{})}, request(a, operation.Target(), in)
	go func() {
		defer close(p.done)
		p.reply, p.err = a.client.Run(a.rig.TB.Context(), r)
	}()
	return p
}

// Wait returns what Call would have.
func (p *Pending[Out]) Wait() (Out, error) {
	p.app.rig.TB.Helper()
	<-p.done
	return decode[Out](p.app, p.reply.Result), p.err
}

// Query asks a query as a client does. It must succeed.
func Query[In, Out any](a *App, query sdk.QueryRef[In, Out], in In) Out {
	a.rig.TB.Helper()
	answer, err := a.client.Query(a.rig.TB.Context(), a.tenant, query.Name(), request(a, app.Target{}, in).Payload, false)
	a.rig.Check(err)
	return decode[Out](a, answer.Result)
}

// Retry runs a dead letter's work again, until idle.
func (a *App) Retry(letter client.Letter) {
	a.rig.TB.Helper()
	_, err := a.rig.Client.RetryLetter(a.rig.TB.Context(), a.tenant, letter.ID, false)
	a.rig.Check(err)
	a.RunUntilIdle()
}

// Skip passes over the failed step of a process, and runs until idle.
func (a *App) Skip(letter client.Letter) {
	a.rig.TB.Helper()
	_, err := a.rig.Client.SkipLetter(a.rig.TB.Context(), a.tenant, letter.ID)
	a.rig.Check(err)
	a.RunUntilIdle()
}

// Discard settles a dead letter without running its work, and runs until idle.
func (a *App) Discard(letter client.Letter) {
	a.rig.TB.Helper()
	_, err := a.rig.Client.DiscardLetter(a.rig.TB.Context(), a.tenant, letter.ID)
	a.rig.Check(err)
	a.RunUntilIdle()
}
