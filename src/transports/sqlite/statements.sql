-- name: begin_read
BEGIN
-- name: begin_write
BEGIN IMMEDIATE
-- name: commit
COMMIT
-- name: rollback
ROLLBACK

-- name: has_schema
SELECT 1 FROM sqlite_master WHERE name = 'millrace_schema'
-- name: schema_version
SELECT max(version) FROM millrace_schema
-- name: has_other_tables
SELECT 1 FROM sqlite_master
WHERE type = 'table' AND name NOT GLOB 'millrace_*' AND name NOT GLOB 'sqlite_*' LIMIT 1
-- name: data_version
PRAGMA data_version
-- name: free_bytes
SELECT freelist_count * page_size, (page_count - freelist_count) * page_size
FROM pragma_freelist_count, pragma_page_count, pragma_page_size, pragma_auto_vacuum
WHERE auto_vacuum = 2

-- name: find_log
SELECT name, id, max_bytes, when_full, floor_sequence, floor_bytes, head_sequence, head_bytes,
       EXISTS (SELECT 1 FROM millrace_deferred WHERE log = l.id)
FROM millrace_heads l WHERE name = ?1
-- name: list_logs
SELECT name, id, max_bytes, when_full, floor_sequence, floor_bytes, head_sequence, head_bytes,
       EXISTS (SELECT 1 FROM millrace_deferred WHERE log = l.id)
FROM millrace_heads l WHERE name IS NOT NULL ORDER BY name
-- name: create_log
INSERT INTO millrace_logs (id, name, max_bytes, when_full)
VALUES (coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'millrace_logs'), 1) + 1, ?1, ?2, ?3)
ON CONFLICT (name) DO UPDATE SET name = name WHERE 0
-- name: create_journal
INSERT INTO millrace_logs (id) SELECT id + 1 FROM millrace_logs WHERE name = ?1
-- name: set_options
UPDATE millrace_logs SET max_bytes = ?2, when_full = ?3 WHERE name = ?1
-- name: remove_log
DELETE FROM millrace_logs WHERE id IN (?1, ?1 + 1)
-- name: remove_snapshot
DELETE FROM millrace_snapshots WHERE log = ?1 + 1
-- name: remove_kept
DELETE FROM millrace_kept WHERE log = ?1
-- name: remove_deferred
DELETE FROM millrace_deferred WHERE log = ?1
-- name: pulse
SELECT l.id, l.head_sequence, j.head_sequence, (SELECT min(due) FROM millrace_deferred WHERE log = l.id)
FROM millrace_heads l JOIN millrace_heads j ON j.id = l.id + 1 WHERE l.id = ?1

-- name: snapshot
SELECT state FROM millrace_logs LEFT JOIN millrace_snapshots ON log = id WHERE id = ?1
-- name: save_snapshot
INSERT INTO millrace_snapshots VALUES (?1, ?2) ON CONFLICT (log) DO UPDATE SET state = excluded.state

-- name: open_ring
SELECT id, max_bytes, when_full, head_sequence, head_bytes, head_frame, floor_sequence, floor_bytes, floor_frame,
       first_frame, first_bytes, capacity, base, open_end
FROM millrace_heads LEFT JOIN millrace_rings ON log = id WHERE id = ?1 ORDER BY first_frame
-- name: save_head
UPDATE millrace_logs SET head_sequence = ?2, head_bytes = ?3, head_frame = ?4, open_slot = ?5, open_end = ?6 WHERE id = ?1
-- name: save_floor
UPDATE millrace_logs SET floor_sequence = ?2, floor_bytes = ?3, floor_frame = ?4 WHERE id = ?1
-- name: unused_slots
SELECT base + capacity FROM millrace_rings ORDER BY base DESC LIMIT 1
-- name: add_generation
INSERT INTO millrace_rings VALUES (?1, ?2, ?3, ?4, ?5)
-- name: prefill
WITH RECURSIVE slots (slot) AS (SELECT ?1 UNION ALL SELECT slot + 1 FROM slots WHERE slot + 1 < ?2)
INSERT INTO millrace_slots (slot) SELECT slot FROM slots
-- name: fill_slot
INSERT INTO millrace_slots VALUES (?1, ?2, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
ON CONFLICT (slot) DO UPDATE
SET frame = ?2, next_sequence = ?4, next_bytes = ?5, count = ?6, size = ?7, at = ?8, batch = ?9, seen = ?10, data = ?11
WHERE frame IS NULL OR frame < ?3
-- name: read_slot
SELECT next_sequence, next_bytes, count, size, at, CASE WHEN ?3 THEN data END, batch, seen
FROM millrace_slots WHERE slot = ?1 AND frame = ?2

-- name: keep_slot
INSERT OR IGNORE INTO millrace_kept
SELECT ?1, next_sequence, next_bytes, count, size, at, data FROM millrace_slots WHERE slot = ?2 AND frame = ?3
-- name: read_kept
SELECT next_sequence, next_bytes, count, size, at, CASE WHEN ?3 THEN data END, NULL, NULL
FROM millrace_kept WHERE log = ?1 AND next_sequence > ?2 ORDER BY next_sequence LIMIT 1
-- name: list_kept
SELECT next_sequence, count FROM millrace_kept WHERE log = ?1
-- name: drop_kept
DELETE FROM millrace_kept WHERE log = ?1 AND next_sequence = ?2

-- name: roomy_rings
SELECT id FROM millrace_heads JOIN millrace_rings r ON log = id
WHERE first_frame = (SELECT max(first_frame) FROM millrace_rings WHERE log = r.log)
  AND head_frame > first_frame AND head_frame - floor_frame <= capacity / ?3
  AND (capacity > ?1 OR head_bytes - first_bytes >= ?2)
-- name: passed_generation
SELECT base, base + capacity FROM millrace_rings r LEFT JOIN millrace_logs ON id = log
WHERE id IS NULL
   OR EXISTS (SELECT 1 FROM millrace_rings
              WHERE log = r.log AND first_frame > r.first_frame AND first_frame <= floor_frame)
LIMIT 1
-- name: slot_sizes
SELECT slot, length(data) FROM millrace_slots WHERE slot >= ?1 AND slot < ?2 ORDER BY slot LIMIT ?3
-- name: drop_slots
DELETE FROM millrace_slots WHERE slot BETWEEN ?1 AND ?2
-- name: drop_generation
DELETE FROM millrace_rings WHERE base = ?1

-- name: defer
INSERT INTO millrace_deferred (log, due, count, size, data) VALUES (?1, ?2, ?3, ?4, ?5)
-- name: next_deferred
SELECT id, due, count, size, CASE WHEN ?2 THEN data END FROM millrace_deferred WHERE log = ?1 ORDER BY due, id LIMIT 1
-- name: drop_deferred
DELETE FROM millrace_deferred WHERE id = ?1
-- name: count_deferred
SELECT sum(count * (due <= now)), sum(count * (due > now))
FROM millrace_deferred, (SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) AS now) WHERE log = ?1

-- name: scan_records
SELECT now, key, value, version, written
FROM (SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) AS now)
LEFT JOIN (SELECT * FROM millrace_records WHERE key >= ?1 AND key < ?2 ORDER BY key LIMIT ?3) ORDER BY key
-- name: record_version
SELECT version FROM millrace_records WHERE key = ?1
-- name: put_record
INSERT OR REPLACE INTO millrace_records (key, value, version, written) VALUES (?1, ?2, ?3, ?4)
-- name: erase_record
DELETE FROM millrace_records WHERE key = ?1
