-- Giving back disk. Each function does one small step, and returns whether it did.

CREATE FUNCTION millrace.table_of(s millrace.segments) RETURNS regclass LANGUAGE sql STABLE AS $$
    SELECT format('millrace.%s_%s', s.kind, s.number)::regclass
$$;

CREATE FUNCTION millrace.in_use(s millrace.segments) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_used boolean;
BEGIN
    IF s.kind = 'frames' THEN
        RETURN EXISTS (SELECT FROM millrace.logs WHERE segment = s.number)
            OR EXISTS (SELECT FROM millrace.spans WHERE segment = s.number);
    END IF;
    EXECUTE format('SELECT EXISTS (SELECT FROM %s)', millrace.table_of(s)) INTO v_used;
    RETURN v_used;
END $$;

-- Whether a segment is over a megabyte, and at most a quarter of it is still needed.
CREATE FUNCTION millrace.is_worn(s millrace.segments) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_size bigint := pg_total_relation_size(millrace.table_of(s));
    v_percent float8;
    v_live float8;
BEGIN
    IF v_size < 1048576 THEN
        RETURN false;
    END IF;
    IF s.kind = 'frames' THEN
        SELECT sum(greatest(next_bytes - greatest(first_bytes, f.bytes), 0)) INTO v_live
        FROM (SELECT log, first_bytes, next_bytes FROM millrace.spans WHERE segment = s.number
              UNION ALL
              SELECT id, base_bytes, (millrace.head(l)).bytes FROM millrace.logs l WHERE segment = s.number) parts
        JOIN millrace.floors f USING (log);
    ELSE
        v_percent := least(100, 100.0 * 2097152 / greatest(pg_relation_size(millrace.table_of(s)), 1));
        EXECUTE format('SELECT sum(128 + pg_column_size(data)) * 100 / $1 FROM %s TABLESAMPLE SYSTEM ($1)',
                       millrace.table_of(s)) INTO v_live USING v_percent;
    END IF;
    RETURN coalesce(v_live, 0) < v_size / 4;
END $$;

-- Ends logs' use of a segment that is no longer current. This stores their heads, which must outlive the frames.
CREATE FUNCTION millrace.close_logs() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_current integer := millrace.current_segment('frames');
    v_log bigint;
    l millrace.logs;
    h record;
BEGIN
    FOR v_log IN SELECT id FROM millrace.logs WHERE segment <> v_current ORDER BY id LIMIT 100 LOOP
        l := millrace.open_log(v_log, true);
        h := millrace.head(l);
        INSERT INTO millrace.spans SELECT l.id, l.segment, l.base_sequence, l.base_bytes, h.sequence, h.bytes
        WHERE h.sequence > l.base_sequence;
        UPDATE millrace.logs SET segment = NULL, base_sequence = h.sequence, base_bytes = h.bytes WHERE id = l.id;
    END LOOP;
    RETURN v_log IS NOT NULL;
END $$;

-- Copies some of what a worn segment still holds to where it can stay.
CREATE FUNCTION millrace.evacuate(s millrace.segments) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_budget bigint := 8388608;
    v_floor bigint;
    span millrace.spans;
    f millrace.kept;
BEGIN
    IF s.kind = 'deferred' THEN
        IF NOT pg_try_advisory_xact_lock(1296847939, 2) THEN
            RETURN false;
        END IF;
        EXECUTE format('WITH moved AS (DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
                            SELECT ctid FROM (SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before
                                              FROM %1$s LIMIT 2000) sized WHERE before < $2)) RETURNING *)
                        INSERT INTO millrace.deferred SELECT id, log, due, $1, count, size, data FROM moved',
                       millrace.table_of(s)) USING millrace.current_segment('deferred'), v_budget;
        RETURN true;
    END IF;
    FOR span IN SELECT * FROM millrace.spans WHERE segment = s.number LIMIT 100 LOOP
        -- The floor must stay where it is, and a journal's is guarded by its queue's row.
        PERFORM FROM millrace.floors WHERE log = span.log - span.log % 2 FOR NO KEY UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        SELECT sequence INTO v_floor FROM millrace.floors WHERE log = span.log;
        FOR f IN SELECT * FROM millrace.read(span.log, greatest(span.first_sequence, v_floor), span.next_sequence, v_budget)
        LOOP
            INSERT INTO millrace.kept VALUES (f.*) ON CONFLICT DO NOTHING;
            v_budget := v_budget - f.size;
        END LOOP;
        IF v_budget <= 0 AND f.next_sequence < span.next_sequence THEN
            UPDATE millrace.spans SET first_sequence = f.next_sequence, first_bytes = f.next_bytes
            WHERE log = span.log AND next_sequence = span.next_sequence;
        ELSE
            DELETE FROM millrace.spans WHERE log = span.log AND next_sequence = span.next_sequence;
        END IF;
        EXIT WHEN v_budget <= 0;
    END LOOP;
    RETURN v_floor IS NOT NULL;
END $$;

-- TRUNCATE is not hidden from older snapshots, so a segment rests first: a dump that has taken its snapshot gets
-- that long to take its locks. The lock is never waited for, since everyone else would then wait behind it, and
-- the check is made again under it, since a writer may have committed in between.
CREATE FUNCTION millrace.recycle(s millrace.segments, p_rest interval) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF s.unused_since IS NULL THEN
        UPDATE millrace.segments SET unused_since = clock_timestamp() WHERE kind = s.kind AND number = s.number;
        RETURN false;
    END IF;
    IF clock_timestamp() - s.unused_since < p_rest THEN
        RETURN false;
    END IF;
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE NOWAIT', millrace.table_of(s));
    IF NOT millrace.in_use(s) THEN
        IF s.kind = 'frames' THEN
            DELETE FROM millrace.recycled_batches WHERE at < now() - interval '2 min';
            EXECUTE format('INSERT INTO millrace.recycled_batches (ids)
                            SELECT array_agg(batch) FROM %s WHERE log %% 2 = 0 AND at > now() - $1',
                           millrace.table_of(s)) USING interval '2 min';
        END IF;
        EXECUTE format('TRUNCATE %s', millrace.table_of(s));
    END IF;
    UPDATE millrace.segments SET unused_since = NULL WHERE kind = s.kind AND number = s.number;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- Moves on from the current segment when it is worn or, for frames, large. The fewer are empty, the larger that is.
CREATE FUNCTION millrace.rotate(s millrace.segments, p_age interval) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_next integer;
    v_empty integer;
BEGIN
    SELECT min(number), count(*) INTO v_next, v_empty FROM millrace.segments other
    WHERE kind = s.kind AND NOT current AND pg_relation_size(millrace.table_of(other)) = 0;
    IF v_next IS NULL AND s.kind = 'deferred' THEN
        SELECT number INTO v_next FROM millrace.segments other
        WHERE kind = s.kind AND NOT current AND millrace.in_use(other) AND NOT millrace.is_worn(other) LIMIT 1;
    END IF;
    IF v_next IS NULL OR NOT (
        (s.kind = 'frames' AND pg_total_relation_size(millrace.table_of(s)) > 4294967296 >> v_empty)
        OR (clock_timestamp() - s.since >= p_age AND millrace.is_worn(s))) THEN
        RETURN false;
    END IF;
    UPDATE millrace.segments SET current = (number = v_next), since = clock_timestamp(), unused_since = NULL
    WHERE kind = s.kind AND number IN (s.number, v_next);
    DELETE FROM millrace.batches WHERE at < now() - interval '1 hour';
    RETURN true;
END $$;

-- Returns 2 if there is more to do now, 1 if there will be soon, and 0 if all is settled.
CREATE FUNCTION millrace.tidy(p_rest_ms bigint) RETURNS bigint LANGUAGE plpgsql
SET lock_timeout = '1s' SET enable_seqscan = on SET enable_sort = on AS $$
DECLARE
    v_rest interval := p_rest_ms * interval '1 ms';
    v_state bigint := 0;
    s millrace.segments;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1296847939, 1) THEN
        RETURN 1;
    END IF;
    IF millrace.close_logs() THEN
        RETURN 2;
    END IF;
    DELETE FROM millrace.spans p USING millrace.floors f WHERE f.log = p.log AND p.next_sequence <= f.sequence;
    FOR s IN SELECT * FROM millrace.segments ORDER BY current, since LOOP
        CONTINUE WHEN pg_relation_size(millrace.table_of(s)) = 0;
        IF s.current THEN
            IF millrace.rotate(s, v_rest / 2) THEN
                RETURN 2;
            END IF;
            v_state := greatest(v_state, millrace.is_worn(s)::integer);
        ELSIF NOT millrace.in_use(s) THEN
            IF millrace.recycle(s, v_rest) THEN
                RETURN 2;
            END IF;
            v_state := 1;
        ELSIF s.unused_since IS NOT NULL THEN
            UPDATE millrace.segments SET unused_since = NULL WHERE kind = s.kind AND number = s.number;
            v_state := 1;
        ELSIF millrace.is_worn(s) THEN
            IF clock_timestamp() - s.since >= v_rest / 4 AND millrace.evacuate(s) THEN
                RETURN 2;
            END IF;
            v_state := 1;
        END IF;
    END LOOP;
    RETURN v_state;
END $$;
