package reactions

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// sendsPerAttempt bounds the sends to one tenant that travel together.
const sendsPerAttempt = 256

func (a *attempt) send(m app.Message, orElse *app.Message) error {
	// Only the form is checked here. The target is looked up on delivery, so that every refusal leads to the fallback or a letter.
	target := m.Target
	err := cmp.Or(app.CheckTenant(target.Tenant), app.CheckName("handler", target.Name),
		catalog.CheckOutput("payload", &m.Payload, a.engine.limits.BodyBytes))
	if err == nil {
		err = catalog.CheckNesting("payload", m.Payload, a.engine.limits.JSONDepth)
	}
	if err == nil && !target.IsOperation() {
		err = cmp.Or(app.CheckName("aggregate", target.Aggregate), app.CheckID(target.ID))
	}
	if err != nil {
		return err
	}
	if a.sent == nil {
		a.sent = map[app.Target]int{}
	}
	a.sent[target]++
	d := detail{
		Trigger: hexID(derive("send", a.key, target, a.sent[target])),
		Cause:   a.causeFor(target.Tenant), Message: message{target, m.Payload}, Reach: a.reach(),
		LastDelete: a.lastDelete(target.Tenant),
	}
	size := catalog.FactBytes(&app.Fact{Payload: m.Payload}) + len(target.Aggregate) + len(target.ID)
	if orElse != nil {
		if d.OrElse, err = resolveFallback(a.catalog, a.tenant, *orElse, catalog.ForHandlers); err != nil {
			return err
		}
		size += len(d.OrElse.Payload)
	}
	a.sends = append(a.sends, d)
	return a.stage.Charge(size)
}

// derive gives the nth message from parent to target its identity.
func derive(kind, parent string, target app.Target, n int) store.ID {
	return shard.Identity(kind, parent, target.Tenant, target.Aggregate, target.ID, target.Name, strconv.Itoa(n))
}

func (a *attempt) storeSends(s *shard.Shard, batch *store.Batch) {
	var salt string
	if op := a.operation; op != nil && !op.fresh && len(a.sends) > 0 {
		salt = generation(s, op.Identity)
	}
	for i := range a.sends {
		d := &a.sends[i]
		work := store.Work{Kind: sendKind, Handler: a.handler, Lane: ">" + d.Message.Target.Tenant, Detail: encode(d), Salt: salt}
		batch.Tasks = append(batch.Tasks, newTask(work, s.Now()))
	}
}

// delivery is a send on its way.
type delivery struct {
	task   *store.Task
	detail detail
	call   *shard.Call
}

// travelsWith reports whether a send can be in one request with first. A transaction gets the request's reach.
func (d *delivery) travelsWith(first delivery) bool {
	return !d.call.Target.IsOperation() || !d.call.Operates() && slices.Equal(d.detail.Reach, first.detail.Reach)
}

func (c *claim) readSends(s *shard.Shard) { c.lane = s.Store().Lane(c.task.Lane, sendsPerAttempt) }

// sendFailed waits out a conflict at the target, which is no fault of the send.
func (c *claim) sendFailed(s *shard.Shard, err error) (rescheduled bool) {
	if app.CodeOf(err) != app.Conflict {
		return false
	}
	c.stuck(s, err)
	return true
}

// runSends delivers the claimed send and, unless that is an operation, the commands and
// transactions behind it. The target's receipts make it safe to deliver any of them again.
func (c *claim) runSends(a *attempt, _ *detail) error {
	var deliveries []delivery
	var calls []*shard.Call
	for _, task := range c.lane {
		next, err := a.prepareDelivery(task)
		if len(calls) > 0 && (err != nil || !next.travelsWith(deliveries[0])) {
			break
		}
		if err != nil {
			return err
		}
		deliveries, calls = append(deliveries, next), append(calls, next.call)
		if next.call.Operates() {
			break
		}
	}
	if calls[0].Operates() {
		c.goingOutside(a)
	}
	request := a.request(deliveries[0].detail.Reach, calls...)
	request.MaxReplyBytes = MaxUnreadReplyBytes
	results := a.deliver(request)

	// The sends from the first that is unsettled stay in their lane, for the next attempt.
	var refusals []error
	for _, result := range results {
		if request.Stops(result.Err) {
			break
		}
		refusals = append(refusals, result.Err)
	}
	if len(refusals) == 0 {
		return results[0].Err
	}
	c.finish = func(s *shard.Shard, batch *store.Batch) {
		for i, refusal := range refusals {
			if i > 0 {
				batch.Done = append(batch.Done, deliveries[i].task)
			}
			if refusal != nil {
				deliveries[i].refused(a.engine, s, refusal, batch)
			}
		}
	}
	return nil
}

func (a *attempt) prepareDelivery(task *store.Task) (delivery, error) {
	d, err := decode[detail](task.Detail)
	if err != nil {
		return delivery{}, err
	}
	call := a.resolve(app.Message{Target: d.Message.Target, Payload: d.Message.Payload}, d.Reach)
	if call.Refused == nil {
		call.Refused = a.engine.Shards.Eras.CheckSend(d.Message.Target.Tenant, d.LastDelete)
	}
	call.Cause, call.Once = d.Cause, &shard.Once{ID: shard.Identity(d.Trigger, task.Salt), Digest: shard.Digest(d.Message.Payload)}
	if call.Target.IsOperation() {
		call.Cause.Depth++
	}
	return delivery{task, d, call}, nil
}

// refused runs the send's fallback, or else files a letter.
func (d *delivery) refused(e *Engine, s *shard.Shard, refusal error, batch *store.Batch) {
	target := d.call.Target
	if app.CodeOf(refusal) == app.KeyReused {
		// The target applied this send with another payload, so only a person can say what is owed.
		refusal = fmt.Errorf("it took this send with another payload before a restore; a retry sends this one as well: %w", refusal)
	} else if orElse := d.detail.OrElse; orElse != nil {
		fallback := detail{Trigger: d.detail.Trigger, Cause: d.detail.Cause, Message: *orElse}
		fallback.Cause.Caller.Tenant = ""
		work := store.Work{Kind: fallbackKind, Handler: d.task.Handler, Lane: ownLane(), Detail: encode(&fallback), Salt: d.task.Salt}
		batch.Tasks = append(batch.Tasks, newTask(work, s.Now()))
		return
	}
	letter := newLetter(s, d.task, app.Errorf(app.Rejected, "tenant %s refused %s: %v", target.Tenant, target, refusal))
	// The target remembers the refusal, so a retry has to be a new send.
	letter.Salt += "+"
	letter.Attempts++
	batch.Letters = append(batch.Letters, letter)
	e.log.Error("a send was refused", "tenant", s.Tenant(), "handler", letter.Handler, "letter", letter.ID, "error", letter.Error)
}
