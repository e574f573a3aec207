package shard

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
)

// Any is an expected version that asks only that the stream has events, or an expected era that asks nothing.
const Any = -1

// Expectation is where a client has seen a stream.
type Expectation struct{ Version, Era int64 }

// Call is a command or an operation whose payload its endpoint has accepted.
type Call struct {
	Endpoint *catalog.Endpoint
	Target   app.Target
	Payload  []byte
	Cause    app.Cause
	// Once is nil for a call that is not remembered.
	Once *Once
	// Expected, if set, is where the stream must be.
	Expected *Expectation
	// Line is the call's place in a Sequence that has a Bookmark.
	Line int64
	// Fingerprint is stored for such a line when it applies.
	Fingerprint [8]byte
	// Outcome may hold an error beforehand, for a call that is not to run.
	Outcome
}

// Outcome is how a call ended.
type Outcome struct {
	Err error
	// Reply is the JSON for the caller.
	Reply []byte
	// Wrote says that the call changed something, and Replayed that it did so earlier.
	Wrote, Replayed bool
	// Postponed says that the call was not looked at, and is to be handed in again.
	Postponed bool
}

// Resolve finds a message's endpoint and checks its payload. If either fails,
// the call has its outcome already.
func Resolve(deployed *catalog.Catalog, m app.Message, may catalog.Permission) *Call {
	call := &Call{Target: m.Target}
	if call.Endpoint, call.Err = deployed.Endpoint(m.Target, may); call.Err == nil {
		call.Payload, call.Err = call.Endpoint.Accept(m.Payload)
	}
	return call
}
