// Package observe is how the engine reports what it does, without depending on who listens.
package observe

import (
	"time"

	"github.com/actord/actord/app"
)

// Meter counts. Its labels come from fixed sets, never from tenants or requests.
type Meter interface {
	// Request follows an HTTP request. Its code is empty if it succeeded.
	Request(route string, code app.Code, took time.Duration)
	// Command follows a command, with its time in the mailbox and until its commit.
	Command(code app.Code, took time.Duration)
	// Commit follows a turn that wrote.
	Commit(batches, events int, took time.Duration)
	// Attempt follows one run of some work.
	Attempt(kind string, code app.Code, took time.Duration)
	// TimerMissed follows a timer's run that was rejected or, with any other code, given up.
	TimerMissed(code app.Code)
}

// Unmetered counts nothing.
type Unmetered struct{}

// Request implements Meter.
func (Unmetered) Request(string, app.Code, time.Duration) {}

// Command implements Meter.
func (Unmetered) Command(app.Code, time.Duration) {}

// Commit implements Meter.
func (Unmetered) Commit(int, int, time.Duration) {}

// Attempt implements Meter.
func (Unmetered) Attempt(string, app.Code, time.Duration) {}

// TimerMissed implements Meter.
func (Unmetered) TimerMissed(app.Code) {}

// Code is err's for a Meter. A guest can make codes up, so those count as one.
func Code(err error) app.Code {
	if code := app.CodeOf(err); err == nil || code.Known() {
		return code
	}
	return app.HandlerFailed
}

// Tracer begins a span below a traceparent, which may be empty. It returns the
// traceparent for what follows from the span. Attributes are names and values
// in turn. Tracing is off where a Tracer is nil.
type Tracer func(parent string, kind SpanKind, name string, attributes ...string) (traceparent string, end func(error))

// SpanKind says which side of something a span is.
type SpanKind int

// The kinds.
const (
	Request SpanKind = iota
	Attempt
	OutsideCall
)
