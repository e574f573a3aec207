package sdk

import (
	"time"

	"github.com/actord/actord/app"
)

// Tx is one run of a transaction. Nothing else runs in its tenant meanwhile. What it writes,
// dispatches, schedules and sends is stored together when the handler returns nil, and not at all otherwise.
type Tx struct {
	Reading
	// Time is when it runs. SQL's "now" is the same, and so is the time of its events.
	Time time.Time
}

func (tx *Tx) stager() *Attempt { return &tx.attempt }

// Send is that of an Attempt.
func (tx *Tx) Send(tenant Tenant, m Message) error { return tx.attempt.Send(tenant, m) }

// SendOrElse is that of an Attempt.
func (tx *Tx) SendOrElse(tenant Tenant, m, orElse Message) error {
	return tx.attempt.SendOrElse(tenant, m, orElse)
}

// Schedule is that of an Attempt.
func (tx *Tx) Schedule(when When, m Message) (string, error) { return tx.attempt.Schedule(when, m) }

// Cancel is that of an Attempt.
func (tx *Tx) Cancel(timer string) error { return tx.attempt.Cancel(timer) }

// Transaction declares a handler that reads and writes the tables, and does no outside
// I/O. Clients and other handlers invoke it as an operation, and can also schedule or stage it.
func (t *Tables) Transaction[In, Out any](name string, handle func(*Tx, In) (Out, error)) OperationRef[In, Out] {
	declared, signature := newEndpoint[In, Out](t.module, "", name)
	t.declared.Transactions = append(t.declared.Transactions, declared)
	t.module.handle(app.Transact, "", name, func(request *app.Request, host app.Host) (_ *app.Response, err error) {
		// One allocation, since each is dear in a guest.
		var call struct {
			tx       Tx
			response app.Response
			in       In
			out      Out
			buf      [64]byte
		}
		if err := signature.payload(request, &call.in); err != nil {
			return nil, err
		}
		call.tx.begin(&t.database, request, host)
		call.tx.Time = timeOf(request.Time)
		call.out, err = handle(&call.tx, call.in)
		if err = call.tx.attempt.outcome(err); err == nil {
			call.response.Result, err = signature.result(call.buf[:0], &call.out)
		}
		return &call.response, err
	})
	return OperationRef[In, Out]{declared}
}

// Stage has a transaction run when the handler has returned, as a part of its commit and after
// its dispatches. If the transaction fails or rejects, so does the handler. Any other operation is refused.
func (o OperationRef[In, Out]) Stage(a Stager, in In) error {
	m := o.With(in)
	_, err := a.stager().do(&app.Effect{Kind: app.Stage, Message: m.message}, m.err)
	return err
}
