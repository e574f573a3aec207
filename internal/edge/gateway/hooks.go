package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// hookName is empty for a request to another route.
func (r *request) hookName() string {
	if !strings.HasSuffix(r.Pattern, hookPath) {
		return ""
	}
	return r.PathValue("name")
}

type hookOutcome struct {
	Applied   bool   `json:"applied"`
	Rejection string `json:"rejection,omitzero"`
}

func (g *Gateway) hook(r *request) error {
	if err := g.node.Restorer.Serving(); err != nil {
		return err
	}
	reception, err := g.receive(r)
	if err != nil {
		return err
	}
	var outcome hookOutcome
	if reception.Request != nil {
		outcome, err = g.applyHook(r, *reception.Request)
	}
	if err != nil || reception.Response == nil || outcome.Rejection != "" {
		return respond(r, outcome, err)
	}
	r.w.Header().Set("Content-Type", reception.Response.ContentType+"; charset=utf-8")
	r.w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = r.w.Write(reception.Response.Body)
	return nil
}

func (g *Gateway) receive(r *request) (node.HookResult, error) {
	body, err := g.readRawBody(r, g.node.Config.Limits.BodyBytes)
	if err != nil {
		return node.HookResult{}, err
	}
	var headers []app.Header
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			headers = append(headers, app.Header{Name: name, Value: value})
		}
	}
	headers = append(headers, app.Header{Name: app.MethodHeader, Value: r.Method}, app.Header{Name: app.QueryHeader, Value: r.URL.RawQuery})
	// Only the handler can tell a good signature, so an address with many bad ones gets little of its time.
	if g.failures.exceeded(r) {
		g.failures.suspects.Lock()
		defer g.failures.suspects.Unlock()
	}
	reception, err := g.node.Webhooks.Receive(r.hookName(), headers, body, r.trace)
	if app.CodeOf(err) == app.Unauthorized {
		err = g.failures.count(r, err)
	}
	return reception, anonymous.conceal(err)
}

func (g *Gateway) applyHook(r *request, request reactions.Request) (hookOutcome, error) {
	result := shard.Result{Err: request.Calls[0].Refused}
	if result.Err == nil {
		result = g.node.Engine.Deliver(context.Background(), request)[0]
	}
	switch code := app.CodeOf(result.Err); {
	case result.Err == nil:
		return hookOutcome{Applied: result.Wrote && !result.Replayed}, nil
	case code == app.Rejected:
		// A provider repeats what it gets no 2xx for, and a considered no would stay one.
		return hookOutcome{Rejection: app.AsError(result.Err, code).Rejection}, nil
	default:
		g.node.Config.Log.Warn("a webhook was not applied", "hook", r.hookName(), "tenant", request.Tenant, "error", result.Err)
		return hookOutcome{}, app.Errorf(cmp.Or(code, app.Unavailable), "%v", anonymous.conceal(result.Err))
	}
}
