-- Times are microseconds since the Unix epoch. An absent text is ''.

-- The log. A commit only appends to it: it has no index but its position.
CREATE TABLE events (
    position       INTEGER PRIMARY KEY,
    previous       INTEGER NOT NULL, -- the position of the stream's event before, or 0
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    type           TEXT NOT NULL,
    schema_version INTEGER NOT NULL,
    id             TEXT NOT NULL,
    time           INTEGER NOT NULL,
    caller_role    TEXT NOT NULL,
    caller_subject TEXT NOT NULL,
    caller_tenant  TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    causation_id   TEXT NOT NULL,
    depth          INTEGER NOT NULL,
    trace          TEXT NOT NULL,
    lineage        TEXT NOT NULL,    -- what reactions' keys derive from, in place of id
    payload        TEXT NOT NULL
);

-- Derived from events, and complete up to the mark 'indexed'.
CREATE TABLE streams (
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    head           INTEGER NOT NULL,
    state_position INTEGER NOT NULL, -- the last event that the state includes
    state_code     TEXT NOT NULL,    -- the code that folded it
    state          TEXT NOT NULL,    -- or '' if it is in large_states
    PRIMARY KEY (aggregate, aggregate_id)
) WITHOUT ROWID;

-- A search of streams would read every oversized row that it passes.
CREATE TABLE large_states (
    aggregate    TEXT NOT NULL,
    aggregate_id TEXT NOT NULL,
    state        TEXT NOT NULL,
    PRIMARY KEY (aggregate, aggregate_id)
);

-- Derived: where each stream stood at every 256th version, for reading its past.
CREATE TABLE milestones (
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    head           INTEGER NOT NULL,
    state_position INTEGER NOT NULL,
    state_code     TEXT NOT NULL,    -- or '' if no state was kept
    state          TEXT NOT NULL,
    PRIMARY KEY (aggregate, aggregate_id, version)
);

-- Derived: the events that have a cause, complete up to the mark 'chained'.
CREATE TABLE chains (
    correlation_id TEXT NOT NULL,
    position       INTEGER NOT NULL,
    PRIMARY KEY (correlation_id, position)
) WITHOUT ROWID;

-- The other tenants that a chain has called or sent to.
CREATE TABLE departures (
    correlation_id TEXT NOT NULL,
    tenant         TEXT NOT NULL,
    PRIMARY KEY (correlation_id, tenant)
) WITHOUT ROWID;

-- Calls that are remembered for a window.
CREATE TABLE once (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);

-- Sends that were received, remembered for good.
CREATE TABLE receipts (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);

-- Derived: sorted runs that find a row of once or receipts by its id.
CREATE TABLE key_runs (
    id       INTEGER PRIMARY KEY,
    ledger   TEXT NOT NULL,
    live     INTEGER NOT NULL, -- 0 while it is being written or removed
    last_seq INTEGER NOT NULL,
    entries  INTEGER NOT NULL,
    bits     INTEGER NOT NULL, -- it has 2^bits pages
    filter   BLOB NOT NULL
);

CREATE TABLE key_pages (
    id      INTEGER PRIMARY KEY, -- the run's id * 2^32 + the first bits of the hash
    entries BLOB NOT NULL        -- pairs of hash and seq
);

-- Work that is not done yet. Deleting a row is its done mark.
CREATE TABLE tasks (
    id        INTEGER PRIMARY KEY,
    state     INTEGER NOT NULL, -- 0 behind another in its lane, 1 ready, 2 claimed, 3 parked
    queue     TEXT NOT NULL,
    due       INTEGER NOT NULL,
    holder    INTEGER NOT NULL,
    claim     INTEGER NOT NULL,
    attempts  INTEGER NOT NULL,
    losses    INTEGER NOT NULL,
    conflicts INTEGER NOT NULL,
    error     TEXT NOT NULL,
    salt      TEXT NOT NULL,
    kind      TEXT NOT NULL,
    handler   TEXT NOT NULL,
    lane      TEXT NOT NULL,
    at        INTEGER NOT NULL,
    name      TEXT NOT NULL,
    position  INTEGER NOT NULL,
    detail    TEXT NOT NULL
);
CREATE INDEX tasks_by_queue ON tasks (state, queue, due) WHERE state > 0;
CREATE INDEX tasks_by_lane ON tasks (lane, at) WHERE lane != '';
CREATE UNIQUE INDEX tasks_by_name ON tasks (kind, name) WHERE name != '';
CREATE INDEX tasks_failing ON tasks (id) WHERE error != '';

CREATE TABLE instances (
    process TEXT NOT NULL,
    id      TEXT NOT NULL,
    status  TEXT NOT NULL,
    letter  TEXT NOT NULL,
    detail  TEXT NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (process, id)
);

CREATE TABLE letters (
    id       TEXT PRIMARY KEY,
    status   TEXT NOT NULL,
    pin      TEXT NOT NULL, -- the identity of an unfinished operation
    time     INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    parked   INTEGER NOT NULL, -- the task that blocks a process instance, or 0
    salt     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    handler  TEXT NOT NULL,
    lane     TEXT NOT NULL,
    position INTEGER NOT NULL,
    error    TEXT NOT NULL,
    stack    TEXT NOT NULL,
    detail   TEXT NOT NULL
);
CREATE INDEX letters_by_status ON letters (status, id);
CREATE INDEX letters_by_pin ON letters (pin) WHERE pin != '';

-- Derived: the sets of read models' tables. Those of build 7 are named rm7_*.
CREATE TABLE builds (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    model      TEXT NOT NULL,
    layout     TEXT NOT NULL,
    definition TEXT NOT NULL,
    checkpoint INTEGER NOT NULL,
    live       INTEGER NOT NULL
);

CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;
