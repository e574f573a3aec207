-- What each import has applied, so that a later file with some of the same lines is noticed.
CREATE TABLE imported (
    number       INTEGER PRIMARY KEY,
    import       TEXT NOT NULL,
    file         TEXT NOT NULL,    -- only in the row that begins an import
    modified     INTEGER NOT NULL, -- the file's time, in nanoseconds
    fingerprints BLOB NOT NULL     -- eight bytes for each line
) STRICT;
