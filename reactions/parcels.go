package reactions

import (
	"cmp"
	"context"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Parcel is calls on their way to one tenant: commands, or one operation, one
// command to schedule, or the note of an import with one call for its outcome.
type Parcel struct {
	Tenant string
	From   shard.Origin
	shard.Sequence
	// Era is the one in which the work began that the calls belong to. If it is 0, that work begins with the delivery.
	Era int64
	// NewToken says that the client's token is from after any delete of the tenant, so that it retries nothing from before.
	NewToken bool
	Timer    *app.Timer
	Import   *shard.Import
	Errand
	// Catalog is the one that the calls were resolved in.
	Catalog *catalog.Catalog
}

// Errand is what an operation gets besides its call, and what it tells its caller.
type Errand struct {
	Reach Reach
	// Identity is kept through redelivery. If it is zero, the call's Once gives it or it is made up.
	Identity store.ID
	// Began is when the first delivery of the identity ran, or of the one that it derives from.
	Began int64
	// Unkeyed means that only the cluster repeats it, so that no call of it may apply twice.
	Unkeyed bool
	// CallWrote says that one of its own calls may have changed something.
	CallWrote bool
}

// Router takes a parcel to the node that has its tenant, to be received there.
type Router interface {
	Route(ctx context.Context, parcel *Parcel)
}

// Deliver returns when each of the parcel's calls has its outcome.
func (e *Engine) Deliver(ctx context.Context, p *Parcel) {
	if p.Era = cmp.Or(p.Era, e.Shards.Eras.Current()); e.router == nil {
		e.Receive(ctx, p)
	} else {
		e.router.Route(ctx, p)
	}
}

// Receive is Deliver for a tenant of this node.
func (e *Engine) Receive(ctx context.Context, p *Parcel) {
	if p.From == shard.Writer && !p.NewToken {
		e.Shards.RefuseRetries(p.Tenant, p.Calls)
	}
	switch first := p.Calls[0]; {
	case e.refuseOutdated(p):
	case p.Import != nil:
		first.Err = e.Shards.NoteImport(p.Era, p.Tenant, *p.Import)
	case first.Err != nil || p.Timer == nil && !first.Target.IsOperation():
		e.Shards.Execute(p.Era, p.Tenant, p.From, p.Sequence)
	case p.Timer != nil:
		e.setTimer(p.Era, first, *p.Timer)
	default:
		op := &operation{Call: first, catalog: p.Catalog, Errand: p.Errand, era: p.Era, creates: p.From == shard.Writer}
		if first.Once != nil {
			op.Identity = first.Once.ID
		}
		if op.forClient = p.From != shard.Engine; op.forClient {
			e.operateForClient(op)
		} else {
			e.operate(ctx, op)
		}
		p.CallWrote = p.CallWrote || op.CallWrote
	}
}
