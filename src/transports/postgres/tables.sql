-- Millrace schema for PostgreSQL, version 1.

DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'millrace') THEN
        CREATE SCHEMA millrace;
    END IF;
END $$;

CREATE TABLE millrace.schema_version (version bigint NOT NULL);
INSERT INTO millrace.schema_version VALUES (1);

-- A queue is two logs: its messages, with a name and an even id, and its journal of leases, with the next id.
-- An append locks this row and does not update it. The head is the last frame in the open segment, else the base.
CREATE TABLE millrace.logs (
    id            bigint PRIMARY KEY,
    name          text COLLATE "C" UNIQUE,
    max_bytes     bigint NOT NULL DEFAULT 0,
    when_full     text NOT NULL DEFAULT 'block',
    segment       integer,
    base_sequence bigint NOT NULL DEFAULT 0,
    base_bytes    bigint NOT NULL DEFAULT 0,
    floor_bytes   bigint NOT NULL DEFAULT 0  -- a copy, brought up to date when the log seems full
) WITH (fillfactor = 50, vacuum_truncate = off);

-- Nothing below a log's floor is needed, unless it is in millrace.kept. A journal's row holds what it came to.
CREATE TABLE millrace.floors (
    log      bigint PRIMARY KEY,
    sequence bigint NOT NULL DEFAULT 0,
    bytes    bigint NOT NULL DEFAULT 0,
    state    bytea NOT NULL DEFAULT ''
) WITH (fillfactor = 50, vacuum_truncate = off);

-- Where a log's frames lie, before those in its open segment.
CREATE TABLE millrace.spans (
    log            bigint NOT NULL,
    segment        integer NOT NULL,
    first_sequence bigint NOT NULL,
    first_bytes    bigint NOT NULL,
    next_sequence  bigint NOT NULL,
    next_bytes     bigint NOT NULL,
    PRIMARY KEY (log, next_sequence)
) WITH (vacuum_truncate = off);

-- Frames that are needed for longer than the rest of their segment.
-- A frame holds the messages numbered from next_sequence - count up to next_sequence.
CREATE TABLE millrace.kept (
    log           bigint NOT NULL,
    next_sequence bigint NOT NULL,
    next_bytes    bigint NOT NULL,
    count         integer NOT NULL,
    size          integer NOT NULL,
    at            timestamptz NOT NULL,
    batch         bigint,
    seen          bigint,
    data          bytea,
    PRIMARY KEY (log, next_sequence)
) WITH (toast_tuple_target = 8160);
ALTER TABLE millrace.kept ALTER data SET STORAGE EXTERNAL;
CREATE INDEX ON millrace.kept (log, (next_sequence - count));

-- The ring. A segment is only appended to, and is truncated when no log refers to it, so it needs no vacuum.
-- repeat 8
CREATE TABLE millrace.frames_{n} (LIKE millrace.kept INCLUDING STORAGE)
WITH (toast_tuple_target = 8160, autovacuum_enabled = off, toast.autovacuum_enabled = off);
CREATE UNIQUE INDEX ON millrace.frames_{n} (log, (next_sequence - count));
-- end repeat

CREATE VIEW millrace.frames AS
-- repeat 8
SELECT * FROM millrace.frames_{n} UNION ALL
-- end repeat
SELECT * FROM millrace.kept;

-- Frames that join their log when they are due and it has room. Their tables are reused in turn too, so that
-- deleted rows do not pile up behind an old snapshot.
CREATE SEQUENCE millrace.deferred_ids;
CREATE TABLE millrace.deferred (
    id      bigint NOT NULL DEFAULT nextval('millrace.deferred_ids'),
    log     bigint NOT NULL,
    due     timestamptz NOT NULL,
    segment integer NOT NULL,
    count   integer NOT NULL,
    size    integer NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (log, due, id, segment)
) PARTITION BY LIST (segment);
ALTER TABLE millrace.deferred ALTER data SET STORAGE EXTERNAL;
-- repeat 3
CREATE TABLE millrace.deferred_{n} PARTITION OF millrace.deferred FOR VALUES IN ({n}) WITH (vacuum_truncate = off);
-- end repeat

CREATE TABLE millrace.segments (
    kind         text NOT NULL,
    number       integer NOT NULL,
    current      boolean NOT NULL,  -- new rows go here
    since        timestamptz NOT NULL DEFAULT now(),  -- when that last changed
    unused_since timestamptz,
    PRIMARY KEY (kind, number)
) WITH (fillfactor = 50, vacuum_truncate = off);
INSERT INTO millrace.segments SELECT 'frames', n, n = 0 FROM generate_series(0, 7) n;
INSERT INTO millrace.segments SELECT 'deferred', n, n = 0 FROM generate_series(0, 2) n;

-- Batches that must not be stored again, and that their frames alone would not show.
CREATE TABLE millrace.batches (
    id     bigint PRIMARY KEY,
    stored boolean NOT NULL,  -- if not, it found its queue full
    at     timestamptz NOT NULL DEFAULT now()
) WITH (vacuum_truncate = off);
CREATE INDEX ON millrace.batches (at);

-- The recent batches of each truncated segment, which a publisher may yet send again.
CREATE TABLE millrace.recycled_batches (
    at  timestamptz NOT NULL DEFAULT now(),
    ids bigint[]
) WITH (vacuum_truncate = off);

CREATE TABLE millrace.records (
    key     bytea PRIMARY KEY,
    version bigint NOT NULL,
    written timestamptz NOT NULL,
    value   bytea NOT NULL
) WITH (fillfactor = 50, vacuum_truncate = off);
