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

// reconnectTime is how long a request waits for the connection to NATS to come back.
const reconnectTime = time.Second

// router takes requests to the nodes that own their tenants. It implements reactions.Router.
type router struct {
	*peers
	app  *sharedApp
	node *node.Node
}

// AtOwner calls try with a transport to the tenant's owner, or with nil if that
// is this node. It does so again for as long as try fails with the code Moved.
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
		if waited := time.Since(began); waited > electionTime || waited > reconnectTime && !r.nc.IsConnected() || !pause(ctx, wait) {
			return app.Errorf(app.Unavailable, "%v", err)
		}
	}
}

// PauseForBackup applies a request to pause or resume work on every node.
func (r *router) PauseForBackup(ctx context.Context, request reactions.PauseRequest) error {
	if err := r.node.Engine.PauseForBackup(request); err != nil {
		return err
	}
	_, err := callPeers[none](ctx, r.peers, pausePath, request)
	if err != nil && app.CodeOf(err) != app.Conflict {
		return app.Errorf(app.Unavailable, "not every node answers")
	}
	return err
}
