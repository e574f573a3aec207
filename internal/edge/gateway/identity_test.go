package gateway_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/edge/gateway"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

// identityProvider is a world that trusts one key, whose id can change. While that is nil, the provider is down.
type identityProvider struct {
	*World
	private ed25519.PrivateKey
	keyID   atomic.Pointer[string]
}

func newIdentityProvider(t *testing.T, keyID *string, hashTenants bool) *identityProvider {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	p := &identityProvider{World: NewWith(t, fixture.Module), private: private}
	p.keyID.Store(keyID)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if id := p.keyID.Load(); id == nil {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, *id, base64.RawURLEncoding.EncodeToString(public))
		}
	}))
	t.Cleanup(keys.Close)
	p.API.Identity = gateway.Identity{JWKS: keys.URL, Issuer: "https://id.example", Audience: "shop", HashTenants: hashTenants}
	p.Restart()
	return p
}

// try runs a command in tenant, with a new token that has claim for its tenant.
func (p *identityProvider) try(keyID, claim, tenant string) Response {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": "https://id.example", "aud": "shop", "sub": rand.Text(), "tenant": claim, "exp": rig.Epoch.Unix() + 60,
	})
	token.Header["kid"] = keyID
	signed, err := token.SignedString(p.private)
	require.NoError(p.TB, err)
	return p.In(tenant).HTTP("POST", "aggregates/cell/a/public_whoami", "", "Authorization", "Bearer "+signed)
}

func TestATokenThatCannotBeCheckedNowIsNotCalledBad(t *testing.T) {
	p := newIdentityProvider(t, nil, false)
	down := p.try("one", "acme", "acme")
	require.Equal(t, "503 1", fmt.Sprint(down.Status, " ", down.Header.Get("Retry-After")))
	require.Equal(t, 401, p.HTTP("GET", "socket", "", "Authorization", "Bearer nonsense").Status, "what no key could make good")
	p.keyID.Store(new("one"))
	require.Equal(t, 200, p.try("one", "acme", "acme").Status, "once the provider is back")
	p.keyID.Store(nil)
	require.Equal(t, []int{503, 200}, []int{p.try("two", "acme", "acme").Status, p.try("one", "acme", "acme").Status}, "a new key and a known one")

	p = newIdentityProvider(t, new("one"), false)
	require.Equal(t, 401, p.try("two", "acme", "acme").Status, "a key that the provider does not have")
	p.keyID.Store(new("two"))
	require.Equal(t, 200, p.try("two", "acme", "acme").Status, "once it has")
}

func TestAClaimThatIsNoTenantNameIsExplainedOrHashed(t *testing.T) {
	const claim = "org_9ybsU1dN"
	plain := newIdentityProvider(t, new("k"), false)
	for tenant, status := range map[string]int{"org_9ybsu1dn": 403, claim: 400} {
		refusal := plain.try("k", claim, tenant)
		require.Equal(t, status, refusal.Status)
		require.Regexp(t, claim+".* is not a valid tenant name.*hash_tenants", refusal.Body)
	}

	hashing, hash := newIdentityProvider(t, new("k"), true), sha256.Sum256([]byte(claim))
	tenant := fmt.Sprintf("%x", hash[:16])
	require.Equal(t, 200, hashing.try("k", claim, tenant).Status)
	require.Contains(t, hashing.try("k", claim, "acme").Body, "stands for the tenant "+tenant)
	for _, other := range []string{"org_9ybsu1dn", tenant, "*", ""} {
		require.Equal(t, 403, hashing.try("k", other, tenant).Status, "the claim %q", other)
	}
}
