package simulation

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// manner is how the provider treats the first visits for a request. Later ones succeed.
type manner string

const (
	prompt manner = "prompt"
	// slow gives others time to move the streams that the attempt has loaded.
	slow manner = "slow"
	// flaky fails the handler twice, and refusing fails it for good.
	flaky    manner = "flaky"
	refusing manner = "refusing"
	// stalling answers when the attempt's lease has lapsed and another has taken over.
	stalling manner = "stalling"
)

// provider is the outside service that scripts call, at /manner/mark.
type provider struct {
	// pass lets the node's time pass.
	pass  func(time.Duration)
	lease time.Duration

	mu sync.Mutex
	// keys holds the idempotency key of each visit, by mark.
	keys map[string][]string
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	how, mark, _ := strings.Cut(r.URL.Path[1:], "/")
	p.mu.Lock()
	p.keys[mark] = append(p.keys[mark], r.Header.Get("Idempotency-Key"))
	visit := len(p.keys[mark])
	p.mu.Unlock()
	switch how := manner(how); {
	case how == slow && visit <= 2:
		time.Sleep(3 * time.Millisecond)
	case how == flaky && visit <= 2:
		w.WriteHeader(http.StatusInternalServerError)
	case how == refusing && visit == 1:
		w.WriteHeader(http.StatusBadRequest)
	case how == stalling && visit == 1:
		p.stall(r.Context(), mark)
	}
}

func (p *provider) stall(ctx context.Context, mark string) {
	p.pass(p.lease)
	// A fault or a clock that was set back may keep the next attempt from coming.
	for range 20 {
		if time.Sleep(time.Millisecond); ctx.Err() != nil || len(p.visits(mark)) > 1 {
			return
		}
		p.pass(time.Second)
	}
}

func (p *provider) visits(mark string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.keys[mark])
}
