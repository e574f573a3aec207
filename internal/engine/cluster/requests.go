package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// wireRequest is a reactions.Request between nodes. Those may run different
// releases, so the encoded names, and the order in arrays, must stay as they are.
type wireRequest struct {
	Tenant        string
	Revision, Era int64
	NewToken      bool
	From          shard.Origin
	StopsAt       shard.Stop
	Bookmark      string
	MaxReplyBytes int
	Timer         *app.Timer
	Import        *shard.Import
	Invocation    reactions.Invocation `cbor:"Errand"`
	Calls         []wireCall
	// Fingerprints holds those of the calls, if there is a Bookmark.
	Fingerprints [][8]byte `cbor:",omitempty"`
}

type wireCall struct {
	_        struct{} `cbor:",toarray"`
	Target   app.Target
	Payload  []byte
	Cause    app.Cause
	Once     *shard.Once
	Expected *shard.Expectation
	Line     int64
	Failure  *app.Error
}

type wireResponse struct {
	Results   []wireResult `cbor:"Outcomes"`
	CallWrote bool
}

type wireResult struct {
	_                       struct{} `cbor:",toarray"`
	Failure                 *app.Error
	Reply                   []byte
	Wrote, Replayed, NotRun bool
}

// Route implements reactions.Router. Calls whose tenant moves under them are
// sent again, which is safe for those that have an identity.
func (r *router) Route(ctx context.Context, given reactions.Request) (results []shard.Result) {
	whole := withIdentities(given)
	rest := whole
	err := r.AtOwner(ctx, rest.Tenant, func(owner http.RoundTripper) (err error) {
		var got []shard.Result
		if owner == nil {
			got = r.node.Engine.Receive(ctx, rest)
		} else if got, err = forward(ctx, owner, rest); err != nil && !errors.Is(err, errUnanswered) {
			return err // it did not begin
		}
		if err == nil {
			rest.CallWrote = rest.CallWrote || got[0].CallWrote
			moved := slices.IndexFunc(got, func(result shard.Result) bool { return app.CodeOf(result.Err) == app.Moved })
			if moved < 0 {
				results = append(results, got...)
				return nil
			}
			err, results, rest.Calls = got[moved].Err, append(results, got[:moved]...), rest.Calls[moved:]
		}
		if rest.From == shard.Engine && rest.Calls[0].Once == nil {
			return app.Errorf(app.Unavailable, "%v", err)
		}
		return err
	})
	if err != nil {
		results = append(results, rest.Fail(err)...)
	}
	for i := range results {
		// A client that gave no key has repeated nothing.
		results[i].Replayed = results[i].Replayed && whole.Calls[i] == given.Calls[i]
	}
	results[0].CallWrote = rest.CallWrote
	return results
}

// withIdentities returns a request in which a client's calls without a key have a random one.
func withIdentities(request reactions.Request) reactions.Request {
	if request.From == shard.Engine || request.Bookmark != "" {
		return request
	}
	request.Calls = slices.Clone(request.Calls)
	for i, call := range request.Calls {
		if call.Once == nil && call.Refused == nil {
			keyed := *call
			keyed.Once = &shard.Once{Window: app.MinOnceWindow, Digest: shard.Digest(call.Payload)}
			_, _ = rand.Read(keyed.Once.ID[:])
			request.Calls[i], request.Unkeyed = &keyed, true
		}
	}
	return request
}

func forward(ctx context.Context, owner http.RoundTripper, p reactions.Request) ([]shard.Result, error) {
	out := wireRequest{p.Tenant, p.Catalog.Revision, p.Era, p.NewToken, p.From, p.StopsAt, p.Bookmark, p.MaxReplyBytes, p.Timer, p.Import, p.Invocation, nil, nil}
	for _, call := range p.Calls {
		out.Calls = append(out.Calls, wireCall{
			Target: call.Target, Payload: call.Payload, Cause: call.Cause, Once: call.Once, Expected: call.Expected, Line: call.Line, Failure: toWire(call.Refused),
		})
		if p.Bookmark != "" {
			out.Fingerprints = append(out.Fingerprints, call.Fingerprint)
		}
	}
	in, err := callPeer[wireResponse](ctx, owner, requestPath, &out)
	if err != nil || len(in.Results) != len(p.Calls) || in.Results[0].NotRun {
		return nil, cmp.Or(err, error(errUnanswered))
	}
	results := make([]shard.Result, 0, len(in.Results))
	for _, each := range in.Results {
		if each.NotRun {
			break
		}
		results = append(results, shard.Result{
			Err: fromWire(each.Failure), Reply: shard.Reply{Encoded: each.Reply}, Wrote: each.Wrote, Replayed: each.Replayed, CallWrote: in.CallWrote,
		})
	}
	return results, nil
}

func (r *router) receive(ctx context.Context, in wireRequest) (out wireResponse, err error) {
	if !r.Owns(in.Tenant) || len(in.Calls) == 0 {
		return out, shard.ErrMoved
	}
	// Older code here would refuse a command that the sender knows, and a refusal is final.
	if err := r.app.awaitRevision(ctx, in.Revision); err != nil {
		return out, err
	}
	p := reactions.Request{
		Tenant: in.Tenant, Era: in.Era, NewToken: in.NewToken, From: in.From, StopsAt: in.StopsAt, Bookmark: in.Bookmark, MaxReplyBytes: in.MaxReplyBytes,
		Timer: in.Timer, Import: in.Import, Invocation: in.Invocation, Catalog: r.node.Catalog(),
	}
	for i, each := range in.Calls {
		call := &shard.Call{Target: each.Target, Refused: fromWire(each.Failure)}
		if call.Refused == nil && in.Import == nil {
			// The sender has checked who may make it.
			call = shard.Resolve(p.Catalog, app.Message{Target: each.Target, Payload: each.Payload}, catalog.ForHandlers)
		}
		call.Cause, call.Once, call.Expected, call.Line = each.Cause, each.Once, each.Expected, each.Line
		if i < len(in.Fingerprints) {
			call.Fingerprint = in.Fingerprints[i]
		}
		p.Calls = append(p.Calls, call)
	}
	results := r.node.Engine.Receive(ctx, p)
	out = wireResponse{slices.Repeat([]wireResult{{NotRun: true}}, len(p.Calls)), results[0].CallWrote}
	for i, each := range results {
		out.Results[i] = wireResult{Failure: toWire(each.Err), Reply: each.Reply.JSON(), Wrote: each.Wrote, Replayed: each.Replayed}
	}
	return out, nil
}
