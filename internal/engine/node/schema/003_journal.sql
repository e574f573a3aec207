-- Which segments make up the journal. There are none while last is below first.
CREATE TABLE journal (
    first INTEGER NOT NULL,
    last  INTEGER NOT NULL,
    salt  INTEGER NOT NULL
);

-- How far each tenant had come when the journal last dropped a record of it.
CREATE TABLE tenants (
    tenant   TEXT PRIMARY KEY,
    history  INTEGER NOT NULL,
    sequence INTEGER NOT NULL
) WITHOUT ROWID;
