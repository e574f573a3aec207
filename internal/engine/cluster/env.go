package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
)

// env is what all parts of a Cluster share: the connection, the identity of this process, and its lifetime.
type env struct {
	*Link
	// id is new each time that the node starts.
	id string
	// revision returns that of the app which the node runs.
	revision func() int64

	// ctx ends when the Cluster closes, which then waits for running.
	ctx     context.Context
	running sync.WaitGroup
}

// bucket is filled in when the node joins, after the parts that use it were made.
type bucket struct{ jetstream.KeyValue }

// insist repeats a request through an election, while the node has NATS.
func (e *env) insist(what string, request func(context.Context) error) error {
	for began, wait := time.Now(), time.Millisecond/4; ; wait = min(2*wait, retryPause) {
		ctx, cancel := context.WithTimeout(e.ctx, requestTime)
		err := request(ctx)
		cancel()
		waited := time.Since(began)
		if err == nil || app.CodeOf(err) != "" || waited > patience || waited > linkGrace && !e.nc.IsConnected() || !pause(e.ctx, wait) {
			return failed(what, err)
		}
	}
}
