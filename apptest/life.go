package apptest

import (
	"net/http"
	"sync/atomic"
)

// life tells whether the server counts as running. A crashed one must still be stopped to free
// its memory and files, and nothing that it does meanwhile may reach a client, a service or the log.
type life struct {
	// phase counts crashes and the starts after them, so it is odd in between.
	phase atomic.Int64
}

func (l *life) end()        { l.phase.Add(1) }
func (l *life) begin()      { l.phase.Add(1) }
func (l *life) alive() bool { return l.phase.Load()%2 == 0 }

// guard breaks the connection of each request that meets a crash.
func (l *life) guard(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		phase := l.phase.Load()
		if phase%2 == 0 {
			api.ServeHTTP(w, request)
		}
		if phase%2 != 0 || l.phase.Load() != phase {
			panic(http.ErrAbortHandler)
		}
	})
}
