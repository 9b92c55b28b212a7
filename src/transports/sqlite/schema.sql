-- Millrace schema for SQLite, version 1. Times are milliseconds since 1970.

CREATE TABLE millrace_schema (version INTEGER NOT NULL);
INSERT INTO millrace_schema VALUES (1);

-- A queue is two logs: its messages, with a name and an even id, and its journal of leases, with the next id.
-- The head here may be behind by the frames in the slots from open_slot up to open_end: see millrace_heads.
CREATE TABLE millrace_logs (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    name           TEXT UNIQUE,
    max_bytes      INTEGER NOT NULL DEFAULT 0,
    when_full      TEXT NOT NULL DEFAULT 'block',
    head_sequence  INTEGER NOT NULL DEFAULT 0,
    head_bytes     INTEGER NOT NULL DEFAULT 0,
    head_frame     INTEGER NOT NULL DEFAULT 0,
    open_slot      INTEGER NOT NULL DEFAULT 0,
    open_end       INTEGER NOT NULL DEFAULT 0,
    floor_sequence INTEGER NOT NULL DEFAULT 0,
    floor_bytes    INTEGER NOT NULL DEFAULT 0,
    floor_frame    INTEGER NOT NULL DEFAULT 0
);

-- What a journal came to, as of its floor.
CREATE TABLE millrace_snapshots (
    log   INTEGER PRIMARY KEY,
    state BLOB NOT NULL
);

-- The generations of each log's ring. Frame f lies in slot base + (f - first_frame) % capacity.
CREATE TABLE millrace_rings (
    log         INTEGER NOT NULL,
    first_frame INTEGER NOT NULL,
    first_bytes INTEGER NOT NULL,
    capacity    INTEGER NOT NULL,
    base        INTEGER NOT NULL UNIQUE,
    PRIMARY KEY (log, first_frame)
) WITHOUT ROWID;

-- A frame holds the messages numbered from next_sequence - count up to next_sequence.
CREATE TABLE millrace_slots (
    slot          INTEGER PRIMARY KEY,
    frame         INTEGER,
    next_sequence INTEGER,
    next_bytes    INTEGER,
    count         INTEGER,
    size          INTEGER,
    at            INTEGER,
    batch         INTEGER,
    seen          INTEGER,
    data          BLOB
);

CREATE VIEW millrace_heads AS
SELECT id, name, max_bytes, when_full, floor_sequence, floor_bytes, floor_frame,
       coalesce(next_sequence, head_sequence) AS head_sequence, coalesce(next_bytes, head_bytes) AS head_bytes,
       coalesce(frame + 1, head_frame) AS head_frame, open_end
FROM millrace_logs LEFT JOIN millrace_slots ON slot = (
    SELECT slot FROM millrace_slots WHERE slot >= open_slot AND slot < open_end AND frame >= head_frame
    ORDER BY slot DESC LIMIT 1);

-- Frames below a floor that a slow worker still needs.
CREATE TABLE millrace_kept (
    log           INTEGER NOT NULL,
    next_sequence INTEGER NOT NULL,
    next_bytes    INTEGER NOT NULL,
    count         INTEGER NOT NULL,
    size          INTEGER NOT NULL,
    at            INTEGER NOT NULL,
    data          BLOB,
    UNIQUE (log, next_sequence)
);

-- Frames that join their log when they are due and it has room.
CREATE TABLE millrace_deferred (
    id    INTEGER PRIMARY KEY,
    log   INTEGER NOT NULL,
    due   INTEGER NOT NULL,
    count INTEGER NOT NULL,
    size  INTEGER NOT NULL,
    data  BLOB NOT NULL
);
CREATE INDEX millrace_deferred_by_due ON millrace_deferred (log, due);

CREATE TABLE millrace_records (
    key     BLOB NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL,
    written INTEGER NOT NULL,
    value   BLOB NOT NULL
) WITHOUT ROWID;
