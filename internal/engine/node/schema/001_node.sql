-- Times are microseconds since the Unix epoch.

CREATE TABLE node (
    secret     BLOB NOT NULL,   -- part of the key that signs tokens
    app        TEXT NOT NULL,   -- what is deployed, as JSON
    publishing INTEGER NOT NULL -- whether events were published when it last ran
);
INSERT INTO node VALUES (x'', '{}', 0);

CREATE TABLE code (
    hash TEXT PRIMARY KEY,
    wasm BLOB NOT NULL
);

-- Derived: the tenants that have tasks. It may be early, never late.
CREATE TABLE wake (
    tenant  TEXT PRIMARY KEY,
    due     INTEGER NOT NULL, -- or -1 while the tenant is awake
    failing INTEGER NOT NULL  -- whether a deploy should wake it
) WITHOUT ROWID;
CREATE INDEX wake_by_due ON wake (due);

-- Derived: the tenants that have open dead letters.
CREATE TABLE letters (
    tenant TEXT PRIMARY KEY,
    open   INTEGER NOT NULL
) WITHOUT ROWID;
