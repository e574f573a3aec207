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

// shipment is a reactions.Parcel between nodes.
type shipment struct {
	Tenant        string
	Revision, Era int64
	NewToken      bool
	From          shard.Origin
	StopsAt       shard.Stop
	Bookmark      string
	MaxReplyBytes int
	Timer         *app.Timer
	Import        *shard.Import
	Errand        reactions.Errand
	Calls         []shippedCall
	// Fingerprints holds those of the calls, if there is a Bookmark.
	Fingerprints [][8]byte `cbor:",omitempty"`
}

type shippedCall struct {
	_        struct{} `cbor:",toarray"`
	Target   app.Target
	Payload  []byte
	Cause    app.Cause
	Once     *shard.Once
	Expected *shard.Expectation
	Line     int64
	Failure  *app.Error
}

type receipt struct {
	Outcomes  []shippedOutcome
	CallWrote bool
}

type shippedOutcome struct {
	_                          struct{} `cbor:",toarray"`
	Failure                    *app.Error
	Reply                      []byte
	Wrote, Replayed, Postponed bool
}

// Route implements reactions.Router. Calls whose tenant moves under them are
// sent again, which is safe for those that have an identity. So a client's call
// without one gets one here.
func (r *router) Route(ctx context.Context, whole *reactions.Parcel) {
	given := make([]error, len(whole.Calls))
	for i, call := range whole.Calls {
		if given[i] = call.Err; call.Once == nil && call.Err == nil && whole.From != shard.Engine && whole.Bookmark == "" {
			call.Once = &shard.Once{Window: app.MinOnceWindow}
			_, _ = rand.Read(call.Once.ID[:])
			call.Once.Digest, whole.Unkeyed = shard.Digest(call.Payload), true
			defer func() { call.Once, call.Replayed = nil, false }()
		}
	}
	rest := *whole
	err := r.AtOwner(ctx, whole.Tenant, func(owner http.RoundTripper) (err error) {
		for i, call := range rest.Calls {
			call.Outcome = shard.Outcome{Err: given[i]}
		}
		if owner == nil {
			r.node.Receive(ctx, &rest)
		} else if err = r.ship(ctx, owner, &rest); err != nil && !errors.Is(err, errUnanswered) {
			return err // it did not begin
		}
		if err == nil {
			i := slices.IndexFunc(rest.Calls, func(call *shard.Call) bool { return app.CodeOf(call.Err) == app.Moved })
			if i < 0 {
				return nil
			}
			err, rest.Calls, given = rest.Calls[i].Err, rest.Calls[i:], given[i:]
		}
		if rest.From == shard.Engine && rest.Calls[0].Once == nil {
			return app.Errorf(app.Unavailable, "%v", err)
		}
		return err
	})
	if whole.CallWrote = rest.CallWrote; err != nil {
		for _, call := range rest.Calls {
			call.Outcome = shard.Outcome{Err: err}
		}
	}
}

func (r *router) ship(ctx context.Context, owner http.RoundTripper, p *reactions.Parcel) error {
	out := shipment{p.Tenant, p.Catalog.Revision, p.Era, p.NewToken, p.From, p.StopsAt, p.Bookmark, p.MaxReplyBytes, p.Timer, p.Import, p.Errand, nil, nil}
	for _, call := range p.Calls {
		out.Calls = append(out.Calls, shippedCall{
			Target: call.Target, Payload: call.Payload, Cause: call.Cause, Once: call.Once, Expected: call.Expected, Line: call.Line, Failure: portable(call.Err),
		})
		if p.Bookmark != "" {
			out.Fingerprints = append(out.Fingerprints, call.Fingerprint)
		}
	}
	in, err := ask[receipt](ctx, owner, parcelPath, &out)
	if err != nil || len(in.Outcomes) != len(p.Calls) {
		return cmp.Or(err, error(errUnanswered))
	}
	for i, o := range in.Outcomes {
		p.Calls[i].Outcome = shard.Outcome{Err: restored(o.Failure), Reply: o.Reply, Wrote: o.Wrote, Replayed: o.Replayed, Postponed: o.Postponed}
	}
	p.CallWrote = in.CallWrote
	return nil
}

func (r *router) receive(ctx context.Context, in shipment) (out receipt, err error) {
	if !r.Owns(in.Tenant) || len(in.Calls) == 0 {
		return out, shard.ErrMoved
	}
	// Older code here would refuse a command that the sender knows, and a refusal is final.
	if err := r.app.awaitRevision(ctx, in.Revision); err != nil {
		return out, err
	}
	p := &reactions.Parcel{
		Tenant: in.Tenant, Era: in.Era, NewToken: in.NewToken, From: in.From, StopsAt: in.StopsAt, Bookmark: in.Bookmark, MaxReplyBytes: in.MaxReplyBytes,
		Timer: in.Timer, Import: in.Import, Errand: in.Errand, Catalog: r.node.Catalog(),
	}
	for i, each := range in.Calls {
		call := &shard.Call{Target: each.Target, Err: restored(each.Failure)}
		if call.Err == nil && in.Import == nil {
			// The sender has checked who may make it.
			call = shard.Resolve(p.Catalog, app.Message{Target: each.Target, Payload: each.Payload}, catalog.ForHandlers)
		}
		call.Cause, call.Once, call.Expected, call.Line = each.Cause, each.Once, each.Expected, each.Line
		if i < len(in.Fingerprints) {
			call.Fingerprint = in.Fingerprints[i]
		}
		p.Calls = append(p.Calls, call)
	}
	r.node.Receive(ctx, p)
	for _, call := range p.Calls {
		out.Outcomes = append(out.Outcomes, shippedOutcome{
			Failure: portable(call.Err), Reply: call.Reply, Wrote: call.Wrote, Replayed: call.Replayed, Postponed: call.Postponed,
		})
	}
	out.CallWrote = p.CallWrote
	return out, nil
}
