package gateway

import (
	"context"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
)

var errRevoked = app.Errorf(app.Unauthorized, "the admin token was replaced, which revokes all tokens minted before")

// adminKeys is an admin token for as long as it is valid.
type adminKeys struct {
	node.Admin
	valid  context.Context
	revoke context.CancelFunc
}

func newAdminKeys(admin node.Admin) *adminKeys {
	keys := &adminKeys{Admin: admin}
	keys.valid, keys.revoke = context.WithCancel(context.Background())
	return keys
}

// SetAdmin replaces the admin token, and ends the tokens, feeds and sockets from before.
func (g *Gateway) SetAdmin(admin node.Admin) { g.tokens.admin.Swap(newAdminKeys(admin)).revoke() }
