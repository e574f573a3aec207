package app

// Manifest is what a module declares. docs/abi.md gives its JSON form.
type Manifest struct {
	Name string `json:"name"`
	// InstancePerTenant asks that an instance stays with its tenant, and is not reset for another.
	InstancePerTenant bool `json:"instance_per_tenant,omitzero"`
	// KeepsStates says that the guest may be offered Request.MayKeep.
	KeepsStates bool `json:"keeps_states,omitzero"`
	// ExactSchemas says that the manifest lists all upcasts, and that its schemas have
	// Length, Keys, Encoding and a number's Format wherever those apply.
	ExactSchemas bool `json:"exact_schemas,omitzero"`

	Aggregates []*Aggregate `json:"aggregates,omitzero"`
	Policies   []*Policy    `json:"policies,omitzero"`
	Processes  []*Process   `json:"processes,omitzero"`
	Operations []*Endpoint  `json:"operations,omitzero"`
	ReadModels []*ReadModel `json:"read_models,omitzero"`
	Tables     *Tables      `json:"tables,omitzero"`
	Feeds      []*Feed      `json:"feeds,omitzero"`
	Rooms      []*Endpoint  `json:"rooms,omitzero"`
	Hooks      []*Endpoint  `json:"hooks,omitzero"`
}

// Feed shows events to subscribers, each as its handler sees fit.
type Feed struct {
	Name   string    `json:"name"`
	Access Role      `json:"access,omitzero"`
	On     []Trigger `json:"on"`
}

// Aggregate is a type whose state is the fold of one stream of events.
type Aggregate struct {
	Name     string      `json:"name"`
	State    *Schema     `json:"state,omitzero"`
	Events   []EventType `json:"events,omitzero"`
	Commands []*Endpoint `json:"commands,omitzero"`
}

// EventType is a kind of event that an aggregate emits.
type EventType struct {
	Name          string  `json:"name"`
	SchemaVersion int64   `json:"schema_version"`
	Payload       *Schema `json:"payload,omitzero"`
	// Upcasts has the schema with which each earlier version is read.
	Upcasts map[int64]*Schema `json:"upcasts,omitzero"`
}

// MaxSchemaVersion is the highest version up to which upcasts are declared and checked.
const MaxSchemaVersion = 1 << 16

// Endpoint is a command, an operation, a transaction, a query, a room or a webhook.
type Endpoint struct {
	Name    string  `json:"name"`
	Payload *Schema `json:"payload,omitzero"`
	Result  *Schema `json:"result,omitzero"`
	// Access is Internal, Backend (the default), User or Public.
	Access Role `json:"access,omitzero"`
	// OpenToTenants admits calls and sends from any tenant's handlers.
	OpenToTenants bool  `json:"open_to_tenants,omitzero"`
	Once          *Once `json:"once,omitzero"`
	// Concurrency says what an operation does on a conflict.
	Concurrency Concurrency `json:"concurrency,omitzero"`
	// NeedsKey refuses a client's request that has no idempotency key.
	NeedsKey bool `json:"needs_key,omitzero"`
	// SameForAll keeps the caller from a query's handler, so that all who watch it can share a result.
	SameForAll bool `json:"same_for_all,omitzero"`
}

// Once asks that a repeated call changes state once.
type Once struct {
	// WindowMillis is how long a call is remembered. Nil takes the node's default.
	WindowMillis *int64 `json:"window_ms,omitzero"`
}

// Concurrency is an operation's answer to a conflict.
type Concurrency string

// The answers. An empty Concurrency means ConcurrencyRetry.
const (
	ConcurrencyRetry Concurrency = "retry"
	ConcurrencyNone  Concurrency = "none"
)

// Policy is a stateless reaction to events.
type Policy struct {
	Name        string    `json:"name"`
	On          []Trigger `json:"on"`
	DelayMillis int64     `json:"delay_ms,omitzero"`
	Retry       Retry     `json:"retry,omitzero"`
}

// Process is a stateful reaction to events and deadlines.
type Process struct {
	Name  string  `json:"name"`
	State *Schema `json:"state,omitzero"`
	// StateVersion grows when the state's form changes. Zero counts as 1.
	StateVersion int64 `json:"state_version,omitzero"`
	// StateUpcasts has the schema with which each earlier version is read.
	StateUpcasts  map[int64]*Schema `json:"state_upcasts,omitzero"`
	On            []Trigger         `json:"on"`
	Deadlines     []string          `json:"deadlines,omitzero"`
	TimeoutMillis int64             `json:"timeout_ms,omitzero"`
	Retry         Retry             `json:"retry,omitzero"`
}

// ReadModel is SQL tables, a projection that writes them and queries that read them.
type ReadModel struct {
	Name string `json:"name"`
	// Tables is CREATE TABLE and CREATE INDEX statements.
	Tables string `json:"tables"`
	// Version, if set, makes the model rebuild only when it or Tables changes,
	// and not with every change to the module.
	Version    int64       `json:"version,omitzero"`
	On         []Trigger   `json:"on"`
	Statements []Statement `json:"statements,omitzero"`
	Queries    []*Endpoint `json:"queries,omitzero"`
	// TypedValues has values kept in SQL as their schemas say, so that bytes are a
	// BLOB and a duration is a number. Without it they are kept as their JSON looks.
	TypedValues bool `json:"typed_values,omitzero"`
}

// Tables is a module's own SQL tables, with the handlers that use them.
type Tables struct {
	// Migrations are scripts, numbered from 1 in this order.
	Migrations   []string    `json:"migrations"`
	Statements   []Statement `json:"statements,omitzero"`
	Transactions []*Endpoint `json:"transactions,omitzero"`
	Queries      []*Endpoint `json:"queries,omitzero"`
}

// RawJSON is the format of a statement's field that is kept as JSON text, whatever its type.
const RawJSON = "json"

// Statement is SQL that a handler runs, by its index.
type Statement struct {
	SQL string `json:"sql"`
	// Args has a field for each :name in the SQL.
	Args *Schema `json:"args,omitzero"`
	// Row is set for a statement whose rows are read, and has a field for each column.
	Row *Schema `json:"row,omitzero"`
	// Returning says that it changes a module's tables although it has a Row.
	Returning bool `json:"returning,omitzero"`
	// Place says where the source has it, for errors.
	Place string `json:"place,omitzero"`
}

// Trigger is a type of event that a reaction or a read model follows.
type Trigger struct {
	Aggregate string `json:"aggregate"`
	Event     string `json:"event"`
	// Payload, if set, is what the follower reads. A deploy checks that the event has it.
	Payload *Schema `json:"payload,omitzero"`
	// The rest applies to processes.
	Starts    bool `json:"starts,omitzero"`
	Completes bool `json:"completes,omitzero"`
	// By lists the payload fields that name the instance. With none, the
	// aggregate's id does.
	By []string `json:"by,omitzero"`
}

// Retry says how a failed attempt is repeated. Zero fields take the node's defaults.
type Retry struct {
	Attempts    int64 `json:"attempts,omitzero"`
	FirstMillis int64 `json:"first_ms,omitzero"`
	MaxMillis   int64 `json:"max_ms,omitzero"`
}

// Schema is the part of JSON Schema that manifests use. A nil or empty Schema
// admits any value. An object without Values admits only its Properties.
type Schema struct {
	Type       string             `json:"type,omitzero"`
	Format     string             `json:"format,omitzero"`
	Nullable   bool               `json:"nullable,omitzero"`
	Properties map[string]*Schema `json:"properties,omitzero"`
	Required   []string           `json:"required,omitzero"`
	Values     *Schema            `json:"additionalProperties,omitzero"`
	Items      *Schema            `json:"items,omitzero"`
	// Length is set for an array that always has so many items.
	Length *int `json:"x-length,omitzero"`
	// Keys is set for a map whose keys are not plain strings.
	Keys *Schema `json:"x-keys,omitzero"`
	// Encoding names a type that is read by code of its own. Types lists the JSON
	// types, "null" among them, that this code is known to take or give.
	Encoding string   `json:"x-encoding,omitzero"`
	Types    []string `json:"x-types,omitzero"`
	// Ref is "#" and the Anchor of an enclosing schema, for recursive types.
	Anchor string `json:"$anchor,omitzero"`
	Ref    string `json:"$ref,omitzero"`
	// Formerly is another form, of another JSON type, that is read as the same value but never written.
	Formerly *Schema `json:"x-formerly,omitzero"`
	// Deprecated marks a property that is read but never written.
	Deprecated bool `json:"deprecated,omitzero"`
}

// AnyEncoding is the Encoding of a value that may have any type.
const AnyEncoding = "any"
