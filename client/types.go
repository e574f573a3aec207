package client

import (
	"encoding/json"
	"time"

	"github.com/actord/actord/app"
)

// Time converts the engine's microseconds. Zero stays the zero time.
func Time(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Reply is the answer to a command. An operation's has only Result.
type Reply struct {
	Version  int64           `json:"version"`
	Position int64           `json:"position"`
	Events   []string        `json:"events"`
	Result   json.RawMessage `json:"result"`
	// Replayed says that the key was seen before, and this is the first reply.
	Replayed bool `json:"-"`
}

// Scheduled is the answer to a command with a delay, a time or a cron line.
type Scheduled struct {
	Timer string    `json:"timer"`
	Due   time.Time `json:"due"`
}

// State is an aggregate. Position is the tenant's at the time of the read.
type State struct {
	Version  int64           `json:"version"`
	Position int64           `json:"position"`
	State    json.RawMessage `json:"state"`
	// ETag names this state, also through a restore.
	ETag string `json:"-"`
}

// Event is a stored event.
type Event struct {
	Position      int64           `json:"position"`
	ID            string          `json:"id"`
	Aggregate     string          `json:"aggregate"`
	AggregateID   string          `json:"aggregate_id"`
	Version       int64           `json:"version"`
	Type          string          `json:"type"`
	SchemaVersion int64           `json:"schema_version"`
	Payload       json.RawMessage `json:"payload"`
	Time          time.Time       `json:"time"`
	Caller        app.Caller      `json:"caller"`
	CorrelationID string          `json:"correlation_id"`
	CausationID   string          `json:"causation_id"`
	Depth         int64           `json:"depth"`
	Trace         string          `json:"traceparent,omitzero"`
}

// EventOf converts the engine's form of an event.
func EventOf(e *app.Event) Event {
	return Event{
		e.Position, e.ID, e.Aggregate, e.AggregateID, e.Version, e.Type, e.SchemaVersion, e.Payload,
		Time(e.Time), e.Caller, e.CorrelationID, e.CausationID, e.Depth, e.Trace,
	}
}

// EventPage is a part of a tenant's events.
type EventPage struct {
	Events []Event `json:"events"`
	// Era changes when the tenant is restored or deleted. A position counts only together with its era.
	Era int64 `json:"era"`
}

// Aggregate is an entry of a list of aggregates.
type Aggregate struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
}

// Chain is one tenant's events that share a correlation id, and the other tenants that have some.
type Chain struct {
	Events  []Event  `json:"events"`
	Tenants []string `json:"tenants"`
}

// Troubled is a tenant that has open dead letters.
type Troubled struct {
	Name    string `json:"name"`
	Letters int64  `json:"letters"`
}

// Tenant is an entry of the list of tenants.
type Tenant struct {
	Name string `json:"name"`
	// Bytes is the size of its file and log.
	Bytes int64 `json:"bytes"`
	Awake bool  `json:"awake"`
	// Node is its owner in a cluster.
	Node string `json:"node,omitzero"`
}

// Status sums up a tenant.
type Status struct {
	Position int64 `json:"position"`
	// Era is as in EventPage.
	Era int64 `json:"era,omitzero"`
	// Pending counts the reactions and sends whose time has come, and that are
	// neither done nor given up.
	Pending int64 `json:"pending"`
	Timers  int64 `json:"timers"`
	// Letters counts the unsettled ones.
	Letters int64 `json:"letters"`
	// Failing counts the work whose last run went wrong, and Stuck the part of
	// it that keeps meeting conflicts.
	Failing int64 `json:"failing"`
	Stuck   int64 `json:"stuck"`
	// Ignored counts the events that reached no running process instance.
	Ignored int64 `json:"ignored"`
	// TimersRejected and TimersGivenUp count the runs of timers that ended so.
	TimersRejected int64 `json:"timers_rejected"`
	TimersGivenUp  int64 `json:"timers_given_up"`
	// AheadSeconds is how far the last event's time is ahead of the machine's
	// clock, after that was set back. Until then, new events get that time.
	AheadSeconds int64 `json:"ahead_seconds,omitzero"`
}

// Timer is a scheduled command.
type Timer struct {
	ID          string          `json:"id"`
	Due         time.Time       `json:"due"`
	Cron        string          `json:"cron,omitzero"`
	Aggregate   string          `json:"aggregate"`
	AggregateID string          `json:"aggregate_id"`
	Command     string          `json:"command"`
	Payload     json.RawMessage `json:"payload"`
	Attempts    int64           `json:"attempts,omitzero"`
	Error       string          `json:"error,omitzero"`
	// Retry holds the timer's own settings, if it has any.
	Retry  app.Retry `json:"retry,omitzero"`
	OrElse *Fallback `json:"or_else,omitzero"`
}

// Fallback is the command that runs when a run of a timer is rejected or given up.
type Fallback struct {
	Aggregate   string          `json:"aggregate"`
	AggregateID string          `json:"aggregate_id"`
	Command     string          `json:"command"`
	Payload     json.RawMessage `json:"payload"`
}

// Instance is one instance of a process.
type Instance struct {
	Process string `json:"process"`
	ID      string `json:"id"`
	// Status is running, completed, timed_out, failed or discarded.
	Status string `json:"status"`
	// Run counts the times that it has started.
	Run       int64           `json:"run"`
	Started   time.Time       `json:"started,omitzero"`
	State     json.RawMessage `json:"state,omitzero"`
	Deadlines []Deadline      `json:"deadlines,omitzero"`
	TimeoutAt time.Time       `json:"timeout_at,omitzero"`
	// Letter is the dead letter of a failed instance.
	Letter string `json:"letter,omitzero"`
}

// Deadline is a moment that a process instance waits for.
type Deadline struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
}

// Work says what a letter or a retry is about.
type Work struct {
	// Kind is policy, process, deadline, timer, send, fallback or operation.
	Kind    string `json:"kind"`
	Handler string `json:"handler"`
	// Instance is set for a process.
	Instance string  `json:"instance,omitzero"`
	Trigger  Trigger `json:"trigger"`
	Attempts int64   `json:"attempts"`
	Error    string  `json:"error"`
}

// Trigger is the event, deadline or message that some work is for.
type Trigger struct {
	ID string `json:"id"`
	// Name is the event's type, the deadline, the command or the operation.
	Name        string          `json:"name"`
	Tenant      string          `json:"tenant,omitzero"`
	Aggregate   string          `json:"aggregate,omitzero"`
	AggregateID string          `json:"aggregate_id,omitzero"`
	Position    int64           `json:"position,omitzero"`
	Payload     json.RawMessage `json:"payload,omitzero"`
}

// Letter is work that was given up. Lists leave out Stack and the trigger's payload.
type Letter struct {
	ID string `json:"id"`
	Work
	// Reason is terminal if a retry could not have helped, exhausted if the
	// attempts ran out, and unfinished for an operation that is half done.
	Reason string `json:"reason,omitzero"`
	// Parked counts the events that wait behind the open letter of a process.
	Parked int64 `json:"parked,omitzero"`
	// Status is open, retried, skipped or discarded.
	Status string    `json:"status"`
	Time   time.Time `json:"time"`
	Stack  string    `json:"stack,omitzero"`
}

// Retry is work whose last run went wrong, and that will run again.
type Retry struct {
	ID int64 `json:"id"`
	Work
	Due   time.Time `json:"due"`
	Stuck bool      `json:"stuck"`
}

// Answer is a query's result, and the position of the last event that it saw.
type Answer struct {
	Result   json.RawMessage `json:"result"`
	Position int64           `json:"position"`
	// Era is as in EventPage.
	Era int64 `json:"era,omitzero"`
}

// ReadModel is how far a read model has come in one tenant.
type ReadModel struct {
	Name string `json:"name"`
	// Position is the last event in the tables that queries read, and Head the tenant's last.
	Position int64 `json:"position"`
	Head     int64 `json:"head"`
	// Building means that new tables are being built, which have come to Built.
	Building bool   `json:"building"`
	Built    int64  `json:"built,omitzero"`
	Stuck    bool   `json:"stuck"`
	Error    string `json:"error,omitzero"`
}

// Module is a deployed module.
type Module struct {
	Name string `json:"name"`
	// Revision counts the deploys under this name.
	Revision int64     `json:"revision"`
	Hash     string    `json:"hash"`
	Bytes    int64     `json:"bytes"`
	Deployed time.Time `json:"deployed"`
	// Active is false for a revision that was replaced or removed.
	Active   bool          `json:"active"`
	Manifest *app.Manifest `json:"manifest,omitzero"`
}

// Deployment is the answer to a deploy.
type Deployment struct {
	Module
	// Added and Removed name the handlers and event types that differ.
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	// Changed is false if this very code was deployed already, and for a dry run.
	Changed bool `json:"changed"`
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Subject string   `json:"subject"`
	Tenants []string `json:"tenants"`
	// Role is backend, which is the default, or user.
	Role app.Role `json:"role,omitzero"`
	// Claims is a JSON object for handlers to read.
	Claims json.RawMessage `json:"claims,omitzero"`
	// TTL is a duration such as "720h". It is 24 hours if it is empty.
	TTL string `json:"ttl,omitzero"`
}

// Token is a minted token.
type Token struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// Problem is an error from the server, as an RFC 9457 document.
type Problem struct {
	Title     string   `json:"title"`
	Status    int      `json:"status"`
	Code      app.Code `json:"code"`
	Detail    string   `json:"detail"`
	Rejection string   `json:"rejection,omitzero"`
	// Data comes with some rejections.
	Data       json.RawMessage `json:"data,omitzero"`
	FirstReply json.RawMessage `json:"first_reply,omitzero"`
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap lets app.CodeOf and sdk.Rejection read a Problem.
func (p *Problem) Unwrap() error {
	return &app.Error{Code: p.Code, Message: p.Detail, Rejection: p.Rejection, Data: p.Data, FirstReply: p.FirstReply}
}
