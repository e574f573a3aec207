package app

import (
	"context"
	"time"
)

// ABIVersion is the version of the messages in this file and of their encoding.
const ABIVersion = 1

// Module is deployed handler code, either a WASM file or native Go.
type Module interface {
	// Invoke answers one request. It gives up after limit or when ctx ends, as
	// far as the code can be interrupted. host is nil for requests that must do
	// no I/O. Any error is an *Error.
	Invoke(ctx context.Context, limit time.Duration, request *Request, host Host) (*Response, error)
}

// Host carries out the effects of one run of a handler.
type Host interface {
	// Do returns an *Error if it fails.
	Do(effect *Effect) (*Answer, error)
}

// RequestKind says what a Request asks for.
type RequestKind int64

// The kinds of request. React, Step and Operate run as attempts. They, Query, Admit, Receive and Transact get a Host.
const (
	Describe RequestKind = iota + 1
	Check
	Fold
	Decide
	React
	Step
	Operate
	Upcast
	Project
	Query
	Show
	Admit
	Receive
	Transact
)

// Request is a message from the engine to a module. docs/abi.md says which
// fields each kind sets.
type Request struct {
	Kind RequestKind
	// Ticket ties effects to this request, so that code left over from an
	// earlier request cannot act for it.
	Ticket  int64
	Target  Target
	Caller  Caller
	Version int64
	Time    int64
	State   []byte
	Payload []byte
	Facts   []Fact
	Events  []Event
	Run     *Run
	// Kept, if set, stands in for State.
	Kept Kept
	// MayKeep lets a decision answer with Kept in place of State.
	MayKeep bool
	// Headers are a webhook's, whose body is the Payload.
	Headers []Header
}

// Kept names a state that a guest instance holds decoded, to spare a large one
// the way across. Its zero value names none.
type Kept struct {
	// Slot is the guest's number for it, which it never gives to another.
	Slot int64
	// Instance is for the host, and does not cross the ABI.
	Instance int64
}

// Write is a statement that a projection runs for an event, both by their indexes.
type Write struct {
	Event, Statement int64
	Args             []byte
}

// Run describes an attempt to its handler.
type Run struct {
	Key string
	// Number counts attempts from 1.
	Number int64
	// Event is the trigger. A process step without one is for Deadline or, if
	// that is empty too, for the timeout.
	Event    *Event
	Deadline string
}

// Response is a module's answer to a Request.
type Response struct {
	// Failure, if set, voids all other fields but Retire.
	Failure *Error
	// Retire asks the host not to use the instance again.
	Retire bool
	// ReadTime says that a decision looked at Request.Time.
	ReadTime  bool
	State     []byte
	Result    []byte
	Facts     []Fact
	Deadlines []Deadline
	Writes    []Write
	// Kept names the state after a decision. Missed means that the one in the
	// request is gone, and nothing was decided.
	Kept   Kept
	Missed bool
	// Shared says that a feed would show every caller the same.
	Shared bool
}

// Deadline is a named moment at which a process instance wants a step.
type Deadline struct {
	Name string `json:"name"`
	At   int64  `json:"at"`
}

// EffectKind says what an Effect asks for.
type EffectKind int64

// The kinds of effect.
const (
	Dispatch EffectKind = iota + 1
	Call
	Send
	Schedule
	Cancel
	Fetch
	Ask
	Select
	Verify
	Deliver
	Respond
	Load
	Stage
	Execute
	Prepare
)

// Effect is a message from a running handler to the engine.
type Effect struct {
	Kind    EffectKind
	Ticket  int64
	Message Message
	// OrElse runs in the attempt's shard if a Send is refused, or if a run of a timer is rejected or given up.
	OrElse *Message
	Timer  *Timer
	HTTP   *HTTPRequest
	// Statement is what a Select or an Execute runs, with the message's payload as its arguments.
	Statement int64
	// First has an Execute give only its first row, or nothing, in place of a list.
	First     bool
	Signature *Signature
	// Key is the idempotency key of what a webhook delivers.
	Key string
}

// A webhook's request has these two after its real headers, whose names have no colon.
const (
	MethodHeader = ":method"
	QueryHeader  = ":query"
)

// Ed25519 is the Hash of a Signature that a public key verifies.
const Ed25519 = "ed25519"

// Signature claims that MAC is the HMAC or the signature of Signed, under a webhook's secret.
type Signature struct {
	// Hash is sha1, sha256, sha512 or Ed25519.
	Hash        string
	Signed, MAC []byte
}

// Message is a target with a payload for it.
type Message struct {
	Target  Target
	Payload []byte
}

// Timer says when a scheduled command runs: on Cron if that is set, else at At
// if that is set, else after Delay microseconds.
type Timer struct {
	// ID replaces any timer of the same id. If it is empty, one is made.
	ID    string
	Delay int64
	At    int64
	Cron  string
	// Retry applies to the timer's runs. Zero fields take the server's defaults.
	Retry Retry
	// OrElse runs if a run is rejected or given up. In an Effect, that has it instead.
	OrElse *Message
}

// HTTPRequest is an outside call to a service that the operator named.
type HTTPRequest struct {
	Service string
	Method  string
	Path    string
	Headers []Header
	Body    []byte
}

// Header is one HTTP header line.
type Header struct{ Name, Value string }

// Answer is the engine's reply to an Effect.
type Answer struct {
	// Failure, if set, voids all other fields.
	Failure *Error
	// Version is a stream's, or else the rows that an Execute changed, or the number that a Prepare gives its statement.
	Version int64
	Events  []string
	// Body is a result, a state, a timer's id, an HTTP body or the rows of a statement.
	Body    []byte
	Status  int64
	Headers []Header
}
