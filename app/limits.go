package app

import "time"

// Limits bounds the time and space that requests and handlers may take.
type Limits struct {
	// CommandTime bounds one decision, one slice of a fold and one step of a projection.
	CommandTime time.Duration
	// QueryTime bounds a query, with its wait for the model to catch up.
	QueryTime time.Duration
	// AttemptTime bounds one run of a reaction, and an operation with its reruns.
	AttemptTime time.Duration
	// IdleTime is how long a shard stays awake with nothing to do.
	IdleTime time.Duration
	// OnceWindow is how long a key is remembered unless its target says otherwise.
	OnceWindow time.Duration
	// Retry applies to reactions that declare none of their own.
	Retry Retry
	// ChainDepth bounds how many handlers may run in a row for one request.
	ChainDepth int64
	// ChainSize bounds the work that a handler may add for one request by setting itself off again, more than once a round.
	ChainSize int64
	// JSONDepth bounds the nesting of a payload.
	JSONDepth int
	// BodyBytes bounds a request body, a batch line and an event.
	BodyBytes int
	// StateBytes bounds a state, the writes of one attempt, a query's result and an outside reply.
	StateBytes int
	// ModuleBytes bounds a WASM file.
	ModuleBytes int
	// GuestBytes bounds the memory of one guest instance.
	GuestBytes int
	// GuestTotalBytes bounds the memory of all guest instances together.
	GuestTotalBytes int
	// QueuedCommands bounds the client requests that wait for one shard.
	QueuedCommands int
	// Attempts bounds the attempts that run at once on a node.
	Attempts int
	// OpenShards bounds the open tenant files. Zero fits the descriptor limit.
	OpenShards int
}

// MinOnceWindow is the shortest time for which a call may be remembered.
const MinOnceWindow = 10 * time.Minute

// DefaultLimits returns the limits that apply unless configured otherwise.
func DefaultLimits() Limits {
	return Limits{
		CommandTime: time.Second,
		QueryTime:   5 * time.Second,
		AttemptTime: 30 * time.Second,
		IdleTime:    30 * time.Second,
		OnceWindow:  24 * time.Hour,
		// Thirty attempts end within a day, while providers still know the key.
		Retry:           Retry{Attempts: 30, FirstMillis: 1000, MaxMillis: 30 * 60 * 1000},
		ChainDepth:      32,
		ChainSize:       10_000,
		JSONDepth:       128,
		BodyBytes:       1 << 20,
		StateBytes:      16 << 20,
		ModuleBytes:     64 << 20,
		GuestBytes:      256 << 20,
		GuestTotalBytes: 6 << 30,
		QueuedCommands:  4096,
		Attempts:        20_480,
	}
}
