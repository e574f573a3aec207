package gateway

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// principal is who a token stands for.
type principal struct {
	caller  app.Caller
	reach   reactions.Reach
	expires int64
	issued  issue
	// claimNote explains tenants that are not what a provider's claim says.
	claimNote string
}

var (
	administrator = &principal{caller: app.Caller{Role: app.Admin}, reach: reactions.Reach{reactions.EveryTenant}, expires: math.MaxInt64}
	anonymous     = &principal{caller: app.Caller{Role: app.Public}, expires: math.MaxInt64}

	errNoToken = app.Errorf(app.Unauthorized, "the request needs the header Authorization: Bearer TOKEN")
)

// tokenProtocol starts the WebSocket subprotocol that carries a token, since a browser can set no other header.
const tokenProtocol = "bearer."

func (r *request) token() string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && token != "" {
		return strings.TrimSpace(token)
	}
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if token, ok := strings.CutPrefix(strings.TrimSpace(protocol), tokenProtocol); ok {
			return token
		}
	}
	// Nor can it set one on an EventSource.
	if wantsEvents(r.Request) {
		return r.URL.Query().Get(tokenParameter)
	}
	return ""
}

func (g *Gateway) identify(r *request) (*principal, error) {
	who, err := anonymous, error(nil)
	token := r.token()
	if token != "" {
		who, err = g.tokens.verify(token)
	}
	// A client renews an expired token when it is told so, which a limit must not hide.
	bad := app.CodeOf(err) == app.Unauthorized && !errors.Is(err, errExpired)
	switch {
	case g.dev && (who == anonymous || bad):
		// A token that was left in the shell from another server must not get in the way.
		return administrator, nil
	case bad:
		return nil, g.failures.count(r, err)
	case who == administrator:
		return who, g.failures.admitAdmin(r, token)
	}
	return who, err
}

// admit finds out who is calling, and whether they may use a route.
func (g *Gateway) admit(r *request, needs access) error {
	if needs == anyone {
		return nil
	}
	who, err := g.identify(r)
	if err != nil {
		return err
	}
	if r.who = who; who == anonymous && (needs != declared || !g.node.Catalog().HasPublic) {
		return errNoToken
	}
	if r.tenant != "" {
		if err := app.CheckTenant(r.tenant); err != nil {
			return app.Errorf(app.Invalid, "%v%s", err, who.claimNote)
		}
	}
	switch {
	case needs == admin && who.caller.Role != app.Admin:
		return app.Errorf(app.Forbidden, "this needs the admin token")
	case needs == backend && who.caller.Untrusted():
		return errNeedsBackend
	case r.tenant != "" && who != anonymous && !who.reach.Includes(r.tenant):
		return app.Errorf(app.Forbidden, "the token does not name tenant %s%s", r.tenant, who.claimNote)
	}
	if r.tenant != "" {
		if err := r.enter(); err != nil {
			return err
		}
	}
	if r.forwarded() {
		return nil // the node that it came to has counted it
	}
	return g.limiter.take(r)
}

var errNeedsBackend = app.Errorf(app.Forbidden, "this needs a backend token")

// may says which handlers exist for the caller.
func (p *principal) may() catalog.Permission { return catalog.For(p.caller.Role) }

// lookedUp words the failure to find a handler. With a token it might have been found.
func (p *principal) lookedUp(err error) error {
	if p == anonymous && app.CodeOf(err) == app.NotFound {
		return errNoToken
	}
	return err
}

// origin keeps those without a token from creating tenants.
func (p *principal) origin() shard.Origin {
	if p == anonymous {
		return shard.Reader
	}
	return shard.Writer
}

// conceal keeps from end users what an error says of the app's insides. The log has it.
func (p *principal) conceal(err error) error {
	if err == nil || !p.caller.Untrusted() {
		return err
	}
	switch code := cmp.Or(app.CodeOf(err), app.Unavailable); code {
	case app.KeyReused:
		if p == anonymous {
			return app.Errorf(code, "%v", err) // without the first reply, which may be another caller's
		}
		return err
	case app.Rejected, app.Invalid, app.TooLarge, app.VersionMismatch, app.Unauthorized, app.RateLimited, app.Gone:
		return err
	case app.Unavailable, app.StorageFull, app.Moved:
		return app.Errorf(code, "the server cannot answer now, and the outcome is unknown; repeat the request with the same key")
	default:
		return app.Errorf(code, "the request failed: %s", strings.ReplaceAll(string(code), "_", " "))
	}
}
