package gateway

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/actord/actord/app"
)

const (
	keysFetchTime = 5 * time.Second
	keysLifetime  = 10 * time.Minute
	// keysFetchPause bounds the fetches for unknown keys, which anybody can name.
	keysFetchPause = 2 * time.Second
)

var errNoKeys = app.Errorf(app.Unavailable, "the identity provider's keys cannot be fetched now, so the token cannot be checked")

// providerKeys is a provider's public keys. The last that were fetched outlast an outage.
type providerKeys struct {
	ctx context.Context
	url string
	log *slog.Logger

	last     atomic.Pointer[keyfunc.Keyfunc]
	failing  atomic.Bool
	fetching singleflight.Group
	fetches  *rate.Limiter
}

// followKeys keeps the keys at url current until ctx ends.
func followKeys(ctx context.Context, url string, log *slog.Logger) *providerKeys {
	k := &providerKeys{ctx: ctx, url: url, log: log, fetches: rate.NewLimiter(rate.Every(keysFetchPause), 4)}
	go func() {
		for ticks := time.Tick(keysLifetime); ctx.Err() == nil; {
			k.refresh()
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	}()
	return k
}

// refresh shares a fetch that is under way.
func (k *providerKeys) refresh() {
	<-k.fetching.DoChan("", func() (any, error) {
		if !k.fetches.Allow() {
			return nil, nil
		}
		err := k.fetch()
		if k.failing.Store(err != nil); err != nil && k.ctx.Err() == nil {
			k.log.Warn("the identity provider's keys could not be fetched", "error", err)
		}
		return nil, nil
	})
}

func (k *providerKeys) fetch() error {
	storage, err := jwkset.NewStorageFromHTTP(k.url, jwkset.HTTPClientStorageOptions{Ctx: k.ctx, HTTPTimeout: keysFetchTime})
	if err != nil {
		return err
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: storage})
	if err == nil {
		k.last.Store(&keys)
	}
	return err
}

// find is a jwt.Keyfunc. A key that is not known may be a new one.
func (k *providerKeys) find(token *jwt.Token) (any, error) {
	if keys := k.last.Load(); keys != nil {
		if key, err := (*keys).Keyfunc(token); err == nil {
			return key, nil
		}
	}
	if k.refresh(); k.failing.Load() {
		return nil, errNoKeys
	}
	return (*k.last.Load()).Keyfunc(token)
}
