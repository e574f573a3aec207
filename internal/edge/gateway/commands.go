package gateway

import (
	"cmp"
	"context"
	"net/http"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

func (g *Gateway) readCall(r *request, deployed *catalog.Catalog) (*shard.Call, error) {
	key, err := r.key()
	if err != nil {
		return nil, err
	}
	target := app.Target{Tenant: r.tenant, Aggregate: r.PathValue("type"), ID: r.PathValue("id"), Name: r.PathValue("name")}
	if r.who == anonymous {
		if _, err := deployed.Endpoint(target, r.who.may()); err != nil {
			return nil, r.who.lookedUp(err)
		}
	}
	payload, err := g.readBody(r, deployed.Limits.BodyBytes)
	if err != nil {
		return nil, err
	}
	call := node.ClientCall(deployed, app.Message{Target: target, Payload: payload}, r.cause(), key)
	if call.Refused != nil {
		return nil, call.Refused
	}
	call.Expected, err = r.expectedVersion()
	return call, err
}

// call runs or schedules a command, a transaction or an operation.
func (g *Gateway) call(r *request) error {
	p := r.parameters(timerParameters...)
	timer := p.timer(r.PathValue("type"), r.PathValue("id"))
	deployed := g.node.Catalog()
	call, err := g.readCall(r, deployed)
	switch {
	case err != nil || p.err != nil:
		return cmp.Or(err, p.err)
	case call.Expected != nil && call.Target.IsOperation():
		return app.Errorf(app.Invalid, "If-Match: an operation has no version")
	case timer == nil:
		return g.deliver(r, http.StatusOK, r.engineRequest(deployed, call))
	case r.who.caller.Untrusted():
		return errNeedsBackend
	case call.Operates():
		return app.Errorf(app.Invalid, "%s is an operation, and only a command or a transaction can be scheduled", call.Endpoint)
	case call.Expected != nil:
		return app.Errorf(app.Invalid, "If-Match: a scheduled command cannot expect a version")
	default:
		request := r.engineRequest(deployed, call)
		request.Timer = timer
		return g.deliver(r, http.StatusAccepted, request)
	}
}

func (r *request) engineRequest(deployed *catalog.Catalog, calls ...*shard.Call) reactions.Request {
	return reactions.Request{
		Tenant: r.tenant, From: r.who.origin(), Calls: calls, Era: r.era, NewToken: r.newToken, Reach: r.reach(), Catalog: deployed,
	}
}

func (g *Gateway) deliver(r *request, status int, request reactions.Request) error {
	result := g.node.Engine.Deliver(context.Background(), request)[0]
	if result.Err != nil {
		return r.who.conceal(result.Err)
	}
	if result.Replayed {
		r.w.Header().Set("Idempotent-Replayed", "true")
	}
	writeBody(r.w, status, result.Reply.JSON())
	return nil
}

func (r *request) cause() app.Cause {
	return app.Cause{Caller: r.who.caller, Trace: r.trace}
}
