package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// hookWindow is the least time for which a delivery's key is remembered.
// Providers retry for days, and let people send a delivery again for weeks.
const hookWindow = 30 * 24 * time.Hour

var errBadSignature = app.Errorf(app.Unauthorized, "the webhook's signature is missing or wrong")

// HookResult is what a webhook's handler made of a delivery.
type HookResult struct {
	// Request holds the one call that it named, and is nil if it named none.
	Request *reactions.Request
	// Response is nil unless the handler answers the provider itself.
	Response *HookResponse
}

// HookResponse is a handler's own answer to a provider.
type HookResponse struct {
	ContentType string
	Body        []byte
}

// responseTypes leaves out all that a browser would run, since the console shares the origin.
var responseTypes = []string{"text/plain", "application/json"}

// hookHost is the app.Host of one delivery to a webhook.
type hookHost struct {
	keys     hookKeys
	verified bool
	// refusal is why the last signature was not taken.
	refusal  error
	delivery *app.Effect
	response *HookResponse
}

func (h *hookHost) Do(effect *app.Effect) (*app.Answer, error) {
	switch http := effect.HTTP; {
	case effect.Kind == app.Verify && effect.Signature != nil:
		if h.refusal = h.keys.verify(effect.Signature); h.refusal != nil {
			return nil, h.refusal
		}
		h.verified = true
	case effect.Kind == app.Deliver && h.delivery == nil:
		h.delivery = effect
	case effect.Kind == app.Respond && http != nil && len(http.Headers) == 1 && slices.Contains(responseTypes, http.Headers[0].Value):
		h.response = &HookResponse{http.Headers[0].Value, http.Body}
	default:
		return nil, app.Errorf(app.HandlerFailed, "a webhook can only verify a signature, name one target, and respond with text or JSON")
	}
	return &app.Answer{}, nil
}

// onlyResponds reports whether the handler has answered a challenge that has no signature.
func (h *hookHost) onlyResponds() bool {
	return h.response != nil && h.delivery == nil && h.refusal == nil
}

// Webhooks verifies deliveries, and turns them into calls.
type Webhooks struct {
	config  *Config
	catalog func() *catalog.Catalog
}

// Receive runs a webhook's handler, which verifies the delivery and may name a call. The caller makes that call.
func (w *Webhooks) Receive(name string, headers []app.Header, body []byte, trace string) (HookResult, error) {
	deployed := w.catalog()
	hook := deployed.Hook(name)
	if hook == nil {
		return HookResult{}, app.Errorf(app.NotFound, "no webhook %.80q", name)
	}
	keys, err := parseHookKeys(w.config.Hooks[name])
	if err != nil {
		w.config.Log.Error("a webhook has no secret; start the server with --hook NAME=VARIABLE", "hook", name, "error", err)
		return HookResult{}, app.Errorf(app.Unavailable, "the webhook has no secret yet")
	}
	host := &hookHost{keys: keys}
	request := &app.Request{Kind: app.Receive, Target: app.Target{Name: name}, Time: w.config.Clock.Now(), Payload: body, Headers: headers}
	_, err = hook.Module.Invoke(context.Background(), deployed.Limits.CommandTime, request, host)
	switch {
	case app.CodeOf(err).Environmental():
		return HookResult{}, err
	case !host.verified && host.refusal != nil:
		return HookResult{}, app.Errorf(app.Unauthorized, "%v", host.refusal)
	case !host.verified && err != nil:
		return HookResult{}, errBadSignature
	case !host.verified && !host.onlyResponds():
		return HookResult{}, app.Errorf(app.Unauthorized, "the webhook's handler verified no signature")
	case err != nil:
		return HookResult{}, catalog.Report(w.config.Log, "", name, err)
	case host.delivery == nil:
		return HookResult{Response: host.response}, nil
	}
	cause := app.Cause{Caller: app.Caller{Role: app.Internal, Subject: name}, Trace: trace}
	call := keyed(shard.Resolve(deployed, host.delivery.Message, catalog.ForHandlers), cause, &host.delivery.Key)
	if call.Refused = cmp.Or(app.CheckTenant(call.Target.Tenant), call.Refused); call.Refused == nil {
		call.Once.Window = max(call.Once.Window, hookWindow)
	}
	return HookResult{&reactions.Request{Tenant: call.Target.Tenant, From: shard.Reader, Calls: []*shard.Call{call}, Catalog: deployed}, host.response}, nil
}
