package sdk

import (
	"bytes"
	"fmt"
	"reflect"
	"time"

	"github.com/actord/actord/app"
)

// auditsDecisions fails a command that wrote to its state. Such a write is
// never stored in any build; natively, which means in tests, it is also reported.
const auditsDecisions = !inGuest

// Decision is what a command handler sees of its aggregate.
type Decision[S any] struct {
	// State includes the events emitted so far. It is the handler's own copy:
	// only events change what is stored.
	State  S
	ID     ID
	Tenant Tenant
	// Version counts the events stored before this command. It is 0 for a new aggregate.
	Version int64
	Caller  Caller

	aggregate *Aggregate[S]
	time      int64
	response  app.Response
	mistake   error
	// stored is the state that the events are folded into, out of the handler's reach.
	stored S
	// These go with State and with stored.
	shown, folded folding
	// encoded gathers the events, the result and the state in one buffer.
	encoded []byte
	facts   [2]app.Fact
	// kept is where stored came from, if not from the request.
	kept *keptState
}

// Emit adds an event to the decision and applies it to State.
func (d *Decision[S]) Emit(event Change[S]) {
	if err := d.emit(event); err != nil {
		d.mistake = err
	}
}

// emit applies the event as it will be stored, so that the new state is the one that a later replay gives.
func (d *Decision[S]) emit(event Change[S]) error {
	a := d.aggregate
	t, err := a.typeOf(event)
	if err != nil {
		return err
	}
	encoded, err := t.codec.Append(d.encoded, event)
	if err != nil {
		return fmt.Errorf("event %s: %w", t.name, err)
	}
	fact := app.Fact{Type: t.name, SchemaVersion: t.upcasts.version(), Payload: d.cut(encoded)}
	d.response.Facts = append(d.response.Facts, fact)
	forHandler := event
	if !t.codec.Exact() || reflect.TypeOf(event) != t.value {
		// A state may come to share memory with its event, so each gets its own.
		if event, err = t.codec.Decode(bytes.Clone(fact.Payload)); err == nil {
			forHandler, err = t.codec.Copy(event)
		}
		if err != nil {
			return fmt.Errorf("event %s: %w", t.name, err)
		}
	}
	if err := a.apply(&d.stored, &d.folded, event); err != nil {
		return err
	}
	return a.apply(&d.State, &d.shown, forHandler)
}

// cut returns what was appended to d.encoded, and leaves the room after it there.
func (d *Decision[S]) cut(encoded []byte) []byte {
	d.encoded = encoded[len(encoded):]
	return encoded[:len(encoded):len(encoded)]
}

// Time returns the time that the command's events get.
func (d *Decision[S]) Time() time.Time {
	d.response.ReadTime = true
	return timeOf(d.time)
}

// begin reports false if the request names a kept state that is gone.
func (d *Decision[S]) begin(a *Aggregate[S], request *app.Request) (found bool, err error) {
	d.ID, d.Tenant, d.Version, d.Caller = ID(request.Target.ID), Tenant(request.Target.Tenant), request.Version, request.Caller
	d.aggregate, d.time, d.response.Facts = a, request.Time, d.facts[:0]
	d.encoded = make([]byte, 0, 64+min(len(request.State), minKeptBytes)+2*len(request.Payload))
	if request.Kept.Slot != 0 {
		if d.kept = shelf.take(request.Kept.Slot); d.kept == nil {
			return false, nil
		}
		d.stored, d.folded = *d.kept.state.(*S), d.kept.folded
	} else if err := a.state.Decode(request.State, &d.stored); err != nil {
		return true, fmt.Errorf("state: %w", err)
	} else {
		d.folded = a.newFolding()
	}
	d.shown = a.newFolding()
	return true, a.state.Copy(&d.State, &d.stored, d.shown.settler)
}

// finish completes the response. verdict is the handler's error.
func (d *Decision[S]) finish(request *app.Request, verdict error) (*app.Response, error) {
	if d.mistake != nil {
		return nil, d.mistake
	}
	changed := len(d.response.Facts) > 0
	if verdict != nil && !changed && d.kept != nil {
		shelf.put(d.kept)
	}
	if verdict == nil && d.worthKeeping(request) {
		if err := d.keep(request); err != nil || request.MayKeep {
			return &d.response, err
		}
	}
	if !auditsDecisions && (verdict != nil || !changed) {
		return &d.response, verdict
	}
	state, err := d.aggregate.state.Append(d.encoded, &d.stored)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	if auditsDecisions {
		if seen, _ := d.aggregate.state.Append(nil, &d.State); !bytes.Equal(seen, state) {
			return nil, fmt.Errorf("the handler changed State directly, or an Apply is not repeatable: "+
				"the events give %.200s, but State is %.200s", state, seen)
		}
	}
	if d.response.State = state; d.response.Kept.Slot != 0 {
		shelf.bytes += len(state) - d.kept.bytes
		d.kept.bytes = len(state)
	}
	return &d.response, verdict
}
