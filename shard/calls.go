package shard

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// Any is an expected version that asks only that the stream has events, or an expected era that asks nothing.
const Any = -1

// Expectation is where a client has seen a stream.
type Expectation struct{ Version, Era int64 }

// Call asks for a command, a transaction or an operation. Once it is handed in, nothing changes it: how it ended is a Result.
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
	// Refused, if set, is why the call must not run. It still takes its place in a
	// sequence, and a repeat of a call that did run gets the first reply.
	Refused error
	// CallersRead lists the streams that the attempts which wait for this call have read or dispatched to.
	CallersRead []store.Key
}

// Operates reports whether the call runs as an attempt, and not on the actor.
func (call *Call) Operates() bool {
	return call.Refused == nil && call.Target.IsOperation() && call.Endpoint.Tables == nil
}

// Resolve finds a message's endpoint and checks its payload. If either fails, the call is refused.
func Resolve(deployed *catalog.Catalog, m app.Message, may catalog.Permission) *Call {
	call := &Call{Target: m.Target}
	if call.Endpoint, call.Refused = deployed.Endpoint(m.Target, may); call.Refused == nil {
		call.Payload, call.Refused = call.Endpoint.Accept(m.Payload)
	}
	return call
}
