package gateway

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	stdjson "encoding/json"
	"encoding/json/v2"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
)

const (
	issuer       = "actord"
	defaultTTL   = "24h"
	cachedTokens = 1 << 14
	// cacheTime bounds how long a token outlives the key that signed it.
	cacheTime     = 5 * time.Minute
	maxTokenBytes = 16 << 10
)

var (
	errExpired = app.Errorf(app.Unauthorized, "the token has expired")
	errForeign = app.Errorf(app.Unauthorized, "the token is not one of this server's")
)

type claims struct {
	jwt.RegisteredClaims
	Role       app.Role           `json:"role"`
	Tenants    []string           `json:"tenants"`
	Claims     stdjson.RawMessage `json:"claims,omitempty"`
	LastDelete *int64             `json:"last_delete,omitempty"`
}

// tokens mints and verifies. Tokens are compared by their hashes, so that the
// time a comparison takes says nothing about them.
type tokens struct {
	admin    atomic.Pointer[adminKeys]
	clock    clock.Clock
	verified *lru.Cache[[sha256.Size]byte, verdict]
	// provider may be nil.
	provider *provider
}

type verdict struct {
	who   *principal
	until int64
	// under is the admin token that was valid when it was checked.
	under *adminKeys
}

func newTokens(admin node.Admin, c clock.Clock) *tokens {
	verified, _ := lru.New[[sha256.Size]byte, verdict](cachedTokens)
	t := &tokens{clock: c, verified: verified}
	t.admin.Store(newAdminKeys(admin))
	return t
}

func (t *tokens) now() time.Time { return time.UnixMicro(t.clock.Now()) }

func (t *tokens) verify(token string) (*principal, error) {
	admin := t.admin.Load()
	hash := admin.KeyOf(token)
	if bytes.Equal(hash[:], admin.Key) {
		return administrator, nil
	}
	if known, ok := t.verified.Get(hash); ok && known.under == admin && t.clock.Now() < known.until {
		return known.who, nil
	}
	if len(token) > maxTokenBytes {
		return nil, app.Errorf(app.Unauthorized, "the token is past the limit of %d bytes", maxTokenBytes)
	}
	who, err := t.verifyMinted(token)
	if errors.Is(err, errForeign) && t.provider != nil {
		who, err = t.provider.verify(token, t.now)
	}
	if err == nil {
		t.verified.Add(hash, verdict{who, min(who.expires, t.clock.Now()+cacheTime.Microseconds()), admin})
	}
	return who, err
}

func (t *tokens) verifyMinted(token string) (*principal, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return t.admin.Load().Key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithIssuer(issuer),
		jwt.WithExpirationRequired(), jwt.WithTimeFunc(t.now), jwt.WithStrictDecoding())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, errExpired
	case err != nil || c.Role != app.Backend && c.Role != app.User:
		return nil, errForeign
	}
	return &principal{
		caller: app.Caller{Role: c.Role, Subject: c.Subject, Claims: string(c.Claims)}, reach: c.Tenants,
		expires: c.ExpiresAt.UnixMicro(), issued: issueOf(c.LastDelete, c.IssuedAt),
	}, nil
}

func (t *tokens) mint(request client.TokenRequest, lastDelete int64) (client.Token, error) {
	if err := app.CheckSubject(request.Subject); err != nil {
		return client.Token{}, err
	}
	for _, tenant := range request.Tenants {
		if err := app.CheckTenant(tenant); err != nil && tenant != reactions.EveryTenant {
			return client.Token{}, err
		}
	}
	role := cmp.Or(request.Role, app.Backend)
	ttl, err := time.ParseDuration(cmp.Or(request.TTL, defaultTTL))
	switch {
	case len(request.Tenants) == 0:
		return client.Token{}, app.Errorf(app.Invalid, `tenants: name at least one, or "*" for all`)
	case role != app.Backend && role != app.User:
		return client.Token{}, app.Errorf(app.Invalid, "role: %.40q cannot be minted; use backend or user", role)
	case role == app.User && slices.Contains(request.Tenants, reactions.EveryTenant):
		return client.Token{}, app.Errorf(app.Invalid, `tenants: a user's token must name them, since with "*" it could create any`)
	case len(request.Claims) > 0 && (request.Claims[0] != '{' || len(request.Claims) > maxTokenBytes/4):
		return client.Token{}, app.Errorf(app.Invalid, "claims: must be a JSON object of at most %d bytes", maxTokenBytes/4)
	case err != nil || ttl < time.Second:
		return client.Token{}, app.Errorf(app.Invalid, `ttl: %.40q is not a duration of at least "1s", such as "720h" (hours are the largest unit)`, request.TTL)
	}
	now := t.now()
	c := claims{Role: role, Tenants: request.Tenants, Claims: request.Claims, LastDelete: &lastDelete,
		Issuer: issuer, Subject: request.Subject, IssuedAt: jwt.NewNumericDate(now),
		// A token counts in whole seconds. Rounding up gives it all its time.
		ExpiresAt: jwt.NewNumericDate(now.Add(ttl).Add(time.Second - 1))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(t.admin.Load().Key)
	return client.Token{Token: token, Expires: c.ExpiresAt.UTC()}, err
}

func (g *Gateway) mint(r *request) error {
	body, err := g.readBody(r, g.node.Config.Limits.BodyBytes)
	if err != nil {
		return err
	}
	var asked client.TokenRequest
	if err := json.Unmarshal(body, &asked, json.RejectUnknownMembers(true)); err != nil {
		return catalog.Misshapen(err)
	}
	token, err := g.tokens.mint(asked, g.node.Shards.Eras.LastDelete())
	r.w.Header().Set("Cache-Control", "no-store")
	return respond(r, token, err)
}
