package cluster

import (
	"context"
	"net/http"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// linkGrace is how long a request waits for the connection to NATS to come back.
const linkGrace = time.Second

// router takes requests to the nodes that own their tenants. It implements reactions.Router.
type router struct {
	*peers
	app  *sharedApp
	node *node.Node
}

// AtOwner calls try with the way to a tenant's owner, which is nil for this
// node. It does so again for as long as try fails with the code Moved.
func (r *router) AtOwner(ctx context.Context, tenant string, try func(owner http.RoundTripper) error) error {
	for began, wait := time.Now(), time.Millisecond; ; wait = min(2*wait, retryPause/4) {
		err := r.Ready()
		if owner := r.view.Load().owner(tenant); err == nil {
			if err = shard.ErrMoved; owner.ID == r.id {
				err = try(nil)
			} else if owner.ID != "" {
				err = try(r.tunnels.to(owner.ID))
			}
			if app.CodeOf(err) != app.Moved {
				return err
			}
		}
		if waited := time.Since(began); waited > patience || waited > linkGrace && !r.nc.IsConnected() || !pause(ctx, wait) {
			return app.Errorf(app.Unavailable, "%v", err)
		}
	}
}

// Hold is the node's Hold on all nodes.
func (r *router) Hold(ctx context.Context, request reactions.HoldRequest) error {
	if err := r.node.Engine.Hold(request); err != nil {
		return err
	}
	_, err := askAll[none](ctx, r.peers, holdPath, request)
	if err != nil && app.CodeOf(err) != app.Conflict {
		return app.Errorf(app.Unavailable, "not every node answers")
	}
	return err
}
