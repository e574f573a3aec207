package reactions

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// A call commits by itself, so an operation that dies after one is half done.
// Before its first call it is therefore pinned: its identity and payload are
// stored as a dead letter, which its own commit removes. If that commit never
// comes, the letter is there already.

const unfinished = "the operation began its calls and did not finish"

// pin stores the operation before call, unless no repeat could finish it or the
// pin says enough already.
func (op *operation) pin(a *attempt, call *shard.Call) error {
	var only string
	if call.Once != nil && !call.Target.IsOperation() {
		only = hexID(call.Once.ID)
	}
	switch {
	case op.Once == nil || op.Endpoint.Once == nil && !a.repeatsItsCalls():
		return nil
	case !op.pinned:
		op.pinned, op.onlyCall = true, only
	case op.onlyCall == "" || op.onlyCall == only:
		return nil
	default:
		op.onlyCall = ""
	}
	d := detail{
		Trigger: hexID(op.Identity), Cause: op.Cause, Message: message{op.Target, op.Payload}, Time: op.Began, Reach: op.Reach,
		Sent: op.isSend(), OnlyCall: op.onlyCall, KeyTime: op.keyTime,
	}
	return a.engine.Shards.DoSince(a.era, a.tenant, shard.Engine, func(s *shard.Shard) error {
		letter := s.Store().Pinned(d.Trigger)
		if letter == nil {
			task := &store.Task{Kind: operationKind, Handler: a.handler, Attempts: 1}
			letter = newLetter(s, task, app.Errorf(app.HandlerFailed, unfinished))
			letter.Reason = unfinishedReason
		}
		letter.Pin, letter.Detail = d.Trigger, encode(&d)
		s.Append(&store.Batch{Letters: []*store.Letter{letter}, Marks: a.contacts(a.calls)})
		return nil
	})
}

// inherit takes over the pin of an earlier delivery, or refuses a changed payload.
func (op *operation) inherit(s *shard.Shard) (answered bool) {
	letter := s.Store().Pinned(hexID(op.Identity))
	if letter == nil {
		// A retry that finds no pin comes after a repeat has ended the operation.
		return op.resuming
	}
	d, err := decode[detail](letter.Detail)
	if err == nil && !op.Once.Admits(shard.Digest(d.Message.Payload)) {
		err = app.Errorf(app.KeyReused, "the idempotency key belongs to an unfinished operation with a different payload; "+
			"repeat that one to finish it")
	}
	op.Payload = d.Message.Payload // which a call from another handler may not have repeated
	if d.KeyTime != 0 {
		op.keyTime, op.age = d.KeyTime, op.keyTime-d.KeyTime
	}
	op.pinned, op.inherited, op.Began, op.onlyCall, op.Err = true, true, d.Time, d.OnlyCall, err
	return err != nil
}

func (op *operation) unpin(s *shard.Shard, batch *store.Batch) {
	if !op.pinned {
		return
	}
	op.pinned = false
	if letter := s.Store().Pinned(hexID(op.Identity)); letter != nil {
		if letter.Pin = ""; letter.Status == open {
			letter.Status = ""
		}
		batch.Letters = append(batch.Letters, letter)
	}
}

// settlePin removes the pin of a failed operation if nothing is half done, and
// else notes the failure on it.
func (op *operation) settlePin(s *shard.Shard, failure *app.Error, batch *store.Batch) {
	if !op.pinned {
		return
	}
	// An earlier delivery's call is known to have written nothing only if its
	// target would have remembered that.
	known := !op.inherited || op.onlyCall != "" && op.called && failure.Code.Refusal()
	if known && !op.CallWrote {
		op.unpin(s, batch)
	} else if letter := s.Store().Pinned(hexID(op.Identity)); letter != nil && letter.Status == open {
		letter.Error, letter.Stack = unfinished+": "+failure.Message, failure.Stack
		if op.inherited {
			letter.Attempts++
		}
		batch.Letters = append(batch.Letters, letter)
	}
}

// isRunning reports whether a letter is only the pin of an operation in progress.
func (e *Engine) isRunning(letter *store.Letter) bool {
	if letter.Pin == "" || letter.Status != open {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.inFlight[parseID(letter.Pin)] != nil
}

// runOperation is the retry of a pinned operation's letter: one more delivery
// under the same identity.
func (c *claim) runOperation(a *attempt, d *detail) error {
	call := shard.Resolve(a.catalog, app.Message{Target: d.Message.Target, Payload: d.Message.Payload}, catalog.ForHandlers)
	if call.Err != nil {
		return terminal("%v", call.Err)
	}
	op := &operation{Call: call, catalog: a.catalog, era: a.era, Reach: d.Reach, Identity: parseID(d.Trigger), resuming: true}
	call.Cause, call.Once = d.Cause, &shard.Once{ID: op.Identity, Digest: shard.Digest(call.Payload), Window: call.Endpoint.Window}
	if d.Sent {
		call.Once.Window = 0
	}
	c.goingOutside(a)
	a.engine.operate(a.ctx, op)
	if !app.CodeOf(op.Err).Refusal() {
		return op.Err
	}
	if op.pinned {
		return terminal("%v", op.Err)
	}
	return nil
}

// giveUpOperation moves the operation's pin to the new letter.
func (*claim) giveUpOperation(s *shard.Shard, g *givenUp) {
	if old := s.Store().Pinned(g.detail.Trigger); old != nil {
		g.letter.Pin, g.letter.Detail, old.Pin = old.Pin, old.Detail, ""
		g.batch.Letters = append(g.batch.Letters, old)
	}
}
