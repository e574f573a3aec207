package node

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

var hashes = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

var errBadSignature = app.Errorf(app.Unauthorized, "the webhook's signature is missing or wrong")

// reception is the app.Host of one delivery to a webhook.
type reception struct {
	secret   []byte
	verified bool
	effect   *app.Effect
}

func (r *reception) Do(effect *app.Effect) (*app.Answer, error) {
	switch signature := effect.Signature; {
	case effect.Kind == app.Verify && signature != nil && hashes[signature.Hash] != nil:
		mac := hmac.New(hashes[signature.Hash], r.secret)
		mac.Write(signature.Signed)
		if !hmac.Equal(mac.Sum(nil), signature.MAC) {
			return nil, errBadSignature
		}
		r.verified = true
	case effect.Kind == app.Deliver && r.effect == nil:
		r.effect = effect
	default:
		return nil, app.Errorf(app.HandlerFailed, "a webhook can only verify an HMAC and name one target")
	}
	return &app.Answer{}, nil
}

// ReceiveHook runs a webhook, and then what that names. The call is nil if it names nothing.
func (n *Node) ReceiveHook(name string, headers []app.Header, body []byte, trace string) (*shard.Call, error) {
	deployed := n.Catalog()
	hook, r := deployed.Hook(name), &reception{secret: n.Config.Hooks[name]}
	if hook == nil {
		return nil, app.Errorf(app.NotFound, "no webhook %.80q", name)
	}
	if len(r.secret) == 0 {
		n.Config.Log.Error("a webhook has no secret; start the server with --hook NAME=VARIABLE", "hook", name)
		return nil, app.Errorf(app.Unavailable, "the webhook has no secret yet")
	}
	request := &app.Request{Kind: app.Receive, Target: app.Target{Name: name}, Time: n.Config.Clock.Now(), Payload: body, Headers: headers}
	_, err := hook.Module.Invoke(context.Background(), deployed.Limits.CommandTime, request, r)
	switch {
	case app.CodeOf(err).Environmental():
		return nil, err
	case !r.verified:
		if err == nil {
			n.Config.Log.Error("a webhook's handler returned without a verified signature", "hook", name)
		}
		return nil, errBadSignature
	case err != nil:
		return nil, catalog.Report(n.Config.Log, "", name, err)
	case r.effect == nil:
		return nil, nil
	}
	cause := app.Cause{Caller: app.Caller{Role: app.Internal, Subject: name}, Trace: trace}
	call := keyed(shard.Resolve(deployed, r.effect.Message, catalog.ForHandlers), cause, &r.effect.Key)
	if call.Err = cmp.Or(app.CheckTenant(call.Target.Tenant), call.Err); call.Err == nil {
		n.Deliver(context.Background(), &reactions.Parcel{
			Tenant: call.Target.Tenant, From: shard.Reader, Calls: []*shard.Call{call}, Catalog: deployed,
		})
	}
	return call, nil
}
