package app

// Fact is an event as a command emits it and as a fold reads it.
type Fact struct {
	Type          string `cbor:"Type"`
	SchemaVersion int64  `cbor:"SchemaVersion"`
	Payload       []byte `cbor:"Payload"`
}

// Event is a stored fact. The cbor tags of its parts name them in a cluster's log.
type Event struct {
	Fact
	Cause
	ID          string `cbor:"ID"`
	Position    int64  `cbor:"Position"`
	Aggregate   string `cbor:"Aggregate"`
	AggregateID string `cbor:"AggregateID"`
	Version     int64  `cbor:"Version"`
	Time        int64  `cbor:"Time"`
	// Lineage, if set, stands for ID in the keys of the event's reactions. Work that
	// runs again after a restore gives its events new ids, but the same lineages.
	// Guests do not get it.
	Lineage string `cbor:"Lineage"`
}

// Cause says on whose behalf, and in which chain, something happens.
type Cause struct {
	Caller Caller `json:"caller,omitzero" cbor:"caller,omitzero"`
	// CorrelationID is shared by a whole chain. Empty starts a new chain.
	CorrelationID string `json:"correlation_id,omitzero" cbor:"correlation_id,omitzero"`
	// CausationID names the direct trigger. It is empty for a client's request.
	CausationID string `json:"causation_id,omitzero" cbor:"causation_id,omitzero"`
	Depth       int64  `json:"depth,omitzero" cbor:"depth,omitzero"`
	// Trace is a W3C traceparent, or empty.
	Trace string `json:"trace,omitzero" cbor:"trace,omitzero"`
}

// Role is the kind of a caller, and the least kind that a handler admits.
type Role string

// The roles.
const (
	Admin   Role = "admin"
	Backend Role = "backend"
	User    Role = "user"
	// Public is a caller without a token.
	Public   Role = "public"
	Internal Role = "internal"
)

// Caller is who asked for a command or an operation.
type Caller struct {
	Role Role `json:"role" cbor:"role"`
	// Subject is a token's subject, or the calling handler's name.
	Subject string `json:"subject,omitzero" cbor:"subject,omitzero"`
	// Tenant is set when the caller is a handler of another tenant.
	Tenant string `json:"tenant,omitzero" cbor:"tenant,omitzero"`
	// Claims is a JSON object of what the token says of its holder. Events do not keep it.
	Claims string `json:"claims,omitzero" cbor:"claims,omitzero"`
}

// Untrusted reports whether the caller is an end user, signed in or not.
func (w Caller) Untrusted() bool { return w.Role == User || w.Role == Public }

// Target is a command on one aggregate or, with no Aggregate, an operation.
type Target struct {
	Tenant    string `json:"tenant,omitzero"`
	Aggregate string `json:"aggregate,omitzero"`
	ID        string `json:"id,omitzero"`
	Name      string `json:"name"`
}

// IsOperation reports whether the target is an operation.
func (t Target) IsOperation() bool { return t.Aggregate == "" }

func (t Target) String() string {
	if t.IsOperation() {
		return t.Name
	}
	return t.Aggregate + "/" + t.ID + "/" + t.Name
}

// The events in the stream of a process instance.
const (
	ProcessStarted         = "ProcessStarted"
	ProcessHandled         = "ProcessHandled"
	ProcessCompleted       = "ProcessCompleted"
	ProcessDeadlineReached = "ProcessDeadlineReached"
	ProcessTimedOut        = "ProcessTimedOut"
	ProcessFailed          = "ProcessFailed"
	ProcessResumed         = "ProcessResumed"
)

// LifecycleEvents lists the events in the stream of a process instance.
func LifecycleEvents() []string {
	return []string{
		ProcessStarted, ProcessHandled, ProcessCompleted, ProcessDeadlineReached,
		ProcessTimedOut, ProcessFailed, ProcessResumed,
	}
}
