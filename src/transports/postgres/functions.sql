-- The functions expect READ COMMITTED: after taking a lock, the next statement must see its last holder's work.

CREATE FUNCTION millrace.open_log(p_log bigint, p_lock boolean) RETURNS millrace.logs LANGUAGE plpgsql AS $$
DECLARE
    l millrace.logs;
BEGIN
    IF p_lock THEN
        SELECT * INTO l FROM millrace.logs WHERE id = p_log FOR NO KEY UPDATE;
    ELSE
        SELECT * INTO l FROM millrace.logs WHERE id = p_log;
    END IF;
    IF NOT FOUND THEN
        RAISE 'no such log' USING ERRCODE = 'MR001';
    END IF;
    RETURN l;
END $$;

CREATE FUNCTION millrace.head(l millrace.logs, OUT sequence bigint, OUT bytes bigint, OUT token bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE l.segment
    -- repeat 8
    WHEN {n} THEN
        SELECT next_sequence, next_bytes, batch INTO sequence, bytes, token FROM millrace.frames_{n}
        WHERE log = l.id ORDER BY next_sequence - count DESC LIMIT 1;
    -- end repeat
    ELSE
    END CASE;
    IF sequence IS NULL OR sequence < l.base_sequence THEN
        sequence := l.base_sequence;
        bytes := l.base_bytes;
        token := NULL;
    END IF;
END $$;

CREATE FUNCTION millrace.current_segment(p_kind text) RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT number FROM millrace.segments WHERE kind = p_kind AND current);
END $$;

-- Stores a frame in a locked log, and returns the log's open segment.
CREATE FUNCTION millrace.put(p_segment integer, f millrace.kept) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    IF p_segment IS NULL THEN
        p_segment := millrace.current_segment('frames');
        UPDATE millrace.logs SET segment = p_segment WHERE id = f.log;
    END IF;
    CASE p_segment
    -- repeat 8
    WHEN {n} THEN INSERT INTO millrace.frames_{n} VALUES (f.*);
    -- end repeat
    END CASE;
    RETURN p_segment;
END $$;

CREATE FUNCTION millrace.has_room(l millrace.logs, p_head_bytes bigint, p_more bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_floor bigint;
BEGIN
    IF p_head_bytes - l.floor_bytes + p_more <= l.max_bytes THEN
        RETURN true;
    END IF;
    SELECT bytes INTO v_floor FROM millrace.floors WHERE log = l.id;
    UPDATE millrace.logs SET floor_bytes = v_floor WHERE id = l.id AND floor_bytes < v_floor;
    RETURN p_head_bytes = v_floor OR p_head_bytes - v_floor + p_more <= l.max_bytes;
END $$;

CREATE FUNCTION millrace.define(p_log bigint, p_name text, p_max_bytes bigint, p_when_full text, p_replace boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO millrace.logs (id, name, max_bytes, when_full) VALUES (p_log, p_name, p_max_bytes, p_when_full)
    ON CONFLICT (name) DO NOTHING;
    IF FOUND THEN
        INSERT INTO millrace.logs (id) VALUES (p_log + 1);
        INSERT INTO millrace.floors (log) VALUES (p_log), (p_log + 1);
    ELSIF p_replace THEN
        UPDATE millrace.logs SET max_bytes = p_max_bytes, when_full = p_when_full WHERE name = p_name;
    END IF;
END $$;

CREATE FUNCTION millrace.remove(p_log bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1296847939, 1);
    DELETE FROM millrace.logs WHERE id IN (p_log, p_log + 1);
    DELETE FROM millrace.floors WHERE log IN (p_log, p_log + 1);
    DELETE FROM millrace.spans WHERE log IN (p_log, p_log + 1);
    DELETE FROM millrace.kept WHERE log IN (p_log, p_log + 1);
    DELETE FROM millrace.deferred WHERE log = p_log;
END $$;

-- The first try at one frame for one log. It gives where the frame ended, or nulls to ask for append_all.
CREATE FUNCTION millrace.append(p_log bigint, p_batch bigint, p_count bigint, p_size bigint, p_data bytea,
                                OUT v_segment integer, OUT v_base bigint, OUT v_sequence bigint, OUT v_bytes bigint)
LANGUAGE plpgsql AS $$
DECLARE
    v_limit bigint;
BEGIN
    SELECT segment, base_sequence, floor_bytes + max_bytes - p_size INTO v_segment, v_base, v_limit FROM millrace.logs
    WHERE id = p_log FOR NO KEY UPDATE;
    CASE v_segment
    -- repeat 8
    WHEN {n} THEN
        INSERT INTO millrace.frames_{n}
        SELECT p_log, next_sequence + p_count, next_bytes + p_size, p_count, p_size, clock_timestamp(), p_batch, NULL, p_data
        FROM (SELECT next_sequence, next_bytes FROM millrace.frames_{n}
              WHERE log = p_log ORDER BY next_sequence - count DESC LIMIT 1) head
        WHERE next_bytes <= v_limit AND NOT EXISTS (SELECT FROM millrace.batches WHERE id = p_batch)
        RETURNING next_sequence, next_bytes INTO v_sequence, v_bytes;
    -- end repeat
    ELSE
    END CASE;
END $$;

-- Looks back from a log's head for a batch's frame, as far as an hour.
CREATE FUNCTION millrace.was_stored(p_log bigint, p_batch bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT batch = p_batch FROM millrace.frames
                     WHERE log = p_log AND (batch = p_batch OR at < now() - interval '1 hour')
                     ORDER BY next_sequence - count DESC LIMIT 1), false)
        OR EXISTS (SELECT FROM millrace.recycled_batches WHERE p_batch = ANY (ids));
END $$;

-- Stores every part or none, and returns the log that is full if there is one. The parts are sorted by log, which
-- is the order that locks are taken in. A part whose delay in milliseconds is not negative is deferred.
CREATE FUNCTION millrace.append_all(
    p_batch bigint, p_resend boolean, p_logs bigint[], p_counts bigint[], p_sizes bigint[], p_delays bigint[],
    p_not_before bigint[], p_data bytea[], OUT full_log bigint, OUT full_bytes bigint, OUT full_policy text)
LANGUAGE plpgsql AS $$
DECLARE
    l millrace.logs;
    h record;
    v_logs millrace.logs[];
    v_sequences bigint[];
    v_offsets bigint[];
    v_more bigint := 0;
    v_witness bigint := p_logs[array_position(p_delays, -1::bigint)];  -- a log that the batch leaves a frame in
    k integer := 0;
BEGIN
    FOR i IN 1 .. cardinality(p_logs) LOOP
        v_more := v_more + CASE WHEN p_delays[i] < 0 THEN p_sizes[i] ELSE 0 END;
        CONTINUE WHEN p_logs[i + 1] = p_logs[i];
        l := millrace.open_log(p_logs[i], true);
        h := millrace.head(l);
        IF full_log IS NULL AND v_more > 0 AND NOT millrace.has_room(l, h.bytes, v_more) THEN
            full_log := l.id;
            full_bytes := l.max_bytes;
            full_policy := l.when_full;
        END IF;
        k := k + 1;
        v_logs[k] := l;
        v_sequences[k] := h.sequence;
        v_offsets[k] := h.bytes;
        v_more := 0;
    END LOOP;

    IF EXISTS (SELECT FROM millrace.batches WHERE id = p_batch AND (stored OR NOT p_resend)) THEN
        full_log := NULL;
        RETURN;
    END IF;
    IF p_resend THEN
        IF millrace.was_stored(v_witness, p_batch) THEN
            full_log := NULL;
            RETURN;
        END IF;
    END IF;
    -- The first try may still be on its way, and deferred frames do not keep their batch.
    IF p_resend OR v_witness IS NULL THEN
        INSERT INTO millrace.batches VALUES (p_batch, full_log IS NULL)
        ON CONFLICT (id) DO UPDATE SET stored = excluded.stored;
    END IF;
    IF full_log IS NOT NULL THEN
        RETURN;
    END IF;

    k := 0;
    FOR i IN 1 .. cardinality(p_logs) LOOP
        IF p_logs[i] IS DISTINCT FROM p_logs[i - 1] THEN
            k := k + 1;
            l := v_logs[k];
        END IF;
        IF p_delays[i] >= 0 THEN
            INSERT INTO millrace.deferred (log, due, segment, count, size, data)
            VALUES (l.id,
                    greatest(clock_timestamp() + p_delays[i] * interval '1 ms',
                             timestamptz 'epoch' + p_not_before[i] * interval '1 ms'),
                    millrace.current_segment('deferred'), p_counts[i], p_sizes[i], p_data[i]);
            CONTINUE;
        END IF;
        v_sequences[k] := v_sequences[k] + p_counts[i];
        v_offsets[k] := v_offsets[k] + p_sizes[i];
        l.segment := millrace.put(l.segment, (l.id, v_sequences[k], v_offsets[k], p_counts[i], p_sizes[i],
                                              clock_timestamp(), p_batch, NULL, p_data[i])::millrace.kept);
    END LOOP;
END $$;

CREATE FUNCTION millrace.frames_in(p_segment integer, p_log bigint, p_after bigint, p_until bigint, p_rows integer)
RETURNS SETOF millrace.kept LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE p_segment
    -- repeat 8
    WHEN {n} THEN
        RETURN QUERY SELECT * FROM millrace.frames_{n}
        WHERE log = p_log AND next_sequence > p_after AND next_sequence - count < p_until
          AND next_sequence - count >= coalesce((SELECT next_sequence - count FROM millrace.frames_{n}
                                                 WHERE log = p_log AND next_sequence - count <= p_after
                                                 ORDER BY next_sequence - count DESC LIMIT 1), p_after)
        ORDER BY next_sequence - count LIMIT p_rows;
    -- end repeat
    ELSE
        RETURN QUERY SELECT * FROM millrace.kept
        WHERE log = p_log AND next_sequence > p_after AND next_sequence <= p_until ORDER BY next_sequence LIMIT p_rows;
    END CASE;
END $$;

-- The frames that overlap [p_first, p_end), until they add up to p_bytes. Being STABLE, it sees one snapshot. It
-- touches only the segments that hold them, so the others stay free to be truncated.
CREATE FUNCTION millrace.read(p_log bigint, p_first bigint, p_end bigint, p_bytes bigint)
RETURNS SETOF millrace.kept LANGUAGE plpgsql STABLE AS $$
DECLARE
    unbounded CONSTANT bigint := 9223372036854775807;
    l millrace.logs;
    s millrace.spans;
    f millrace.kept;
    v_segment integer;
    v_until bigint;
    v_rows integer := 8;
    v_seen integer;
BEGIN
    SELECT * INTO l FROM millrace.logs WHERE id = p_log;
    IF NOT FOUND THEN
        RAISE 'no such log' USING ERRCODE = 'MR001';
    END IF;
    WHILE p_first < p_end LOOP
        IF p_first >= l.base_sequence THEN
            EXIT WHEN l.segment IS NULL;
            v_segment := l.segment;
            v_until := unbounded;
        ELSE
            SELECT * INTO s FROM millrace.spans WHERE log = p_log AND next_sequence > p_first
            ORDER BY next_sequence LIMIT 1;
            IF s.first_sequence <= p_first THEN
                v_segment := s.segment;
                v_until := s.next_sequence;
            ELSE
                v_segment := NULL;
                v_until := coalesce(s.first_sequence, l.base_sequence);
            END IF;
        END IF;
        v_seen := 0;
        FOR f IN SELECT * FROM millrace.frames_in(v_segment, p_log, p_first, v_until, v_rows) LOOP
            IF f.next_sequence - f.count >= p_end THEN
                RETURN;
            END IF;
            RETURN NEXT f;
            p_first := f.next_sequence;
            p_bytes := p_bytes - f.size;
            IF p_bytes <= 0 THEN
                RETURN;
            END IF;
            v_seen := v_seen + 1;
        END LOOP;
        IF v_seen < v_rows THEN
            p_first := v_until;
        END IF;
        v_rows := least(v_rows * 4, 256);
    END LOOP;
END $$;

-- Writes an entry in a queue's journal, if there is one to write, and returns the entries from p_since on. The
-- first row is no entry: it holds the latest version, the time, and the queue's head. While the lock is held the
-- answer is kept small enough for a socket's buffer, so a frozen client cannot keep it.
CREATE FUNCTION millrace.journal(
    p_log bigint, p_since bigint, p_data bytea, p_token bigint, p_durable boolean, p_if_head_above bigint)
RETURNS SETOF millrace.kept LANGUAGE plpgsql AS $$
DECLARE
    j millrace.logs := millrace.open_log(p_log + 1, p_data <> '');
    tail record := millrace.head(j);
    v_head bigint := (millrace.head(millrace.open_log(p_log, false))).sequence;
    v_writes boolean := p_data <> '' AND
        (p_if_head_above IS NULL OR (tail.sequence = p_since AND v_head > p_if_head_above));
    entry millrace.kept := (j.id, tail.sequence + v_writes::integer, tail.bytes + length(p_data), 1, length(p_data),
                            clock_timestamp(), p_token, v_head, p_data);
    v_setting text;
BEGIN
    IF NOT p_durable THEN
        v_setting := set_config('synchronous_commit', 'off', true);
    END IF;
    IF v_writes THEN
        j.segment := millrace.put(j.segment, entry);
    END IF;
    RETURN NEXT (j.id, entry.next_sequence, 0::bigint, 0, 0, entry.at, NULL::bigint, v_head, NULL::bytea);
    IF tail.sequence = p_since AND tail.token IS NOT NULL THEN
        RETURN NEXT (j.id, p_since, 0::bigint, 1, 0, entry.at, tail.token, NULL::bigint, NULL::bytea);
        IF v_writes THEN
            entry.data := NULL;
            RETURN NEXT entry;
        END IF;
    ELSE
        RETURN QUERY SELECT * FROM millrace.read(j.id, greatest(p_since - 1, 0), entry.next_sequence,
                                                 CASE WHEN p_data <> '' THEN 4096 ELSE 1048576 END);
    END IF;
END $$;

-- Raises a log's floor, keeping aside the frames that overlap a pinned range. With a version, it first stores what
-- the journal came to at that entry, and does nothing unless the entry is the one that the caller saw.
CREATE FUNCTION millrace.trim(
    p_log bigint, p_sequence bigint, p_bytes bigint, p_pin_firsts bigint[], p_pin_ends bigint[],
    p_version bigint, p_token bigint, p_state bytea)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_floor bigint;
    v_before bigint;
BEGIN
    SELECT sequence INTO v_floor FROM millrace.floors WHERE log = p_log FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE 'no such log' USING ERRCODE = 'MR001';
    END IF;
    IF p_version IS NOT NULL THEN
        SELECT next_bytes - size INTO v_before FROM millrace.read(p_log + 1, p_version - 1, p_version, 0)
        WHERE batch = p_token;
        UPDATE millrace.floors SET sequence = p_version - 1, bytes = v_before, state = p_state
        WHERE log = p_log + 1 AND sequence < p_version AND v_before IS NOT NULL;
        IF NOT FOUND THEN
            RETURN;
        END IF;
        DELETE FROM millrace.kept WHERE log = p_log + 1 AND next_sequence < p_version;
    END IF;
    IF p_sequence > v_floor THEN
        FOR i IN 1 .. cardinality(p_pin_firsts) LOOP
            CONTINUE WHEN p_pin_firsts[i] >= p_sequence OR p_pin_ends[i] <= v_floor;
            INSERT INTO millrace.kept
            SELECT * FROM millrace.read(p_log, greatest(p_pin_firsts[i], v_floor), least(p_pin_ends[i], p_sequence),
                                        9223372036854775807)
            ON CONFLICT DO NOTHING;
        END LOOP;
        UPDATE millrace.floors SET sequence = p_sequence, bytes = p_bytes WHERE log = p_log;
    END IF;
    DELETE FROM millrace.kept k WHERE log = p_log AND next_sequence <= greatest(v_floor, p_sequence)
    AND NOT EXISTS (SELECT FROM unnest(p_pin_firsts, p_pin_ends) pin (first_sequence, end_sequence)
                    WHERE first_sequence < k.next_sequence AND k.next_sequence - k.count < end_sequence);
END $$;

CREATE FUNCTION millrace.first_due(p_log bigint) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT due FROM millrace.deferred WHERE log = p_log ORDER BY due LIMIT 1);
END $$;

-- Moves due frames into their log. The log's lock makes this the only relay.
CREATE FUNCTION millrace.relay(p_log bigint, OUT moved boolean, OUT blocked boolean, OUT wait_ms bigint)
LANGUAGE plpgsql AS $$
DECLARE
    l millrace.logs;
    h record;
    d millrace.deferred;
    v_start bigint;
    v_now timestamptz := clock_timestamp();
    v_due timestamptz := millrace.first_due(p_log);
BEGIN
    IF v_due <= v_now THEN
        PERFORM pg_advisory_xact_lock_shared(1296847939, 2);
        l := millrace.open_log(p_log, true);
        h := millrace.head(l);
        v_start := h.bytes;
        FOR d IN SELECT * FROM millrace.deferred WHERE log = p_log AND due <= v_now ORDER BY due, id LIMIT 1000 LOOP
            blocked := NOT millrace.has_room(l, h.bytes, d.size);
            EXIT WHEN blocked OR h.bytes - v_start > 4194304;
            h.sequence := h.sequence + d.count;
            h.bytes := h.bytes + d.size;
            l.segment := millrace.put(l.segment, (p_log, h.sequence, h.bytes, d.count, d.size,
                                                  clock_timestamp(), NULL, NULL, d.data)::millrace.kept);
            DELETE FROM millrace.deferred WHERE log = p_log AND due = d.due AND id = d.id AND segment = d.segment;
            moved := true;
        END LOOP;
        v_due := millrace.first_due(p_log);
    END IF;
    wait_ms := ceil(date_part('epoch', v_due - clock_timestamp()) * 1000);
END $$;

CREATE FUNCTION millrace.pulses(p_logs bigint[])
RETURNS TABLE (log bigint, head bigint, version bigint, due timestamptz) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT l.id, (millrace.head(l)).sequence, (millrace.head(j)).sequence, millrace.first_due(l.id)
    FROM millrace.logs l JOIN millrace.logs j ON j.id = l.id + 1 WHERE l.id = ANY (p_logs);
END $$;

-- Each action is 0 to put, 1 to erase or 2 to check; an expected version of 0 is "absent", and -1 is "any".
CREATE FUNCTION millrace.commit_records(
    p_version bigint, p_actions bigint[], p_keys bytea[], p_expected bigint[], p_values bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- A row lock cannot guard a record that is absent. Keys share 64 locks, taken in order.
    PERFORM pg_advisory_xact_lock(1296847940, bucket)
    FROM (SELECT DISTINCT get_byte(sha256(key), 0) % 64 AS bucket FROM unnest(p_keys) key ORDER BY 1) buckets;
    FOR i IN 1 .. cardinality(p_keys) LOOP
        CONTINUE WHEN p_expected[i] = -1;
        IF p_expected[i] <> coalesce((SELECT version FROM millrace.records WHERE key = p_keys[i]), 0) THEN
            RETURN false;
        END IF;
    END LOOP;
    FOR i IN 1 .. cardinality(p_keys) LOOP
        IF p_actions[i] = 0 THEN
            INSERT INTO millrace.records VALUES (p_keys[i], p_version, clock_timestamp(), p_values[i])
            ON CONFLICT (key) DO UPDATE SET version = excluded.version, written = excluded.written, value = excluded.value;
        ELSIF p_actions[i] = 1 THEN
            DELETE FROM millrace.records WHERE key = p_keys[i];
        END IF;
    END LOOP;
    RETURN true;
END $$;
