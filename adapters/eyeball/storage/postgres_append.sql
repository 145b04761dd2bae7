-- A whole batch of appends as one statement. It is a function so that its plans are cached
-- without prepared statements, which PgBouncer's transaction mode cannot carry.

CREATE FUNCTION eyeball.append(batch jsonb) RETURNS bigint[]  -- the ids of refused appends
LANGUAGE plpgsql
-- Plans are made while tables are still empty, and then kept.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off
SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
AS $$
DECLARE
    written bigint[];
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    -- Each element is the port's Append, with tuples as arrays.
    WITH given AS MATERIALIZED (
        SELECT n, (a ->> 0)::bigint AS append_id, a -> 1 AS events,
            (a #>> '{1,0,1}')::integer AS first_version,
            (a #>> '{2,0}') COLLATE "C" AS stream, a #>> '{2,1}' AS project, a #>> '{2,2}' AS tool,
            a #>> '{2,3}' AS user_id, a #>> '{2,4}' AS status,
            (a #> '{2,5}')::boolean AS outcome_unknown, (a #> '{2,6}')::boolean AS replayed,
            (a #> '{2,7}')::integer AS version, a #>> '{2,8}' AS record,
            (a #>> '{3,0}') COLLATE "C" AS digest, a #>> '{3,1}' AS fingerprint,
            (a #>> '{3,2}')::bigint AS claimed_at, (a #>> '{3,3}')::bigint AS key_expires_at,
            a #>> '{4,3}' AS owner, (a #>> '{4,4}')::bigint AS lease_expires_at,
            a #>> '{5,0}' AS topic, (a #>> '{5,1}')::bigint AS closed_at,
            a #>> '{5,2}' AS settlement
        FROM jsonb_array_elements(batch) WITH ORDINALITY AS element (a, n)
        WHERE (a #>> '{1,0,1}')::integer - 1 = coalesce(
            (SELECT max(version) FROM eyeball.events WHERE stream = a #>> '{2,0}'), 0)
    ),
    -- All keys in order, then all streams in order: any other order deadlocks.
    claimed AS (
        INSERT INTO eyeball.keys AS held
        SELECT DISTINCT ON (digest) digest, fingerprint, claimed_at, key_expires_at, stream
        FROM given
        -- Looking first keeps a replay from locking, and so writing, the row.
        WHERE digest IS NOT NULL AND NOT EXISTS (
            SELECT FROM eyeball.keys WHERE digest = given.digest AND expires_at > given.claimed_at)
        ORDER BY digest, n
        ON CONFLICT (digest) DO UPDATE SET fingerprint = excluded.fingerprint,
            claimed_at = excluded.claimed_at, expires_at = excluded.expires_at,
            execution_id = excluded.execution_id
        WHERE held.expires_at <= excluded.claimed_at
        RETURNING execution_id
    ),
    firsts AS (
        INSERT INTO eyeball.events
        SELECT stream, first_version, events #>> '{0,2}', append_id, events #>> '{0,3}'
        FROM given WHERE digest IS NULL OR stream IN (SELECT execution_id FROM claimed)
        ORDER BY stream, n
        ON CONFLICT DO NOTHING
        RETURNING append_id
    ),
    won AS MATERIALIZED (
        SELECT * FROM given WHERE (append_id IN (SELECT append_id FROM firsts)) IS TRUE
    ),
    rest AS (
        INSERT INTO eyeball.events
        SELECT stream, first_version + i, events -> i ->> 2, append_id, events -> i ->> 3
        FROM won, generate_series(1, version - first_version) AS i
    ),
    unsealed AS (
        INSERT INTO eyeball.unsealed (size, events)
        SELECT count(*), json_agg((events -> i) - 3 ORDER BY n, i)
        FROM won, generate_series(0, version - first_version) AS i
        HAVING count(*) > 0
    ),
    opened AS (
        INSERT INTO eyeball.executions
        SELECT stream, project, tool, user_id, status, outcome_unknown, replayed, version, record
        FROM won WHERE first_version = 1
    ),
    changed AS (
        UPDATE eyeball.executions AS old SET status = won.status, replayed = won.replayed,
            outcome_unknown = won.outcome_unknown, version = won.version,
            record = CASE WHEN won.record = '' THEN old.record ELSE won.record END
        FROM won WHERE first_version > 1 AND old.execution_id = won.stream
    ),
    leased AS (
        INSERT INTO eyeball.leases
        SELECT stream, project, tool, owner, lease_expires_at
        FROM won WHERE lease_expires_at IS NOT NULL
        ON CONFLICT (execution_id) DO UPDATE
        SET owner = excluded.owner, expires_at = excluded.expires_at
    ),
    released AS (
        DELETE FROM eyeball.leases
        WHERE execution_id = ANY (ARRAY(SELECT stream FROM won WHERE topic IS NOT NULL))
    ),
    settled AS (
        INSERT INTO eyeball.outbox SELECT stream, settlement FROM won WHERE settlement IS NOT NULL
    ),
    announced AS (
        INSERT INTO eyeball.deliveries (endpoint_id, execution_id, topic, created_at)
        SELECT endpoint_id, stream, topic, closed_at
        FROM won JOIN eyeball.endpoints AS endpoint ON endpoint.project = won.project
        WHERE topic IS NOT NULL AND strpos(topics, topic) > 0
        ORDER BY n
    )
    SELECT coalesce(array_agg(append_id), '{}') INTO written FROM won;

    IF cardinality(written) = jsonb_array_length(batch) THEN
        RETURN '{}';
    END IF;
    -- A new snapshot, which also sees any earlier try of ours that we had to wait for.
    RETURN ARRAY(
        SELECT (a ->> 0)::bigint FROM jsonb_array_elements(batch) AS element (a)
        WHERE NOT EXISTS (
            SELECT FROM eyeball.events
            WHERE stream = a #>> '{2,0}' AND version = (a #>> '{1,0,1}')::integer
                AND append_id = (a ->> 0)::bigint));
END
$$;

-- These are read once, or are compressed already.
ALTER TABLE eyeball.unsealed ALTER events SET STORAGE EXTERNAL;
ALTER TABLE eyeball.files ALTER content SET STORAGE EXTERNAL;
