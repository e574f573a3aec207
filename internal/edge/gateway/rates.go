package gateway

import (
	"context"
	"net/netip"
	"strings"

	"golang.org/x/time/rate"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/actord/actord/app"
)

// Rates bounds the requests per second that a node takes. Twice as many may come at once. Zero is no limit.
type Rates struct {
	// User and Backend are for each subject in each tenant, and Public for each address.
	User, Public, Backend int
	// Tenant is for all of a tenant's users together, and again for all without a token.
	Tenant int
	// Failures is for the bad tokens and webhook signatures of each address.
	Failures int
}

// DefaultRates limits end users and failures only.
func DefaultRates() Rates { return Rates{User: 50, Public: 20, Tenant: 5000, Failures: 10} }

// trackedRates bounds the memory of the limiter. It forgets those that were quiet longest.
const trackedRates = 1 << 17

type rateKey struct {
	tenant  string
	role    app.Role
	subject string
}

type limiter struct {
	Rates
	buckets *lru.Cache[rateKey, *rate.Limiter]
}

func newLimiter(rates Rates) *limiter {
	buckets, _ := lru.New[rateKey, *rate.Limiter](trackedRates)
	return &limiter{rates, buckets}
}

// client is who a request counts against.
func (r *request) client() rateKey {
	if r.who != anonymous {
		return rateKey{r.tenant, r.who.caller.Role, r.who.caller.Subject}
	}
	return r.network()
}

// network is who a request counts against without a token.
func (r *request) network() rateKey {
	address := r.address()
	if address.Is6() {
		// One subscriber has a whole network.
		address = netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return rateKey{role: app.Public, subject: address.String()}
}

func (l *limiter) take(r *request) error {
	var each, all int
	switch r.who.caller.Role {
	case app.User:
		each, all = l.User, l.Tenant
	case app.Public:
		each, all = l.Public, l.Tenant
	case app.Backend:
		each = l.Backend
	default:
	}
	if each > 0 && !l.bucket(r.client(), each).Allow() {
		return app.Errorf(app.RateLimited, "the caller is past its limit of %d requests a second", each)
	}
	if all > 0 && !l.bucket(rateKey{tenant: r.tenant, role: r.who.caller.Role}, all).Allow() {
		return app.Errorf(app.RateLimited, "the tenant is past its limit of %d requests a second", all)
	}
	return nil
}

// pace is take for a backend that would rather wait than be refused.
func (l *limiter) pace(ctx context.Context, r *request) error {
	if r.who.caller.Role != app.Backend || l.Backend == 0 {
		return nil
	}
	return l.bucket(r.client(), l.Backend).Wait(ctx)
}

func (l *limiter) bucket(key rateKey, perSecond int) *rate.Limiter {
	return obtain(l.buckets, key, func() *rate.Limiter { return newBucket(perSecond) })
}

func newBucket(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), 2*perSecond)
}

// obtain returns the cache's value for key, which create makes if there is none.
func obtain[V any](cache *lru.Cache[rateKey, V], key rateKey, create func() V) V {
	value, ok := cache.Get(key)
	if !ok {
		key.tenant, value = strings.Clone(key.tenant), create()
		if earlier, raced, _ := cache.PeekOrAdd(key, value); raced {
			value = earlier
		}
	}
	return value
}
