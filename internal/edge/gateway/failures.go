package gateway

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/actord/actord/app"
)

const (
	// An address's failures are logged so often, and all addresses' in at most logLines a second.
	logPause = 10 * time.Second
	logLines = 10
	// trackedAdmins bounds the addresses that are remembered to have had the admin token.
	trackedAdmins = 1024
)

// failures limits and logs the bad tokens and signatures of each address.
//
// One address can be a proxy for everybody, so an address that is past its limit
// is not shut out. It only stops learning whether a guess is right.
type failures struct {
	perSecond int
	log       *slog.Logger
	logRate   *rate.Limiter
	byAddress *lru.Cache[rateKey, *offender]
	admins    *lru.Cache[rateKey, struct{}]
	// suspects is held while a webhook from an address past its limit is checked.
	suspects sync.Mutex
}

type offender struct {
	allowance *rate.Limiter
	logging   rate.Sometimes
	unlogged  atomic.Int64
}

func newFailures(perSecond int, log *slog.Logger) *failures {
	f := &failures{perSecond: perSecond, log: log, logRate: rate.NewLimiter(logLines, logLines)}
	f.byAddress, _ = lru.New[rateKey, *offender](trackedRates)
	f.admins, _ = lru.New[rateKey, struct{}](trackedAdmins)
	return f
}

// count notes a failure, and returns what the caller is to be told.
func (f *failures) count(r *request, failure error) error {
	if r.forwarded() {
		return failure
	}
	o := obtain(f.byAddress, r.network(), func() *offender {
		return &offender{allowance: newBucket(f.perSecond), logging: rate.Sometimes{Interval: logPause}}
	})
	o.unlogged.Add(1)
	o.logging.Do(func() {
		if f.logRate.Allow() {
			f.log.Warn("requests were refused for a bad token or signature",
				"address", r.address(), "count", o.unlogged.Swap(0), "route", r.Pattern, "hook", r.hookName(), "error", failure)
		}
	})
	if f.perSecond > 0 && !o.allowance.Allow() {
		return f.refusal()
	}
	return failure
}

func (f *failures) refusal() error {
	return app.Errorf(app.RateLimited, "the address is past its limit of %d bad tokens or signatures a second", f.perSecond)
}

func (f *failures) exceeded(r *request) bool {
	o, ok := f.byAddress.Get(r.network())
	return ok && f.perSecond > 0 && o.allowance.Tokens() < 1
}

// admitAdmin answers an admin token that could be guessed as it would a wrong
// one, if the address is past its limit and has not had that token before.
func (f *failures) admitAdmin(r *request, token string) error {
	if !app.Guessable(token) || r.forwarded() || f.admins.Contains(r.network()) {
		return nil
	}
	if f.exceeded(r) {
		return f.refusal()
	}
	f.admins.Add(r.network(), struct{}{})
	return nil
}
