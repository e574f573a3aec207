package reactions

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// A call commits by itself, so an operation that dies after one is half done.
// Before its first call it therefore stores an intent: its identity and payload, in
// the form of a dead letter, which its own commit removes. If that commit never
// comes, the letter is there already. A repeat or a retry then takes the intent over.

const unfinished = "the operation began its calls and did not finish"

// storeIntent precedes each call. It stores nothing if no repeat could finish the
// operation, or if the intent would stay as it is.
func (op *operation) storeIntent(a *attempt, call *shard.Call) error {
	var only string
	if call.Once != nil && !call.Target.IsOperation() {
		only = hexID(call.Once.ID)
	}
	switch {
	case op.Once == nil || op.Endpoint.Once == nil && !a.repeatsItsCalls():
		return nil
	case !op.hasIntent:
		op.hasIntent, op.onlyCall = true, only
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
		letter := s.Store().Intent(d.Trigger)
		if letter == nil {
			task := &store.Task{Kind: operationKind, Handler: a.handler, Attempts: 1}
			letter = newLetter(s, task, app.Errorf(app.HandlerFailed, unfinished))
			letter.Reason = unfinishedReason
		}
		letter.Intent, letter.Detail = d.Trigger, encode(&d)
		batch := store.Batch{Letters: []*store.Letter{letter}, Marks: a.contacts(a.calls)}
		s.NoteKeyTime(&batch)
		s.Append(&batch)
		return nil
	})
}

// inherit takes over the intent of an earlier delivery, or refuses a changed payload.
func (op *operation) inherit(s *shard.Shard) (answered bool) {
	letter := s.Store().Intent(hexID(op.Identity))
	if letter == nil {
		// A retry that finds no intent comes after a repeat has ended the operation.
		return op.resuming
	}
	d, err := decode[detail](letter.Detail)
	if err == nil && !op.Once.Admits(shard.Digest(d.Message.Payload)) {
		err = app.Errorf(app.KeyReused, "the idempotency key belongs to an unfinished operation with a different payload; "+
			"repeat that one to finish it")
	}
	op.Payload = d.Message.Payload // the first payload counts, since a calling handler may have worked out another this time
	if d.KeyTime != 0 {
		op.keyTime, op.age = d.KeyTime, op.keyTime-d.KeyTime
	}
	op.hasIntent, op.inherited, op.Began, op.onlyCall, op.result.Err = true, true, d.Time, d.OnlyCall, err
	return err != nil
}

func (op *operation) removeIntent(s *shard.Shard, batch *store.Batch) {
	if !op.hasIntent {
		return
	}
	op.hasIntent = false
	if letter := s.Store().Intent(hexID(op.Identity)); letter != nil {
		if letter.Intent = ""; letter.Status == open {
			letter.Status = ""
		}
		batch.Letters = append(batch.Letters, letter)
	}
}

// settleIntent removes the intent of a failed operation if nothing is half done, and
// else notes the failure on it.
func (op *operation) settleIntent(s *shard.Shard, failure *app.Error, batch *store.Batch) {
	if !op.hasIntent {
		return
	}
	// An earlier delivery's calls are known to have written nothing only if there was just one,
	// to a command that remembers its calls, and this delivery has repeated it and was refused.
	known := !op.inherited || op.onlyCall != "" && op.called && failure.Code.Refusal()
	if known && !op.CallWrote {
		op.removeIntent(s, batch)
	} else if letter := s.Store().Intent(hexID(op.Identity)); letter != nil && letter.Status == open {
		letter.Error, letter.Stack = unfinished+": "+failure.Message, failure.Stack
		if op.inherited {
			letter.Attempts++
		}
		batch.Letters = append(batch.Letters, letter)
	}
}

// isRunning reports whether a letter is only the intent of an operation in progress.
func (e *Engine) isRunning(letter *store.Letter) bool {
	return letter.Intent != "" && letter.Status == open && e.operations.locked(parseID(letter.Intent))
}

// runOperation is the retry of an intent's letter: one more delivery
// under the same identity.
func (c *claim) runOperation(a *attempt, d *detail) error {
	call := shard.Resolve(a.catalog, app.Message{Target: d.Message.Target, Payload: d.Message.Payload}, catalog.ForHandlers)
	if call.Refused != nil {
		return terminal("%v", call.Refused)
	}
	op := &operation{Call: *call, catalog: a.catalog, era: a.era, Reach: d.Reach, Identity: parseID(d.Trigger), resuming: true}
	op.Cause, op.Once = d.Cause, &shard.Once{ID: op.Identity, Digest: shard.Digest(call.Payload), Window: call.Endpoint.Window}
	if d.Sent {
		op.Once.Window = 0
	}
	c.goingOutside(a)
	err := a.engine.operate(a.ctx, op).Err
	if !app.CodeOf(err).Refusal() {
		return err
	}
	if op.hasIntent {
		return terminal("%v", err)
	}
	return nil
}

// giveUpOperation moves the operation's intent to the new letter.
func (*claim) giveUpOperation(s *shard.Shard, g *givenUp) {
	if old := s.Store().Intent(g.detail.Trigger); old != nil {
		g.letter.Intent, g.letter.Detail, old.Intent = old.Intent, old.Detail, ""
		g.batch.Letters = append(g.batch.Letters, old)
	}
}
