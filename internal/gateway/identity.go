package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/actord/actord/app"
	"github.com/actord/actord/reactions"
)

// Identity describes a provider whose tokens count as users'.
type Identity struct {
	// JWKS is the URL of its public keys.
	JWKS             string
	Issuer, Audience string
	// TenantClaim holds a tenant, or a list of them. By default it is "tenant".
	TenantClaim string
}

// leeway allows for the provider's clock being ahead.
const leeway = 30 * time.Second

// A provider's keys are public, so no method with a shared secret is among these.
var providerMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

type provider struct {
	Identity
	keys keyfunc.Keyfunc
}

func newProvider(ctx context.Context, config Identity, log *slog.Logger) (*provider, error) {
	address, err := url.Parse(config.JWKS)
	switch {
	case config.JWKS == "" || config.Issuer == "" || config.Audience == "" || config.Issuer == issuer:
		return nil, errors.New("[identity] needs jwks, audience and an issuer other than actord")
	case err != nil || address.Scheme != "https" && (address.Scheme != "http" || !IsLoopback(address.Hostname())):
		return nil, errors.New("identity.jwks must be an https URL")
	}
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{config.JWKS}, keyfunc.Override{
		HTTPTimeout: 5 * time.Second, RefreshInterval: 10 * time.Minute,
		// A key that is not known may be a new one, but anybody can name such keys.
		RefreshUnknownKID: rate.NewLimiter(rate.Every(10*time.Second), 2), RateLimitWaitMax: 2 * time.Second,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				log.Warn("the identity provider's keys could not be fetched", "error", err)
			}
		},
	})
	config.TenantClaim = cmp.Or(config.TenantClaim, "tenant")
	return &provider{config, keys}, err
}

// providerClaims keeps all claims as they were written, for handlers.
type providerClaims struct {
	jwt.RegisteredClaims
	all []byte
}

func (c *providerClaims) UnmarshalJSON(text []byte) error {
	c.all = bytes.Clone(text)
	return json.Unmarshal(text, &c.RegisteredClaims)
}

func (p *provider) verify(token string, now func() time.Time) (*principal, error) {
	var c providerClaims
	_, err := jwt.ParseWithClaims(token, &c, p.keys.Keyfunc, jwt.WithValidMethods(providerMethods), jwt.WithIssuer(p.Issuer),
		jwt.WithAudience(p.Audience), jwt.WithExpirationRequired(), jwt.WithTimeFunc(now), jwt.WithLeeway(leeway))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired) || err == nil && !now().Before(c.ExpiresAt.Time):
		return nil, errExpired
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return nil, app.Errorf(app.Unauthorized, "%v", err)
	case err != nil:
		return nil, errForeign
	}
	var named map[string]jsontext.Value
	var tenants jwt.ClaimStrings
	if json.Unmarshal(c.all, &named) != nil || json.Unmarshal(named[p.TenantClaim], &tenants) != nil || app.CheckSubject(c.Subject) != nil {
		return nil, app.Errorf(app.Unauthorized, "the token needs a subject, and its tenants in the claim %q", p.TenantClaim)
	}
	// Users can often edit a claim's text, so none stands for all tenants.
	tenants = slices.DeleteFunc(tenants, func(name string) bool { return app.CheckTenant(name) != nil })
	return &principal{app.Caller{Role: app.User, Subject: c.Subject, Claims: string(c.all)}, reactions.Reach(tenants), c.ExpiresAt.UnixMicro()}, nil
}
