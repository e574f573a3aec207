package catalog

import (
	"bytes"
	"context"
	"time"

	"github.com/actord/actord/app"
)

// Endpoint is a deployed command, operation, transaction, query, feed, room or webhook.
type Endpoint struct {
	*app.Endpoint
	Module *Module
	// Aggregate is set for a command, Tables for a transaction, and Tables or Model for a query.
	Aggregate *Aggregate
	Tables    *Tables
	Model     *Model
	// On is set for a feed.
	On []app.Trigger
	// Window is how long a call with an identity is remembered.
	Window time.Duration

	limits  *app.Limits
	payload *rule
}

func (e *Endpoint) String() string {
	if e.Aggregate == nil {
		return e.Name
	}
	return e.Aggregate.Name + "/" + e.Name
}

// Accept checks a payload against the endpoint's schema, and returns it as the
// handler is to get it. An empty payload is {}.
func (e *Endpoint) Accept(payload []byte) ([]byte, error) {
	if len(payload) > e.limits.BodyBytes {
		return nil, app.Errorf(app.TooLarge, "the payload has %d bytes; the limit is %d", len(payload), e.limits.BodyBytes)
	}
	if payload = bytes.Trim(payload, " \t\r\n"); len(payload) == 0 {
		payload = []byte("{}")
	}
	return payload, checkPayload(e.payload, payload, e.limits.JSONDepth)
}

// Validate runs the handler's own checks on an accepted payload, for a request
// that will not be decided right away.
func (e *Endpoint) Validate(target app.Target, payload []byte) error {
	request := &app.Request{Kind: app.Check, Target: target, Payload: payload}
	_, err := e.Module.Invoke(context.Background(), e.limits.CommandTime, request, nil)
	if err != nil {
		return Verdict(err)
	}
	return nil
}

// Decide runs a command's handler.
func (e *Endpoint) Decide(request *app.Request) (*app.Response, error) {
	request.Kind = app.Decide
	response, err := e.Module.Invoke(context.Background(), e.limits.CommandTime, request, nil)
	if err != nil {
		return nil, Verdict(err)
	}
	if response.Missed && request.Kept.Slot != 0 {
		return response, nil
	}
	kept := request.MayKeep && response.Kept.Slot != 0
	if response.Missed || len(response.Facts) > 0 && len(response.State) == 0 && !kept {
		return nil, app.Errorf(app.HandlerFailed, "the handler gave no state")
	}
	if err := e.Aggregate.checkFacts(response.Facts); err != nil {
		return nil, err
	}
	if len(response.Facts) > 0 {
		if err := CheckSize("state", response.State, e.limits.StateBytes); err != nil {
			return nil, err
		}
	}
	return response, e.CheckResult(response)
}

// CheckResult refuses a result that cannot go into a reply.
func (e *Endpoint) CheckResult(response *app.Response) error {
	if len(response.Result) == 0 {
		response.Result = []byte("null")
	}
	return CheckOutput("result", &response.Result, e.limits.StateBytes)
}

// Fold returns state after facts.
func (a *Aggregate) Fold(target app.Target, state []byte, facts []app.Fact) ([]byte, error) {
	request := &app.Request{Kind: app.Fold, Target: target, State: state, Facts: facts}
	response, err := a.Module.Invoke(context.Background(), a.limits.CommandTime, request, nil)
	if err != nil {
		return nil, Verdict(err)
	}
	return response.State, CheckSize("state", response.State, a.limits.StateBytes)
}

// Upcast gives an event the form that its aggregate now declares. A process's
// events, and those of an aggregate that is gone, stay as they are.
func (c *Catalog) Upcast(tenant string, event *app.Event) error {
	a := c.aggregates[event.Aggregate]
	if a == nil || a.events[event.Type] == nil || a.events[event.Type].SchemaVersion == event.SchemaVersion {
		return nil
	}
	request := &app.Request{Kind: app.Upcast, Target: app.Target{Tenant: tenant, Aggregate: a.Name}, Facts: []app.Fact{event.Fact}}
	response, err := a.Module.Invoke(context.Background(), a.limits.CommandTime, request, nil)
	if err != nil {
		return Verdict(err)
	}
	if len(response.Facts) != 1 || response.Facts[0].Type != event.Type {
		return app.Errorf(app.HandlerFailed, "the upcast of %s gave another event", event.Type)
	}
	if err := a.checkFacts(response.Facts); err != nil {
		return err
	}
	event.Fact = response.Facts[0]
	return nil
}

func (a *Aggregate) checkFacts(facts []app.Fact) error {
	total := 0
	for i := range facts {
		fact := &facts[i]
		declared := a.events[fact.Type]
		if declared == nil || declared.SchemaVersion != fact.SchemaVersion {
			return app.Errorf(app.HandlerFailed, "the handler emitted %.63q, which %s does not declare", fact.Type, a.Name)
		}
		fact.Type = declared.Name // which keeps no response alive
		if err := CheckOutput("event", &fact.Payload, a.limits.BodyBytes); err != nil {
			return err
		}
		if total += FactBytes(fact); total > a.limits.StateBytes {
			return app.Errorf(app.TooLarge, "the command's events are past the limit of %d bytes", a.limits.StateBytes)
		}
	}
	return nil
}
