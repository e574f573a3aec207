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
	*Conn
	// id is new each time that the node starts.
	id string
	// revision returns the revision of the app that this node runs.
	revision func() int64

	// ctx ends when the Cluster closes, which then waits for running.
	ctx     context.Context
	running sync.WaitGroup
}

// bucket is a key-value bucket. It is nil inside until the node joins, which is after the parts that use it were made.
type bucket struct{ jetstream.KeyValue }

// retry repeats a request for as long as an election in JetStream may take.
// It gives up sooner on an error with a code, or without a connection.
func (e *env) retry(what string, request func(context.Context) error) error {
	for began, wait := time.Now(), time.Millisecond/4; ; wait = min(2*wait, retryPause) {
		ctx, cancel := context.WithTimeout(e.ctx, requestTime)
		err := request(ctx)
		cancel()
		waited := time.Since(began)
		if err == nil || app.CodeOf(err) != "" || waited > electionTime || waited > reconnectTime && !e.nc.IsConnected() || !pause(e.ctx, wait) {
			return unavailable(what, err)
		}
	}
}
