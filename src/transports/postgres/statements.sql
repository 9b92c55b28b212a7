-- name: server
SELECT pg_backend_pid()::bigint, current_setting('fsync'), current_setting('full_page_writes'),
       pg_postmaster_start_time()

-- The plans are cached while tables go from empty to large and back, so only index scans will do.
-- name: configure
SELECT set_config('default_transaction_isolation', 'read committed', $1 = 1),
       set_config('enable_seqscan', 'off', $1 = 1), set_config('enable_bitmapscan', 'off', $1 = 1),
       set_config('enable_sort', 'off', $1 = 1), set_config('jit', 'off', $1 = 1),
       set_config('plan_cache_mode', 'force_generic_plan', $1 = 1), set_config('lock_timeout', '10s', $1 = 1),
       set_config('idle_in_transaction_session_timeout', '10s', $1 = 1),
       CASE WHEN $2 = 1 AND current_setting('synchronous_commit') = 'off'
            THEN set_config('synchronous_commit', 'on', $1 = 1) END
-- name: begin
BEGIN ISOLATION LEVEL READ COMMITTED
-- name: commit
COMMIT

-- name: lock_schema
SELECT pg_advisory_xact_lock(1296847939, 0)
-- name: has_schema
SELECT 1::bigint FROM pg_catalog.pg_tables WHERE schemaname = 'millrace' AND tablename = 'schema_version'
-- name: schema_version
SELECT max(version) FROM millrace.schema_version

-- name: find_log
SELECT name, id, max_bytes, when_full, f.sequence, f.bytes, h.sequence, h.bytes, millrace.first_due(id) IS NOT NULL
FROM millrace.logs l JOIN millrace.floors f ON log = id, millrace.head(l) h WHERE name = $1
-- name: list_logs
SELECT name, id, max_bytes, when_full, f.sequence, f.bytes, h.sequence, h.bytes, millrace.first_due(id) IS NOT NULL
FROM millrace.logs l JOIN millrace.floors f ON log = id, millrace.head(l) h WHERE name IS NOT NULL ORDER BY name
-- name: count_deferred
SELECT sum(count) FILTER (WHERE due <= now()), sum(count) FILTER (WHERE due > now())
FROM millrace.deferred WHERE log = $1
-- name: define
SELECT millrace.define($1, $2, $3, $4, $5 = 1)
-- name: remove
SELECT millrace.remove($1)

-- name: append
SELECT * FROM millrace.append($1, $2, $3, $4, $5)
-- For a publisher that wrote the last frame itself. If another has written since, the unique index says so.
-- repeat 8
-- name: append_next_{n}
INSERT INTO millrace.frames_{n}
SELECT id, $7, $8, $3, $4, clock_timestamp(), $2, NULL, $5 FROM millrace.logs
WHERE id = $1 AND segment = {n} AND base_sequence = $6 AND $8 <= floor_bytes + max_bytes
  AND NOT EXISTS (SELECT FROM millrace.batches WHERE id = $2)
FOR NO KEY UPDATE ON CONFLICT DO NOTHING
-- end repeat
-- name: append_all
SELECT * FROM millrace.append_all($1, $2 = 1, $3, $4, $5, $6, $7, $8)
-- name: read
SELECT next_sequence, next_bytes, count, size, at, CASE WHEN $4 > 0 THEN data END FROM millrace.read($1, $2, $3, $4)
-- name: journal
SELECT next_sequence, next_bytes, count, size, at, data, batch, seen FROM millrace.journal($1, $2, $3, $4, $5 = 1, $6)
-- name: snapshot
SELECT state FROM millrace.floors WHERE log = $1
-- name: trim
SELECT millrace.trim($1, $2, $3, $4, $5, $6, $7, $8)
-- name: relay
SELECT * FROM millrace.relay($1)
-- name: tidy
SELECT millrace.tidy($1)

-- While the snapshot stays the same, nothing was committed.
-- name: change_mark
SELECT pg_current_snapshot()::text
-- name: pulses
SELECT * FROM millrace.pulses($1)
-- name: announce
SELECT pg_notify('millrace', $1), set_config('synchronous_commit', 'off', true)

-- name: scan_records
SELECT now, key, value, version, written FROM clock_timestamp() now
LEFT JOIN (SELECT * FROM millrace.records WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3) r ON true ORDER BY key
-- name: commit_records
SELECT millrace.commit_records($1, $2, $3, $4, $5)
