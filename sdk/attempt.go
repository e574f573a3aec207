package sdk

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/actord/actord/app"
)

// Attempt is one run of a policy, a process step or an operation. What it
// dispatches, schedules and sends is stored together when the handler returns
// nil, and not at all otherwise. Use it from one goroutine at a time.
type Attempt struct {
	Tenant Tenant
	// Key is the same for every run of this handler for this trigger. Give it
	// to outside services as their idempotency key.
	Key string
	// Number counts attempts from 1.
	Number int
	// Time is the trigger's time: when the event was stored, the deadline's
	// moment, or when the operation was asked for.
	Time time.Time
	// Caller asked for the operation, or for the command behind the event.
	Caller Caller

	host   app.Host
	ticket int64
	// failure is an effect that could not even be asked for.
	failure error
}

// Stager is an *Attempt, a *Step or a *Tx: a run of a handler whose writes commit together.
type Stager interface{ stager() *Attempt }

func (a *Attempt) stager() *Attempt { return a }

func newAttempt(request *app.Request, host app.Host) *Attempt {
	return &Attempt{
		Tenant: Tenant(request.Target.Tenant), Key: request.Run.Key, Number: int(request.Run.Number),
		Time: timeOf(request.Time), Caller: request.Caller, host: host, ticket: request.Ticket,
	}
}

// KeyFor derives another idempotency key, as stable as Key, for an attempt that
// makes several outside calls.
func (a *Attempt) KeyFor(name string) string {
	hash := fnv.New128a()
	_, _ = hash.Write([]byte(name))
	return fmt.Sprintf("%s-%x", a.Key, hash.Sum(nil))
}

// Send stores m with the attempt. It is then applied in tenant exactly once,
// after earlier sends to that tenant. A refusal there becomes a dead letter here.
func (a *Attempt) Send(tenant Tenant, m Message) error {
	m.message.Target.Tenant = string(tenant)
	_, err := a.do(&app.Effect{Kind: app.Send, Message: m.message}, m.err)
	return err
}

// SendOrElse is Send, but a refusal runs the command orElse in this tenant, once.
func (a *Attempt) SendOrElse(tenant Tenant, m, orElse Message) error {
	m.message.Target.Tenant = string(tenant)
	_, err := a.do(&app.Effect{Kind: app.Send, Message: m.message, OrElse: &orElse.message}, cmp.Or(m.err, orElse.err))
	return err
}

// do asks the host for an effect, unless making it already failed.
func (a *Attempt) do(effect *app.Effect, unmade error) (*app.Answer, error) {
	if unmade != nil {
		return nil, a.fail(unmade)
	}
	effect.Ticket = a.ticket
	return a.host.Do(effect)
}

func (a *Attempt) fail(err error) error {
	a.failure = cmp.Or(a.failure, err)
	return err
}

// outcome is the handler's error, or else one that it ignored.
func (a *Attempt) outcome(err error) error { return cmp.Or(a.failure, err) }
