package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"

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
	// HashTenants names each tenant by a hash of the claim's value, which then need not be a valid name.
	HashTenants bool
}

// leeway allows for the provider's clock being ahead.
const leeway = 30 * time.Second

// A provider's keys are public, so no method with a shared secret is among these.
var providerMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

type provider struct {
	Identity
	keys *providerKeys
}

func newProvider(ctx context.Context, config Identity, log *slog.Logger) (*provider, error) {
	address, err := url.Parse(config.JWKS)
	switch {
	case config.JWKS == "" || config.Issuer == "" || config.Audience == "" || config.Issuer == issuer:
		return nil, errors.New("[identity] needs jwks, audience and an issuer other than actord")
	case err != nil || address.Scheme != "https" && (address.Scheme != "http" || !IsLoopback(address.Hostname())):
		return nil, errors.New("identity.jwks must be an https URL")
	}
	config.TenantClaim = cmp.Or(config.TenantClaim, "tenant")
	return &provider{config, followKeys(ctx, config.JWKS, log)}, nil
}

// key is a jwt.Keyfunc. Another issuer's token is refused also while the keys are out of reach.
func (p *provider) key(token *jwt.Token) (any, error) {
	if named, _ := token.Claims.GetIssuer(); named != p.Issuer {
		return nil, jwt.ErrTokenInvalidIssuer
	}
	return p.keys.find(token)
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
	_, err := jwt.ParseWithClaims(token, &c, p.key, jwt.WithValidMethods(providerMethods), jwt.WithIssuer(p.Issuer),
		jwt.WithAudience(p.Audience), jwt.WithExpirationRequired(), jwt.WithTimeFunc(now), jwt.WithLeeway(leeway))
	switch {
	case errors.Is(err, jwt.ErrTokenExpired) || err == nil && !now().Before(c.ExpiresAt.Time):
		return nil, errExpired
	case errors.Is(err, errNoKeys):
		return nil, errNoKeys
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return nil, app.Errorf(app.Unauthorized, "the token is not one of this server's, and its issuer is not the identity provider")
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
	who := &principal{caller: app.Caller{Role: app.User, Subject: c.Subject, Claims: string(c.all)}, expires: c.ExpiresAt.UnixMicro()}
	who.issued = issueOf(nil, c.IssuedAt)
	who.reach, who.claimNote = p.tenantsOf(tenants)
	return who, nil
}

// hashedTenantBytes of a SHA-256 keep any two claims apart.
const hashedTenantBytes = 16

// tenantsOf maps a claim's values to tenants, no two to the same. Lowering their
// case would, and users can often edit a claim's text, so none stands for all.
func (p *provider) tenantsOf(values []string) (tenants reactions.Reach, note string) {
	for _, value := range values {
		switch {
		case p.HashTenants && value != "":
			hash := sha256.Sum256([]byte(value))
			name := hex.EncodeToString(hash[:hashedTenantBytes])
			tenants = append(tenants, name)
			note = cmp.Or(note, fmt.Sprintf("; %.80q in the claim %q stands for the tenant %s", value, p.TenantClaim, name))
		case app.CheckTenant(value) == nil:
			tenants = append(tenants, value)
		default:
			note = fmt.Sprintf("; %.80q in the claim %q is not a valid tenant name, and counts only if the server has hash_tenants = true in [identity]",
				value, p.TenantClaim)
		}
	}
	return tenants, note
}
