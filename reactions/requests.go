package reactions

import (
	"cmp"
	"context"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Request is work for one tenant: a sequence of commands and transactions, one operation, one call
// to schedule, or the note of an import. Delivering it changes neither it nor its calls.
type Request struct {
	Tenant string
	From   shard.Origin
	shard.Sequence
	// Era is the one in which the work began that the calls belong to. If it is 0, that work begins with the delivery.
	Era int64
	// NewToken says that the client's token is from after any delete of the tenant, so that it retries nothing from before.
	NewToken bool
	// Timer, if set, schedules the one call instead of running it.
	Timer *app.Timer
	// Import, if set, is noted in the tenant. The one call is then empty, and only stands for the result.
	Import *shard.Import
	Invocation
	// Catalog is the one that the calls were resolved in.
	Catalog *catalog.Catalog
}

// Invocation is what an operation needs besides its call. Nodes exchange it under these field names.
type Invocation struct {
	Reach Reach
	// Identity stays the same when the operation is delivered again. If it is zero, the call's Once gives it or it is made up.
	Identity store.ID
	// Began is when the identity first ran, or the operation that called it.
	Began int64
	// Unkeyed says that the client gave no key and the cluster made one up, to repeat the request if a node dies.
	// The client expects no repeat, so none of the operation's calls may apply twice.
	Unkeyed bool
	// CallWrote says that a call of an earlier delivery may have changed something.
	CallWrote bool
}

// Router takes a request to the node that has its tenant, to be received there.
type Router interface {
	Route(ctx context.Context, request Request) []shard.Result
}

// MaxUnreadReplyBytes is the MaxReplyBytes for commands whose replies nobody reads, such as sends.
const MaxUnreadReplyBytes = 4 << 20

// Deliver runs a request on whichever node has its tenant. It returns a result for each
// call in order, but for those at the end that MaxReplyBytes kept from running.
func (e *Engine) Deliver(ctx context.Context, r Request) []shard.Result {
	if r.Era = cmp.Or(r.Era, e.Shards.Eras.Current()); e.router != nil {
		return e.router.Route(ctx, r)
	}
	return e.Receive(ctx, r)
}

// Receive is Deliver for a tenant of this node.
func (e *Engine) Receive(ctx context.Context, r Request) []shard.Result {
	if r.From == shard.Writer && !r.NewToken {
		r.Calls = e.Shards.RefuseRetries(r.Tenant, r.Calls)
	}
	first := r.Calls[0]
	if sender := first.Cause.Caller.Tenant; sender != "" {
		// The sender may have been restored or deleted while the request was on its way.
		if err := e.Shards.Eras.Check(sender, r.Era); err != nil {
			return r.Fail(app.Errorf(app.Conflict, "%v", err))
		}
	}
	switch {
	case r.Import != nil:
		return []shard.Result{{Err: e.Shards.NoteImport(r.Era, r.Tenant, *r.Import)}}
	case first.Refused != nil || r.Timer == nil && !first.Operates():
		if slices.ContainsFunc(r.Calls, func(call *shard.Call) bool { return call.Target.IsOperation() }) {
			r.Transactor = e.transactor(r.Reach, r.Catalog)
		}
		return e.Shards.Execute(r.Era, r.Tenant, r.From, r.Sequence)
	case r.Timer != nil:
		return []shard.Result{e.setTimer(r.Era, first, *r.Timer)}
	}
	op := &operation{Call: *first, catalog: r.Catalog, Invocation: r.Invocation, era: r.Era, creates: r.From == shard.Writer}
	if first.Once != nil {
		op.Identity = first.Once.ID
	}
	var result shard.Result
	if op.forClient = r.From != shard.Engine; op.forClient {
		result = e.operateForClient(op)
	} else {
		result = e.operate(ctx, op)
	}
	result.CallWrote = op.CallWrote
	return []shard.Result{result}
}
