SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA eyeball;

CREATE FUNCTION eyeball.append_batch(batch jsonb, texts text[], own boolean DEFAULT true) RETURNS bigint[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
DECLARE
    notices text := texts[cardinality(texts)];
    setting text;
    won bigint[];
    with_key bigint[];
    without_key bigint[] := '{}';
    erased text[];
    updated integer;
BEGIN
    IF own AND current_setting('synchronous_commit') = 'off' THEN
        setting := set_config('synchronous_commit', 'on', true);
    END IF;

    -- All keys in order, then all streams in order: any other order deadlocks.
    IF batch ? 'keys' THEN
        -- A host's transaction may have one of them for long: see postgres/locked_keys.py.
        IF own THEN
            setting := set_config('lock_timeout', '50ms', true);
        END IF;
        WITH claims AS MATERIALIZED (
            SELECT id, digest COLLATE "C", fingerprints, stream, replaces COLLATE "C"
            FROM jsonb_to_recordset(batch -> 'keys')
                AS k (id bigint, digest text, fingerprints text, stream text, version int, replaces text)
            WHERE version - 1 = coalesce((
                SELECT version FROM eyeball.events WHERE stream = k.stream COLLATE "C"
                ORDER BY version DESC LIMIT 1), 0)
        ),
        claimed AS (
            INSERT INTO eyeball.idempotency_keys AS held
            SELECT digest, fingerprints, stream FROM claims
            -- Looking first keeps a replay from locking, and so writing, the row.
            WHERE id NOT IN (
                SELECT id FROM claims WHERE EXISTS (
                    SELECT FROM eyeball.idempotency_keys
                    WHERE digest = claims.digest AND execution_id IS DISTINCT FROM replaces))
            ORDER BY digest
            ON CONFLICT (digest) DO UPDATE SET fingerprints = excluded.fingerprints,
                execution_id = excluded.execution_id, expires_at = NULL
            WHERE held.execution_id = (SELECT replaces FROM claims WHERE digest = held.digest)
            RETURNING digest
        )
        SELECT array_agg(id) FILTER (WHERE got), coalesce(array_agg(id) FILTER (WHERE NOT got), '{}')
        INTO with_key, without_key
        FROM (SELECT id, digest IN (SELECT digest FROM claimed) AS got FROM claims) AS outcome;
        -- A rival took one of an append's keys meanwhile. The next try will see it beforehand.
        IF with_key && without_key THEN
            RAISE serialization_failure;
        END IF;
    END IF;

    WITH given AS MATERIALIZED (
        SELECT * FROM jsonb_to_recordset(batch -> 'appends')
            AS a (id bigint, stream text, version int, events int, at int)
        WHERE id <> ALL (without_key) AND version - 1 = coalesce((
            SELECT version FROM eyeball.events WHERE stream = a.stream COLLATE "C"
            ORDER BY version DESC LIMIT 1), 0)
    ),
    firsts AS (
        INSERT INTO eyeball.events SELECT stream, version, texts[at + 1], id, texts[at + 2] FROM given
        ORDER BY stream COLLATE "C", at
        ON CONFLICT DO NOTHING
        RETURNING append_id
    ),
    standing AS MATERIALIZED (
        SELECT * FROM given WHERE (id IN (SELECT append_id FROM firsts)) IS TRUE
    ),
    rest AS (
        INSERT INTO eyeball.events
        SELECT stream, version + n, texts[at + 2 * n + 1], id, texts[at + 2 * n + 2]
        FROM (SELECT *, generate_series(1, events - 1) AS n FROM standing) AS later
    ),
    total AS (
        SELECT array_agg(id) AS ids, sum(events) AS size, string_agg(texts[at], ',') AS entries
        FROM standing
    ),
    unsealed AS (
        INSERT INTO eyeball.unsealed (size, events)
        SELECT size, '[' || entries || ']' FROM total WHERE size > 0
    )
    SELECT coalesce(ids, '{}') INTO won FROM total;

    IF batch ? 'opened' THEN
        INSERT INTO eyeball.projections
        SELECT stream, project, tool, user_id, status, error_code, unknown IS TRUE,
            awaiting IS TRUE, version
        FROM jsonb_to_recordset(batch -> 'opened') AS (
            id bigint, stream text, project text, tool text, user_id text, status text,
            error_code text, unknown boolean, awaiting boolean, version int)
        WHERE id = ANY (won);
    END IF;
    IF batch ? 'labels' THEN
        INSERT INTO eyeball.labels SELECT stream, name, value
        FROM jsonb_to_recordset(batch -> 'labels') AS (id bigint, stream text, name text, value text)
        WHERE id = ANY (won);
    END IF;
    IF batch ? 'changed' THEN
        WITH changed AS (
            UPDATE eyeball.projections SET status = p.status, error_code = p.error_code,
                outcome_unknown = unknown IS TRUE, awaiting_approval = awaiting IS TRUE,
                version = p.version
            FROM jsonb_to_recordset(batch -> 'changed') AS p (
                id bigint, stream text, status text, error_code text, unknown boolean,
                awaiting boolean, version int)
            WHERE id = ANY (won) AND execution_id = stream COLLATE "C"
            RETURNING execution_id, user_id
        )
        SELECT array_agg(execution_id) FILTER (WHERE user_id IS NULL), count(*)
        INTO erased, updated FROM changed;
        -- Pruning locks the projection too. If it came first, the next try finds no stream.
        IF updated < jsonb_array_length(batch -> 'changed') THEN
            PERFORM FROM jsonb_to_recordset(batch -> 'changed') AS p (id bigint, stream text)
            WHERE id = ANY (won) AND NOT EXISTS (
                SELECT FROM eyeball.events WHERE stream = p.stream COLLATE "C" AND version = 1);
            IF FOUND THEN
                RAISE serialization_failure;
            END IF;
        END IF;
        -- An erasure locks the projection too, so either it sees these events or we see it.
        IF erased IS NOT NULL THEN
            UPDATE eyeball.events SET payload = NULL
            WHERE stream = ANY (erased COLLATE "C") AND append_id = ANY (won) AND payload IS NOT NULL;
        END IF;
    END IF;
    IF batch ? 'jobs' THEN
        INSERT INTO eyeball.jobs
        SELECT stream, project, tool, due_at, deadline, owner, lease_until, busy_until,
            coalesce(weight, 0), deferred IS TRUE, coalesce(blocked_by, '')
        FROM jsonb_to_recordset(batch -> 'jobs') AS (
            id bigint, stream text, project text, tool text, due_at bigint, deadline bigint,
            owner text, lease_until bigint, busy_until bigint, weight bigint, deferred boolean,
            blocked_by text)
        WHERE id = ANY (won)
        ON CONFLICT (execution_id) DO UPDATE
        SET tool = excluded.tool, due_at = excluded.due_at, deadline = excluded.deadline,
            owner = excluded.owner, lease_until = excluded.lease_until,
            busy_until = excluded.busy_until, deferred = excluded.deferred,
            blocked_by = excluded.blocked_by;
    END IF;
    IF batch ? 'ended' THEN
        DELETE FROM eyeball.jobs WHERE execution_id = ANY (ARRAY(
            SELECT stream COLLATE "C" FROM jsonb_to_recordset(batch -> 'ended') AS (id bigint, stream text)
            WHERE id = ANY (won)));
    END IF;
    IF batch ? 'follow_ups' THEN
        INSERT INTO eyeball.follow_ups SELECT stream, kind, due_at
        FROM jsonb_to_recordset(batch -> 'follow_ups')
            AS (id bigint, stream text, kind text, due_at bigint)
        WHERE id = ANY (won);
    END IF;
    IF notices IS NOT NULL AND EXISTS (SELECT FROM eyeball.endpoints) THEN
        INSERT INTO eyeball.deliveries (endpoint_id, execution_id, topic, version, created_at)
        SELECT endpoint_id, stream, topic, notice.version, at
        FROM ROWS FROM (
            jsonb_to_recordset(CAST(notices AS jsonb))
                AS (id bigint, stream text, project text, topic text, version int, at bigint)
        ) WITH ORDINALITY AS notice
        JOIN eyeball.endpoints AS endpoint ON endpoint.project = notice.project COLLATE "C"
        WHERE id = ANY (won) AND strpos(' ' || topics || ' ', ' ' || topic || ' ') > 0
        ORDER BY ordinality;
    END IF;

    IF cardinality(won) = jsonb_array_length(batch -> 'appends') THEN
        RETURN '{}';
    END IF;
    -- A new snapshot, which also sees any earlier try of ours that we had to wait for.
    RETURN ARRAY(
        SELECT id FROM jsonb_to_recordset(batch -> 'appends') AS a (id bigint, stream text, version int)
        WHERE NOT EXISTS (
            SELECT FROM eyeball.events
            WHERE stream = a.stream COLLATE "C" AND version = a.version AND append_id = a.id));
END
$$;

CREATE FUNCTION eyeball.locked_keys(digests text[]) RETURNS SETOF text
    LANGUAGE plpgsql
    SET lock_timeout TO '1ms'
    AS $$
DECLARE
    candidate text;
BEGIN
    FOREACH candidate IN ARRAY digests LOOP
        BEGIN
            INSERT INTO eyeball.idempotency_keys VALUES (candidate, '', '')
            ON CONFLICT (digest) DO UPDATE SET fingerprints = '' WHERE false;
            RAISE no_data_found;
        EXCEPTION
            WHEN no_data_found THEN NULL;
            WHEN lock_not_available THEN RETURN NEXT candidate;
        END;
    END LOOP;
END
$$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE eyeball.api_keys (
    digest text NOT NULL,
    project text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    user_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);

CREATE TABLE eyeball.connections (
    connection_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    toolkit text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    sealed text NOT NULL,
    refreshing_until bigint NOT NULL,
    version integer NOT NULL,
    key_id text
);

CREATE TABLE eyeball.deliveries (
    sequence bigint NOT NULL,
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    execution_id text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL,
    created_at bigint NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    attempts text DEFAULT '[]'::text NOT NULL,
    due_at bigint DEFAULT 0,
    completed_at bigint,
    version integer,
    record_version integer
);

ALTER TABLE eyeball.deliveries ALTER COLUMN sequence ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME eyeball.deliveries_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE eyeball.endpoints (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    events text NOT NULL,
    topics text NOT NULL,
    secret text NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    version integer NOT NULL,
    owner text,
    leased_until bigint DEFAULT 0 NOT NULL,
    key_id text,
    secret_prefix text DEFAULT ''::text NOT NULL
);

CREATE TABLE eyeball.events (
    stream text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    body text NOT NULL,
    append_id bigint NOT NULL,
    payload text
);
ALTER TABLE ONLY eyeball.events ALTER COLUMN payload SET COMPRESSION lz4;

CREATE TABLE eyeball.file_holds (
    execution_id text NOT NULL COLLATE pg_catalog."C",
    file_id text NOT NULL COLLATE pg_catalog."C",
    until bigint NOT NULL
);

CREATE TABLE eyeball.files (
    file_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    owner text COLLATE pg_catalog."C",
    name text NOT NULL,
    mime_type text NOT NULL,
    size bigint NOT NULL,
    expires_at bigint NOT NULL,
    content bytea NOT NULL,
    digest text
);
ALTER TABLE ONLY eyeball.files ALTER COLUMN content SET STORAGE EXTERNAL;

CREATE TABLE eyeball.follow_ups (
    execution_id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    due_at bigint NOT NULL
);

CREATE TABLE eyeball.format (
    version integer NOT NULL
);

CREATE TABLE eyeball.idempotency_keys (
    digest text NOT NULL COLLATE pg_catalog."C",
    fingerprints text NOT NULL,
    execution_id text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint
);

CREATE TABLE eyeball.jobs (
    execution_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    due_at bigint,
    deadline bigint NOT NULL,
    owner text,
    lease_until bigint,
    busy_until bigint,
    weight bigint NOT NULL,
    deferred boolean NOT NULL,
    blocked_by text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE eyeball.labels (
    execution_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE eyeball.ledger (
    "position" bigint NOT NULL,
    digest bytea NOT NULL,
    stream text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL
);

CREATE TABLE eyeball.pauses (
    pause_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    tool text,
    user_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    until bigint,
    paused_by text
);

CREATE TABLE eyeball.projections (
    execution_id text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    error_code text COLLATE pg_catalog."C",
    outcome_unknown boolean NOT NULL,
    awaiting_approval boolean NOT NULL,
    version integer NOT NULL,
    stage text GENERATED ALWAYS AS (
CASE
    WHEN (status = 'running'::text) THEN 'succeeded'::text
    ELSE status
END) STORED COLLATE pg_catalog."C"
)
WITH (fillfactor='50');

CREATE TABLE eyeball.quotas (
    project text NOT NULL COLLATE pg_catalog."C",
    day bigint NOT NULL,
    spent bigint NOT NULL,
    granted bigint NOT NULL
);

CREATE TABLE eyeball.sign_ins (
    digest text NOT NULL COLLATE pg_catalog."C",
    project text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    sealed text NOT NULL
);

CREATE TABLE eyeball.unsealed (
    id bigint NOT NULL,
    size integer NOT NULL,
    events text NOT NULL
);
ALTER TABLE ONLY eyeball.unsealed ALTER COLUMN events SET STORAGE EXTERNAL;
ALTER TABLE ONLY eyeball.unsealed ALTER COLUMN events SET COMPRESSION lz4;

ALTER TABLE eyeball.unsealed ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME eyeball.unsealed_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE eyeball.workers (
    owner text NOT NULL COLLATE pg_catalog."C",
    tools text NOT NULL,
    started_at bigint NOT NULL,
    seen_at bigint NOT NULL
);

INSERT INTO eyeball.api_keys VALUES ('8d3cfb192c0ab204e8afa5399fb1f16c51df347fa6b7bb587be33b2bdc5284bb', 'default', 'kim', 'operator', 'ana', 1893715200000);

INSERT INTO eyeball.connections VALUES ('conn_01b8ea38c800000004f9067bbb11a7a2', 'default', 'ana', 'bank', 'connected', 1893715200000, NULL, 'f0Vq2qytMWkYh4kXdlliELsqQpAn3gQt1EfU6vHZd4+gW9lUsLtLprkAzEck1R1oumsgiYpsNzxs9ZwnyWbDd4M=', 0, 2, 'f132c2055dcd3174');
INSERT INTO eyeball.connections VALUES ('conn_01b8ea38c80000000595ea3052aa3298', 'default', 'ana', 'google-drive', 'connected', 1893715200000, 1924992000000, 'k2tyhGgFxke31dL707GADzVy7bHjbgjKJCIRgookU39/0g2EW+z60qY/uCBFmPDZshB9bGINqL5bL4LVsBt0fk8+YlqYMj7gMoC9vLzx1YsnLw==', 0, 1, 'f132c2055dcd3174');

INSERT INTO eyeball.deliveries VALUES (4, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c800000007226368662ec1e8', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (6, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c800000008138d5b12491a43', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (8, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c800000009bbebc775c398b0', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (10, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000a4c2f41886056a7', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (12, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000b42ff2cf1b4e194', 'execution.failed', 1893715200000, 'pending', '[]', 0, NULL, 2, NULL);
INSERT INTO eyeball.deliveries VALUES (14, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000c18149fa6f31b5b', 'execution.failed', 1893715200014, 'pending', '[]', 0, NULL, 5, NULL);
INSERT INTO eyeball.deliveries VALUES (16, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000d5f606e872772af', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (17, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000e81cdebd0f8a315', 'execution.approval_requested', 1893715200000, 'pending', '[]', 0, NULL, 1, NULL);
INSERT INTO eyeball.deliveries VALUES (19, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000e81cdebd0f8a315', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 4, NULL);
INSERT INTO eyeball.deliveries VALUES (20, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000f377224704fb07b', 'execution.approval_requested', 1893715200000, 'pending', '[]', 0, NULL, 1, NULL);
INSERT INTO eyeball.deliveries VALUES (22, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000f377224704fb07b', 'execution.cancelled', 1893715200000, 'pending', '[]', 0, NULL, 2, NULL);
INSERT INTO eyeball.deliveries VALUES (24, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c800000010ae4de5b42c2c54', 'execution.failed', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (25, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c800000010ae4de5b42c2c54', 'execution.resolved', 1893715200000, 'pending', '[]', 0, NULL, 4, NULL);
INSERT INTO eyeball.deliveries VALUES (27, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000001144aee8fc56a99a', 'execution.failed', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (28, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000001144aee8fc56a99a', 'execution.resolved', 1893715200000, 'pending', '[]', 0, NULL, 4, NULL);
INSERT INTO eyeball.deliveries VALUES (30, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c8000000120f03f980034b17', 'execution.failed', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (32, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c8000000137b4946ce36f81d', 'execution.succeeded', 1893715200000, 'pending', '[]', 0, NULL, 3, NULL);
INSERT INTO eyeball.deliveries VALUES (33, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c8000000159181aaafc43ee2', 'execution.approval_requested', 1893715200000, 'pending', '[]', 0, NULL, 1, NULL);
INSERT INTO eyeball.deliveries VALUES (5, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c800000008138d5b12491a43', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (1, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000151bb317523bf99', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (2, 'whe_01b8ea38c800000003b7a663de89e218', 'exe_01b8ea38c80000000151bb317523bf99', 'execution.succeeded', 1893715200000, 'pending', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":503}]', 1893715230000, NULL, 3, 3);
INSERT INTO eyeball.deliveries VALUES (7, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c800000009bbebc775c398b0', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (9, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000a4c2f41886056a7', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (3, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c800000007226368662ec1e8', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 4);
INSERT INTO eyeball.deliveries VALUES (11, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000b42ff2cf1b4e194', 'execution.failed', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 2, 2);
INSERT INTO eyeball.deliveries VALUES (13, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000c18149fa6f31b5b', 'execution.failed', 1893715200014, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 5, 5);
INSERT INTO eyeball.deliveries VALUES (15, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000d5f606e872772af', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (18, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000e81cdebd0f8a315', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 4, 4);
INSERT INTO eyeball.deliveries VALUES (21, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000000f377224704fb07b', 'execution.cancelled', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 2, 2);
INSERT INTO eyeball.deliveries VALUES (23, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c800000010ae4de5b42c2c54', 'execution.failed', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 4);
INSERT INTO eyeball.deliveries VALUES (26, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c80000001144aee8fc56a99a', 'execution.failed', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 4);
INSERT INTO eyeball.deliveries VALUES (29, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c8000000120f03f980034b17', 'execution.failed', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);
INSERT INTO eyeball.deliveries VALUES (31, 'whe_01b8ea38c80000000297692a53417125', 'exe_01b8ea38c8000000137b4946ce36f81d', 'execution.succeeded', 1893715200000, 'succeeded', '[{"attempt":1,"attemptedAt":"2030-01-04T00:00:00.000Z","completedAt":"2030-01-04T00:00:00.000Z","statusCode":204}]', NULL, 1893715200000, 3, 3);

INSERT INTO eyeball.endpoints VALUES ('whe_01b8ea38c800000003b7a663de89e218', 'default', 'https://hooks.example/down', 'execution.completed execution.resolved execution.approval_requested', 'execution.succeeded execution.failed execution.cancelled execution.resolved execution.approval_requested', 'sQSlDr2Dqo5bY5pBPtK/K8MDr5aRF17EqM6jEJOVFTyx1s3IlHDtTODE5Ts9zqZy56F9pibm6TlOFr/ZAjCP7YzzeBZRhaDI08G0m9M=', 1893715200000, 1893715200000, 1, 'a10ce776fdf64992', 0, 'f132c2055dcd3174', 'whsec_CBAcsTVB');
INSERT INTO eyeball.endpoints VALUES ('whe_01b8ea38c80000000297692a53417125', 'default', 'https://hooks.example/up', 'execution.completed', 'execution.succeeded execution.failed execution.cancelled', 'pegxY9hNdkq6hph4e0hfARJDamfUh+SRm1/zObqTQKBinJI9qHc6pPPBJw5gzDOwCpfKqkoiDddhRDgp/GhgavgCQgQ971KbBZXlvDE=', 1893715200000, 1893715200000, 1, 'a10ce776fdf64992', 0, 'f132c2055dcd3174', 'whsec_rEo0tL4F');

INSERT INTO eyeball.events VALUES ('exe_01b8dac5b400000000b259001a4fa2ab', 1, '{"type":"Created","v":2,"at":"2030-01-01T00:00:00.000Z","project":"default","tool":"shop.lose","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"c7b5710a3ea4695a6a1c0c16719f5e25fd4ee233b7201ea3f58e7954a6705da5"}', 851226341524283092, '{"userId":"ana","labels":{"case":"kept"},"input":{"case":"kept"},"salt":"aa4c618b7c779649589ab2be3af31880"}');
INSERT INTO eyeball.events VALUES ('exe_01b8dac5b400000000b259001a4fa2ab', 2, '{"type":"Dispatched","v":2,"at":"2030-01-01T00:00:00.000Z","hasLookup":true}', 851226341524283092, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8dac5b400000000b259001a4fa2ab', 3, '{"type":"Failed","v":1,"at":"2030-01-01T00:00:00.000Z","error":{"code":"provider_unavailable","retryable":false,"retryAfter":0.01,"provider":{"toolkit":"bank","status":502,"code":"gateway","requestId":"r1"},"outcomeUnknown":true},"payload":"84427be6d36e4c50bee2352bf0e8b1f2ae26ca698208a7c1050c5e17b39f57d1"}', 851226341524283093, '{"message":"No answer.","salt":"1c6741ec1322fac55a713ff271d13c67"}');
INSERT INTO eyeball.events VALUES ('prn_000000000001', 1, '{"type":"Pruned","v":2,"at":"2030-01-04T00:00:00.000Z","project":null,"before":"2030-01-02T00:00:00.000Z","position":6,"digest":"714e8bbab4f39696b25925728fc1a5cd403be32187fb5e25c559a1edd0a7f134","kept":[[1,"exe_01b8dac5b400000000b259001a4fa2ab",1,"50e74157ac1c696706d5389ad83a5c63c66091dd1b17370993f2d7a318bf1cec"],[2,"exe_01b8dac5b400000000b259001a4fa2ab",2,"141c135993c30d244ca1be08ca142a9ddd08c81e3fa7cedd5749019b08e9ab3f"],[3,"exe_01b8dac5b400000000b259001a4fa2ab",3,"ca64d4c0bda1b7f2057cc8e3ce2b631d51e8d507dc94f3732e7cad3b0adf3d7a"]]}', 1512258163900796257, NULL);
INSERT INTO eyeball.events VALUES ('prn_000000000001', 2, '{"type":"PruningFinished","v":2,"at":"2030-01-04T00:00:00.000Z","project":null,"kept":[]}', 3616967811718585587, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000000f28b7f4ccb266b', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"async","payload":"eed640677b1e0554a95f01bde6ef72b53f7b232b6f7beff1b91d8b0ac3e85ea5"}', 851226341524283096, '{"userId":"ana","labels":{"case":"upgraded"},"input":{"case":"upgraded","value":null},"salt":"0ef661140392f22cee2b890edd6a0ecb"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000151bb317523bf99', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"async","payload":"b6bb686d16df254777468b0570b0a3a575ca9beaa5e31032783792bf4909dc76","enqueued":true}', 584473337275585529, '{"userId":"ana","labels":{"case":"enqueued"},"input":{"case":"enqueued","value":null},"salt":"72bb56daebdf3dde74594f317ead867e"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000000f28b7f4ccb266b', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","toolVersion":"1.1.0"}', 220376484252736990, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000000f28b7f4ccb266b', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"9398415c87d5314948c500906bd741edb26d72781a897334d6d498946a6d7ecd"}', 220376484252736991, '{"output":null,"salt":"63e03d9cb8fc221905a4c5c42f59cc63"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000151bb317523bf99', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","toolVersion":"1.1.0","metered":true}', 220376484252736992, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000151bb317523bf99', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"b7ae1193a31cafa186c7d5a88c04c47c359202fe7380ba4e30601bdae3ff70a9"}', 220376484252736993, '{"output":null,"salt":"9403339f3d605f00f4a3fcc270e534e6"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000007226368662ec1e8', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"sync","payload":"bb6b9751d96902cb2493766cba304b7782b7008797ea0059dba237e313f01fcb","metered":true}', 220376484252736994, '{"userId":"ana","labels":{"case":"replayed"},"input":{"case":"replayed","value":{"zz":1.0,"a":"é\u0000"}},"salt":"2a5ed113f0dca310bda83c808a76c61c"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000007226368662ec1e8', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252736994, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000007226368662ec1e8', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"45ba19dcdfa651f8a5fae8b3d98164b6e6a4920a0cd6a77c5568cc0f1dba4ccc"}', 220376484252736995, '{"output":{"zz":1.0,"a":"é\u0000"},"salt":"40e484c3781a3f73f808386d43eea95d"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000007226368662ec1e8', 4, '{"type":"ReplayObserved","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252736996, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000008138d5b12491a43', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"sync","payload":"4c6965c624f8c0c157e654ca65d817f1f5bd05798951331e6a6b225717929829","metered":true,"weight":158808}', 220376484252736997, '{"userId":"ana","labels":{"case":"heavy"},"input":{"case":"heavy","value":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]},"salt":"1a0d47f7add05ccff53d90cbdf7c8459"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000008138d5b12491a43', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252736997, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 3, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252737012, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 4, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"367e97354b7241377e668e1891e6a83d9e8eaa43f87b8a529bcb4bc705612bb9"}', 220376484252737013, '{"output":false,"salt":"8df71ea85a063db111bdb7ce2e599187"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000f377224704fb07b', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.refund","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"2056e6de960cb424e15ea265b9603368c9446a7f35d3724da214ff4917ad59d8","metered":true,"needsApproval":true}', 220376484252737014, '{"userId":"ana","labels":{"case":"denied"},"input":{"case":"denied","file":null},"salt":"8dd98e401300933fad64c9194dbeffb0"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000f377224704fb07b', 2, '{"type":"Cancelled","v":2,"at":"2030-01-04T00:00:00.000Z","dispatchMayHaveBegun":false,"by":"library","denied":true,"payload":"31148fa6ee0a7fce3464283b7a424803a6a1058056db6242b84062c94d693369"}', 220376484252737015, '{"by":"kim","note":"Too much.","salt":"38c1bf61089d0465094addecf4e9abc9"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.lose","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"1c02ef152a7adab45d801cc787df9fecce3c38e5e7c52e8ee500b1f8605fa9c8","metered":true}', 220376484252737016, '{"userId":"ana","labels":{"case":"found"},"input":{"case":"found"},"salt":"a0067ed7e98f0b0ba7d5ca2b98c74a79"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000008138d5b12491a43', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"5179e31ad0beb3ce2f4ff1d08def8603349e5ab70b397b8a9c84e59b12667787"}', 220376484252736998, '{"output":[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"salt":"e322829c63a667aed18ba98b31dba10b"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.read","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"da677751cf25b0336a26a132b5eede0de61111c813610a2823000b48055093fc","readOnly":true,"metered":true,"fileIds":["file_01b8ea38c8000000061ffb6eda6f1cd5"]}', 220376484252736999, '{"userId":"ana","labels":{"case":"read"},"input":{"case":"read","file":{"fileId":"file_01b8ea38c8000000061ffb6eda6f1cd5","name":"é.bin","mimeType":"application/octet-stream"}},"salt":"6f9eaaa19786a0c020e09d669a4ed529"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252736999, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"a2ef7b942da1d7bd7bcbc4ce8a5c8945d013660dceeb77758be80b034c467245"}', 220376484252737000, '{"output":true,"salt":"29e95d98cd7b5332bdcabced5ba9825e"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000a4c2f41886056a7', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"own.job","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"242640851a7ca1f106dd610e1021cb9a96db73b313dccffdd255f8e450326b50","metered":true,"once":true}', 220376484252737001, '{"userId":"ana","input":{},"salt":"a46f7dab3c653f9b60fbaeb0640a7a98"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000a4c2f41886056a7', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252737001, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000a4c2f41886056a7', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"8f96400c17fd1dcc2601cf44220d1d07c6d1131dc5fb5934d312b65768dd0b36"}', 220376484252737002, '{"output":7,"salt":"382fb98f48d0783cd2d9dbfbff005cb8"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000b42ff2cf1b4e194', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"gmail.send_email","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"90a27e3f541dc2a0abec8d1781cb4bc12a756b59a9c095b290f87c601ff192ec","metered":true,"builtIn":true}', 220376484252737003, '{"userId":"ana","input":{"to":["ben@example.com"],"subject":"Hello","body":"Hello.","bodyFormat":"text"},"salt":"e350b2859af7e730a98402d0e7a0447d"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000b42ff2cf1b4e194', 2, '{"type":"Failed","v":1,"at":"2030-01-04T00:00:00.000Z","error":{"code":"auth_missing","retryable":false},"payload":"c98ac158d513ae8584c7b147c121ee414f0593bed49ec145cf1edfbae41d80d6"}', 220376484252737003, '{"message":"The user has no gmail connection.","salt":"77bc579fa020206e9745678acc49e77f"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"bank.pay","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"89cc856066b6a82c00cda5bc326375f4e247e25660bc1e0d2f8930f2f85611c7","metered":true}', 220376484252737004, '{"userId":"ana","labels":{"case":"doubtful"},"input":{"case":"doubtful"},"connectionId":"conn_01b8ea38c800000004f9067bbb11a7a2","salt":"51b4029758998f68395df378a1ff3b66"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","idempotent":true,"backoff":{"attempts":3,"firstDelay":0.01,"maxDelay":900},"payload":"283f815b97a0b93f97da5c4452aaf2ab7f349c285217ee1189b11b916e7739d9"}', 220376484252737004, '{"connectionId":"conn_01b8ea38c800000004f9067bbb11a7a2","revision":"2","salt":"3aa15a9bfce89b5b126f9b7eff5ef61f"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 3, '{"type":"Deferred","v":2,"at":"2030-01-04T00:00:00.000Z","attempt":1,"until":"2030-01-04T00:00:00.014Z","error":{"code":"provider_unavailable","retryable":false,"retryAfter":0.01,"provider":{"toolkit":"bank","status":502,"code":"gateway","requestId":"r1"},"outcomeUnknown":true},"payload":"dc247510b779af92c86abb999da3608936575b9240e20790c5f819a8cf1bfb81"}', 220376484252737005, '{"message":"No answer.","salt":"4ff045f9d09cbc5eb51247dfda8205ce"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 4, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.014Z","idempotent":true,"backoff":{"attempts":3,"firstDelay":0.01,"maxDelay":900},"payload":"aa235575667ea62988ba9b42db5948115905ea7185060994608e9364ffcf1a46"}', 220376484252737006, '{"connectionId":"conn_01b8ea38c800000004f9067bbb11a7a2","revision":"2","salt":"5f2328d52797a2a5702024911607d417"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 5, '{"type":"Failed","v":2,"at":"2030-01-04T00:00:00.014Z","error":{"code":"invalid_input","retryable":false,"outcomeUnknown":true},"payload":"152a3a2da4e1396b40f6b8f8dfdec8c6e5520081a53164a2fa6c5fedb598e8b9","doubtInherited":true}', 220376484252737007, '{"message":"No such order.","salt":"3dab4ff08099ff20ea9a2c8eb55bbedf"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000d5f606e872772af', 1, '{"type":"Created","v":1,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"sync","payload":"aacfceb36da93422ca4ff9bdcb3eac9586795469c533af4284dc4b0295cf1190","metered":true,"source":{"kind":"voice_session","sessionId":"session_1"}}', 220376484252737008, '{"userId":"ana","input":{"case":"spoken","value":null},"salt":"cd0756c46ea3179c695acca465ffc079"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000d5f606e872772af', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252737008, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000d5f606e872772af', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"5c6bb07dd71a3efaf3b702182152d54677c2b81b3b9818e97376b2954d1675c3"}', 220376484252737009, '{"output":null,"salt":"b08defd8a3e4d70ee5cef100dc5bcc55"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.refund","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"bc4c9df404a6c0959a7f2ab3b099008f5c5ba47a828c58c0ca129cb86e9d2bfc","metered":true,"needsApproval":true}', 220376484252737010, '{"userId":"ana","labels":{"case":"approved"},"input":{"case":"approved","file":null},"salt":"1717469320c9a1c9d8931f033bd8ca98"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 2, '{"type":"Approved","v":2,"at":"2030-01-04T00:00:00.000Z","createdHash":"ae4f869593c68c9267116e4dd9c9831484a76c1f53c46ffea30d6943b14a5c98","payload":"773675f1ddaecdfc730d8aa8404f7c907112c31445d47c8366dbfa2d5582d15c"}', 220376484252737011, '{"by":"kim","salt":"e3b4a39398f67657947c57baced1d171"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","hasLookup":true}', 220376484252737016, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 3, '{"type":"Failed","v":1,"at":"2030-01-04T00:00:00.000Z","error":{"code":"provider_unavailable","retryable":false,"retryAfter":0.01,"provider":{"toolkit":"bank","status":502,"code":"gateway","requestId":"r1"},"outcomeUnknown":true},"payload":"188db8632f2fc3b18682f46f04f8b17719757221d0f0824dae6f900f6f201677"}', 220376484252737017, '{"message":"No answer.","salt":"903bb9d2676d96ce3d9ac130956035ee"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 4, '{"type":"Resolved","v":2,"at":"2030-01-04T00:00:00.000Z","happened":true,"source":"person","payload":"4bad8218c42d82922cfde4a1e3229edcbf681dc738f07e488af0646fbd3ed6be"}', 220376484252737018, '{"output":{"zz":1.0,"a":"é\u0000"},"by":"kim","note":"I rang them.","salt":"b6e7bed2ea2973d00b4e8fa6a586181d"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.lose","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"64b343a313b1a216dcf2298d6c18810cd034aa983b406f49bc1b5290a899611e","metered":true}', 220376484252737019, '{"userId":"ana","labels":{"case":"unsent"},"input":{"case":"unsent"},"salt":"053ef696158567bdb7120b5cdee5ed9d"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","hasLookup":true}', 220376484252737019, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 3, '{"type":"Failed","v":1,"at":"2030-01-04T00:00:00.000Z","error":{"code":"provider_unavailable","retryable":false,"retryAfter":0.01,"provider":{"toolkit":"bank","status":502,"code":"gateway","requestId":"r1"},"outcomeUnknown":true},"payload":"d81eefb84fe978c97ef9318543cc729c826d3768226bf287d2216ac6efa364e4"}', 220376484252737020, '{"message":"No answer.","salt":"8a939caf6f7d39c10ec061ef9625345a"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 4, '{"type":"Resolved","v":2,"at":"2030-01-04T00:00:00.000Z","happened":false,"source":"person","payload":"8b49eb5e0f1508ffa342cbf160cb5f05872c74bc966872e218cafa897e862c15"}', 220376484252737021, '{"output":null,"by":"kim","note":null,"salt":"fbc02dab4298e1d130c63b13ec91ac9a"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000120f03f980034b17', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.lose","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"async","payload":"10b9641a7e63d34cff2da0b1f329421dce98891e21cccc99cfca79929192dbea","metered":true,"retryOf":"exe_01b8ea38c80000001144aee8fc56a99a","presumedUnsent":["exe_01b8ea38c80000001144aee8fc56a99a"]}', 220376484252737022, '{"userId":"ana","labels":{"case":"unsent"},"input":{"case":"unsent"},"salt":"61483204eadf2851121e2d2f9a2b497e"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000120f03f980034b17', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","hasLookup":true}', 220376484252737023, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000120f03f980034b17', 3, '{"type":"Failed","v":1,"at":"2030-01-04T00:00:00.000Z","error":{"code":"provider_unavailable","retryable":false,"retryAfter":0.01,"provider":{"toolkit":"bank","status":502,"code":"gateway","requestId":"r1"},"outcomeUnknown":true},"payload":"c8d2ff930d952b79622d4b8854b3b9b879859d3f2c0f6f7b7afb6b88a4bc0560"}', 220376484252737024, '{"message":"No answer.","salt":"74ca8a6e8fa49ea4c207d3e55a4eacad"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000137b4946ce36f81d', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252737025, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000137b4946ce36f81d', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"sync","payload":"f9512bd326ffa898be1d70b84c2296a8059e74e282880d338a71804e9378fabd","metered":true}', 220376484252737025, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000137b4946ce36f81d', 3, '{"type":"Succeeded","v":1,"at":"2030-01-04T00:00:00.000Z","payload":"a04a1af27058a4f6b1969087ad324520e144885f9d0b1aefac46ea6d5fc94183"}', 220376484252737026, NULL);
INSERT INTO eyeball.events VALUES ('era_01b8ea38c800000014ce7873a1b61f97', 1, '{"type":"Erased","v":1,"at":"2030-01-04T00:00:00.000Z","project":"default","reason":"user","by":"library","streams":["exe_01b8ea38c8000000137b4946ce36f81d"]}', 0, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000159181aaafc43ee2', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.refund","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"sync","payload":"c97bc48eae2dcd55845c597eb5a86cc2815bee807808901cf589e711712ed004","metered":true,"fileIds":["file_01b8ea38c8000000061ffb6eda6f1cd5"],"needsApproval":true}', 220376484252737027, '{"userId":"ana","labels":{"case":"held"},"input":{"case":"held","file":{"fileId":"file_01b8ea38c8000000061ffb6eda6f1cd5","name":"é.bin","mimeType":"application/octet-stream"}},"trace":{"traceparent":"00-8b28f944885882a8f993623cb70d5d3a-51f204ad7adb7d1b-03"},"salt":"792b8a9b2e8d46293a851b159634d483"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c800000016401028071a49c6', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"async","payload":"1585cc1bc20607fcbfba1045275630dd901ba5ebc0f8f438e51d9541edf8cb8a","metered":true,"runAt":"2030-01-04T00:02:00.000Z"}', 220376484252737028, '{"userId":"ana","labels":{"case":"scheduled"},"input":{"case":"scheduled","value":null},"trace":{"traceparent":"00-8b28f944885882a8f993623cb70d5d3a-51f204ad7adb7d1b-03"},"salt":"12ccaeae178129c465cc68ce3e49c662"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"bank.pay","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"async","payload":"71b77a694c4e8b6c9608ed3b705ceeb59049fa1dc74046a3526e225b2b02806c","metered":true}', 220376484252737029, '{"userId":"ana","labels":{"case":"deferred"},"input":{"case":"deferred"},"trace":{"traceparent":"00-8b28f944885882a8f993623cb70d5d3a-51f204ad7adb7d1b-03"},"salt":"c03037d3e3459e63919073ed9d0c81aa"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 2, '{"type":"Dispatched","v":2,"at":"2030-01-04T00:00:00.000Z","idempotent":true,"backoff":{"attempts":3,"firstDelay":0.01,"maxDelay":900},"payload":"9d5dd2bc18e4aa593faab07130adf458b23fc2dc51ad7f244458797dd8936821"}', 220376484252737030, '{"connectionId":"conn_01b8ea38c800000004f9067bbb11a7a2","revision":"2","salt":"93f5c980d4c7255d6be26ead274b8389"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 3, '{"type":"Deferred","v":2,"at":"2030-01-04T00:00:00.000Z","attempt":1,"until":"2030-01-04T00:01:00.000Z","error":{"code":"rate_limited","retryable":true,"retryAfter":60},"payload":"512406f89fb8082828367d463b8768c3f5228832a54c097141277a547d1928c9"}', 220376484252737031, '{"message":"Slow down.","salt":"bfd049583c910942141be4e938a9d4ba"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001887706d264bc584', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"async","payload":"acd3173e1afd3235a544116333a75fd4227cad944039dfdd51bd224dd740c938","metered":true}', 220376484252737032, '{"userId":"ben","labels":{"case":"paused"},"input":{"case":"paused","value":null},"trace":{"traceparent":"00-8b28f944885882a8f993623cb70d5d3a-51f204ad7adb7d1b-03"},"salt":"a0a849a68c50a3126913640ff446fd61"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000199f4f3f15da7da6', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.hang","toolVersion":"1.0.0","catalogVersion":"1.1","mode":"async","payload":"e4c95b8c8d7cfaf3d11ca59124dbf2b3476e6b79e1087856de0fd1a72d69b5ae","metered":true}', 220376484252737033, '{"userId":"ana","labels":{"case":"running"},"input":{"case":"running"},"trace":{"traceparent":"00-8b28f944885882a8f993623cb70d5d3a-51f204ad7adb7d1b-03"},"salt":"7081cf2b2955379305479be608b9fdb6"}');
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c8000000199f4f3f15da7da6', 2, '{"type":"Dispatched","v":1,"at":"2030-01-04T00:00:00.000Z"}', 220376484252737034, NULL);
INSERT INTO eyeball.events VALUES ('exe_01b8ea38c80000001aad2215ab207fe5', 1, '{"type":"Created","v":2,"at":"2030-01-04T00:00:00.000Z","project":"default","tool":"shop.echo","toolVersion":"1.1.0","catalogVersion":"1.1","mode":"async","payload":"79374d53842127a83061ddee959db99e19702404294175a9e2334bf2119f35a7","metered":true}', 220376484252737035, '{"userId":"ana","labels":{"case":"queued"},"input":{"case":"queued","value":null},"salt":"e50147d49145b92bca7a0cc713f77790"}');

INSERT INTO eyeball.file_holds VALUES ('exe_01b8ea38c8000000159181aaafc43ee2', 'file_01b8ea38c8000000061ffb6eda6f1cd5', 1894665600000);

INSERT INTO eyeball.files VALUES ('file_01b8ea38c8000000061ffb6eda6f1cd5', 'default', 'ana', 'é.bin', 'application/octet-stream', 256, 1893718800000, '\x000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f606162636465666768696a6b6c6d6e6f707172737475767778797a7b7c7d7e7f808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebfc0c1c2c3c4c5c6c7c8c9cacbcccdcecfd0d1d2d3d4d5d6d7d8d9dadbdcdddedfe0e1e2e3e4e5e6e7e8e9eaebecedeeeff0f1f2f3f4f5f6f7f8f9fafbfcfdfeff', '40aff2e9d2d8922e47afd4648e6967497158785fbd1da870e7110266bf944880');

INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 'usage.report', 1893715200014);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 'lookup shop.lose@1', 1893715205000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 'lookup shop.lose@1', 1893715205000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c8000000120f03f980034b17', 'lookup shop.lose@1', 1893715205000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000151bb317523bf99', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000007226368662ec1e8', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000008138d5b12491a43', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 'files.release', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000a4c2f41886056a7', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000b42ff2cf1b4e194', 'usage.release', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000d5f606e872772af', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000000f377224704fb07b', 'usage.release', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c8000000120f03f980034b17', 'usage.report', 1893715210000);
INSERT INTO eyeball.follow_ups VALUES ('exe_01b8ea38c8000000137b4946ce36f81d', 'usage.report', 1893715210000);

INSERT INTO eyeball.format VALUES (2);

INSERT INTO eyeball.idempotency_keys VALUES ('c29297b67ef369d3f28ddf8f64800c2a', '998eab5b865a8af6c51abb2b8fd963ff', 'exe_01b8dac5b400000000b259001a4fa2ab', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('90b008f99dab268d21352bd7ab802be2', 'c8e48ea974898fbd6c22c60986825a06 8f38001806a1649fa32dd527787fc84e', 'exe_01b8ea38c800000000f28b7f4ccb266b', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('6645b167f6b731cbe0c1ca471641955c', '0ddd00eddcddfb76d6e2fd1bd4d4ec41 dfb94aa5cd8a56c1efed719cd54177f6', 'exe_01b8ea38c80000000151bb317523bf99', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('4e459c37320264bda71d58eb0dc2a66a', '2d0269884682b2e6919cf8ba826fa3ac', 'exe_01b8ea38c800000007226368662ec1e8', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('84e69a4642e724452b0f3813793225ce', '09722f166cffaa49b6ecc4b16925e1bb', 'exe_01b8ea38c800000008138d5b12491a43', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('abcd454f96c04e252294ac5bcb30963d', '80895cacff9a38eb6ef8b9838d6caacf 32b6a5bbc83a493533bbe908d144025f', 'exe_01b8ea38c800000009bbebc775c398b0', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('b2cdb5e4179d4d2b99e05a1d9ca2018d', 'd60139f310c7da8bb9b72a0bf6d4aaf2', 'exe_01b8ea38c80000000a4c2f41886056a7', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('bb3c8ee43237db5d8ced96743e0f5ea6', '4c74bfdd205adab98d0bd422508e37bd', 'exe_01b8ea38c80000000c18149fa6f31b5b', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('00dc7b8b279e511f85b85c4ed529eaea', '70ddfe591125ef9d1331fe3ce0ea162c fb63ca2a44d0406ee9b234e6674eb949', 'exe_01b8ea38c80000000d5f606e872772af', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('23e6ccf84b65e659b6ed018908eb0b57', 'tool 069be673333d2cbc95e92bc89ed1d2fc 459396155eecc862db36d32c3a7cb4a9', 'exe_01b8ea38c80000000e81cdebd0f8a315', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('8aa49de7a1bc01d19f45c59f5f8d7d0c', '76c173a545969fc882c9b03dad28c3ab 964b28e1dd268eca6bb0b73244259988', 'exe_01b8ea38c80000000e81cdebd0f8a315', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('8697ac02637dbcfdf69b3688290877a6', 'tool 21f0d8cd9f32addc345c1e25d9442756 2da12cf291b7f5d8c53809fb66bae6e9', 'exe_01b8ea38c80000000f377224704fb07b', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('c9eeb7495053b5b321e3b1deea8e6281', 'b65618277619774e41826a88fd8608cf 917f5b6c516fe929b47318b2c892fd9b', 'exe_01b8ea38c80000000f377224704fb07b', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('93fe937fb91bbfc68f2b7c3c89be7029', '14977c17dfc580344b9b2a32cf349380', 'exe_01b8ea38c800000010ae4de5b42c2c54', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('802642e4f3f4cf1b2853a000ec41fcc5', 'b56d8321828085ad3010b47dc1458481', 'exe_01b8ea38c8000000120f03f980034b17', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('b52bd9f12739e65ee0163d7429648d51', 'successor b56d8321828085ad3010b47dc1458481', 'exe_01b8ea38c8000000120f03f980034b17', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('b452582713846495b8bd817702a46379', '6480426dc62ec7a5f89671ab5580c7c9 b5d9b12c8fc3471163375e5a436aea26', 'exe_01b8ea38c8000000137b4946ce36f81d', 1893801600000);
INSERT INTO eyeball.idempotency_keys VALUES ('7ec13c0238f58c036cc41df4961f9574', 'tool 921c1464ee0b19d139a8ac369580d2fb b704c1b67571ee1e94c75d5adf51465e', 'exe_01b8ea38c8000000159181aaafc43ee2', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('fa5966632f867cf2d50ba704ebc17638', '0819c906031c6e7e910cb9b9e9eea95f fc9665d10ebefc3a27dec426b2271fc4', 'exe_01b8ea38c8000000159181aaafc43ee2', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('8b711a67d36ff79c82842accc6a866c7', '80ac32b89cc82098f308a6c1859accfd 4e4ae2e69ca9b57c832aeb311c80f266 818f813c520145da4594538e137bf406 8866954438966ea13398be309b996133', 'exe_01b8ea38c800000016401028071a49c6', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('afdc1c64a8fe8b646e20d645520c8943', 'be554acca794e63c1447c1b4faa51301', 'exe_01b8ea38c8000000175c9815f2cb3c2b', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('0072a470a9ac55a62479405a1c9bf79e', '689d25da0f056b605b24325bb124baa8 a137f2ee225250536e6912126850925a', 'exe_01b8ea38c80000001887706d264bc584', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('c83b7914937025a7ffb080e04f0af107', 'c0164e361c89cd262c0ac52673b359dc', 'exe_01b8ea38c8000000199f4f3f15da7da6', NULL);
INSERT INTO eyeball.idempotency_keys VALUES ('d27bc60636dc097ed3651da751177f71', 'b44c3478366c9e860cdd5c4deb1df09e b396030388dbd18d2961fd9f29b6675f', 'exe_01b8ea38c80000001aad2215ab207fe5', NULL);

INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c8000000159181aaafc43ee2', 'default', 'shop.refund@1', NULL, 1894320000000, NULL, NULL, NULL, 0, false, '');
INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c800000016401028071a49c6', 'default', 'shop.echo@1', 1893715320000, 1893801720000, NULL, NULL, NULL, 0, false, '');
INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 'default', 'bank.pay@1', 1893715260000, 1893801600000, NULL, NULL, NULL, 0, true, '');
INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c80000001887706d264bc584', 'default', 'shop.echo@1', 1893715200000, 1893801600000, NULL, NULL, NULL, 0, false, 'pause_6801e2c1fc9f37d9ff5884bd3debf481');
INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c8000000199f4f3f15da7da6', 'default', 'shop.hang@1', 1893715200000, 1893801600000, 'a10ce776fdf64992', 1893715210000, 1893715270000, 0, false, '');
INSERT INTO eyeball.jobs VALUES ('exe_01b8ea38c80000001aad2215ab207fe5', 'default', 'shop.echo@1', 1893715200000, 1893801600000, NULL, NULL, NULL, 0, false, '');

INSERT INTO eyeball.labels VALUES ('exe_01b8dac5b400000000b259001a4fa2ab', 'case', 'kept');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000000f28b7f4ccb266b', 'case', 'upgraded');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000000151bb317523bf99', 'case', 'enqueued');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000007226368662ec1e8', 'case', 'replayed');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000008138d5b12491a43', 'case', 'heavy');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 'case', 'read');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 'case', 'doubtful');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 'case', 'approved');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000000f377224704fb07b', 'case', 'denied');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 'case', 'found');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 'case', 'unsent');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c8000000120f03f980034b17', 'case', 'unsent');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c8000000159181aaafc43ee2', 'case', 'held');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c800000016401028071a49c6', 'case', 'scheduled');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 'case', 'deferred');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000001887706d264bc584', 'case', 'paused');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c8000000199f4f3f15da7da6', 'case', 'running');
INSERT INTO eyeball.labels VALUES ('exe_01b8ea38c80000001aad2215ab207fe5', 'case', 'queued');

INSERT INTO eyeball.ledger VALUES (1, '\xa4a47cd232322cd079057ab1d2da4216f10278c839bdc135315b13e5176291c6', 'exe_01b8dac5b400000000b259001a4fa2ab', 1);
INSERT INTO eyeball.ledger VALUES (2, '\xefa1c320e6a67d25f4204014944a3144e520f9abcd6e97160992423aac2f1a0e', 'exe_01b8dac5b400000000b259001a4fa2ab', 2);
INSERT INTO eyeball.ledger VALUES (3, '\xf7fdbc5e74190fce262e519ab6bc1ec8cb75e4cd0233633de1e053ace2c7b0c1', 'exe_01b8dac5b400000000b259001a4fa2ab', 3);
INSERT INTO eyeball.ledger VALUES (7, '\xc5a387a369910596fef408def980b1bd3d436742544bc12fe691f911e4f36882', 'prn_000000000001', 1);
INSERT INTO eyeball.ledger VALUES (8, '\x843891febffbcd21b9eb2f3498aa21bf304a22bebb18a625fb853a7f99142e42', 'prn_000000000001', 2);
INSERT INTO eyeball.ledger VALUES (9, '\x4f6f5a016d563c862163006d03825af2ab0e9c97e8ab970d0a73dc6f31923df8', 'exe_01b8ea38c800000000f28b7f4ccb266b', 1);
INSERT INTO eyeball.ledger VALUES (10, '\x4aac9681566b2c4cf52a13ca3af8d4ce7dad18ecd339bcbfcc29ba9cce61b3e8', 'exe_01b8ea38c80000000151bb317523bf99', 1);
INSERT INTO eyeball.ledger VALUES (11, '\xcd2ae05d74b259325c85cd36de0c6cb6339c428864184671574e21342034e584', 'exe_01b8ea38c800000000f28b7f4ccb266b', 2);
INSERT INTO eyeball.ledger VALUES (12, '\x73b4852c9b5c96cd6b7cb80dac5b0f95665be7bc93fe14e54ece3816d77cfd31', 'exe_01b8ea38c800000000f28b7f4ccb266b', 3);
INSERT INTO eyeball.ledger VALUES (13, '\xb3a387ccc8a27b3ac50db73efb7641f436ebe5746f5ed4a910d00aecaed1335b', 'exe_01b8ea38c80000000151bb317523bf99', 2);
INSERT INTO eyeball.ledger VALUES (14, '\xa3b7ef1993deac3460d44d860b9b07c0b4209f32c2452c1f82f0eb3d642cf381', 'exe_01b8ea38c80000000151bb317523bf99', 3);
INSERT INTO eyeball.ledger VALUES (15, '\xdce60e87ce30dd4054b56450e68b881846a2d578bcb638e378f36420a44cd8d4', 'exe_01b8ea38c800000007226368662ec1e8', 1);
INSERT INTO eyeball.ledger VALUES (16, '\xbbe9e803f67c3b391dfb430fb0212f03759ea457bde942b1b77e873dbd295e11', 'exe_01b8ea38c800000007226368662ec1e8', 2);
INSERT INTO eyeball.ledger VALUES (17, '\x9e80e9dc58d52abee30fd6fb8a60e7bf2d5388e6c0a73508291d88b4ae2fb5e9', 'exe_01b8ea38c800000007226368662ec1e8', 3);
INSERT INTO eyeball.ledger VALUES (18, '\x5d8b357bc6e7e4d2034786bef945622c54e46d223df25c364a72e09bf5934f17', 'exe_01b8ea38c800000007226368662ec1e8', 4);
INSERT INTO eyeball.ledger VALUES (19, '\xcf32fbf21a3cf154008d9275a237f6d13a55c989b713f6caee86b39bbf56ec1a', 'exe_01b8ea38c800000008138d5b12491a43', 1);
INSERT INTO eyeball.ledger VALUES (20, '\x659f3855e5583aa68489b3851c1aa65bef4c65e20239ff2e190ebee2d3213c15', 'exe_01b8ea38c800000008138d5b12491a43', 2);
INSERT INTO eyeball.ledger VALUES (21, '\x0ad151087e2b3508ec7a0b11cb4d85a5d9829211c088aaf0d3db49f8370ad98d', 'exe_01b8ea38c800000008138d5b12491a43', 3);
INSERT INTO eyeball.ledger VALUES (22, '\x1cd1aac3728b3561b6058a80df384b5850da71beb895dcacb786078b6286ba49', 'exe_01b8ea38c800000009bbebc775c398b0', 1);
INSERT INTO eyeball.ledger VALUES (23, '\x9cc798fe6fac5b0c16b3850ff2207f882207834a13ccc2ceb248d2bed8403b0f', 'exe_01b8ea38c800000009bbebc775c398b0', 2);
INSERT INTO eyeball.ledger VALUES (24, '\x7acab9f346df130c5fa431966e24f9f594781b7c1c3f0d760643905a037c9ff4', 'exe_01b8ea38c800000009bbebc775c398b0', 3);
INSERT INTO eyeball.ledger VALUES (25, '\x98eb583a978e851e8c9bdce9791b62ea2f41cc31f55649ff7dbdfbcab37b8c0d', 'exe_01b8ea38c80000000a4c2f41886056a7', 1);
INSERT INTO eyeball.ledger VALUES (26, '\x5d756d24c9201a5fa847aba6e2bb39badd23888cb6d75e1798253ad31c3628c7', 'exe_01b8ea38c80000000a4c2f41886056a7', 2);
INSERT INTO eyeball.ledger VALUES (27, '\x00dd723a8f157962a85a601a0be29390043655978c07a90225789b7735ccbf93', 'exe_01b8ea38c80000000a4c2f41886056a7', 3);
INSERT INTO eyeball.ledger VALUES (28, '\x57a5a1ec9d54bddaaed2b67576f4401fea34150ce924f339738aaa9a46096938', 'exe_01b8ea38c80000000b42ff2cf1b4e194', 1);
INSERT INTO eyeball.ledger VALUES (29, '\xdd1f1ba8b8250ca6add338676cb662c335466a62949d9d8c42825e715f8bc0d1', 'exe_01b8ea38c80000000b42ff2cf1b4e194', 2);
INSERT INTO eyeball.ledger VALUES (30, '\x91c0e0872309534dcb05f0920d3b43e5148fed623a1ee10b05a360fe402bb14f', 'exe_01b8ea38c80000000c18149fa6f31b5b', 1);
INSERT INTO eyeball.ledger VALUES (31, '\x3be460d723e3147b23134a0d21866ddd50430cc7ca626535d3de5b20162c65dd', 'exe_01b8ea38c80000000c18149fa6f31b5b', 2);
INSERT INTO eyeball.ledger VALUES (32, '\x464d790ff0889c785eb32c9b0ce882acdbf8340fde7fd21e27e486ccc43182c8', 'exe_01b8ea38c80000000c18149fa6f31b5b', 3);
INSERT INTO eyeball.ledger VALUES (33, '\x81c3c77ac6c2445e5498c67ec2e5481c6edb445314d254238f36b0f94c9910e2', 'exe_01b8ea38c80000000c18149fa6f31b5b', 4);
INSERT INTO eyeball.ledger VALUES (34, '\x72b24fd4d21d63b0a88c064376f2b0eb4e5ce4a23d6338087bf53101bcbc3560', 'exe_01b8ea38c80000000c18149fa6f31b5b', 5);
INSERT INTO eyeball.ledger VALUES (35, '\x403ece92679f00f3c327a6fccd28703a2e8796b2d9dd7a9ce301ce24735bc7bb', 'exe_01b8ea38c80000000d5f606e872772af', 1);
INSERT INTO eyeball.ledger VALUES (36, '\x4530b9441648572ebde73129c0cee5a99ffd1d78228957c9b66aa791a216518f', 'exe_01b8ea38c80000000d5f606e872772af', 2);
INSERT INTO eyeball.ledger VALUES (37, '\x5320779e02a2975013a3f4937d3dc14c3907910d92bc9b900ac9fe3adab6995c', 'exe_01b8ea38c80000000d5f606e872772af', 3);
INSERT INTO eyeball.ledger VALUES (38, '\xd38d156a48412f3e6a7b1beef9bcf1bcf8d3c29f16064903f9666ec354301068', 'exe_01b8ea38c80000000e81cdebd0f8a315', 1);
INSERT INTO eyeball.ledger VALUES (39, '\x824f5c47ee4a224ba465d918f9424c24b78646dac2dff0c4d92b97d677f62ec5', 'exe_01b8ea38c80000000e81cdebd0f8a315', 2);
INSERT INTO eyeball.ledger VALUES (40, '\x5a89fce83c52213d8bc7ea56df3e17b9007dc337bd9a7de2382e4dd8e31cbb5c', 'exe_01b8ea38c80000000e81cdebd0f8a315', 3);
INSERT INTO eyeball.ledger VALUES (41, '\x203856f03b340c935ac5fb8c7ce3385f3141a01061c30c3af305a04eaaf02cda', 'exe_01b8ea38c80000000e81cdebd0f8a315', 4);
INSERT INTO eyeball.ledger VALUES (42, '\xbd195003059b052100954430b0dc7cfa15d8f2cb656bd3f265a6819a0eaa42bd', 'exe_01b8ea38c80000000f377224704fb07b', 1);
INSERT INTO eyeball.ledger VALUES (43, '\xfbe01c103df446a0db376c1764054d3cc7ca21ec83592ad4f02c16c32a705cef', 'exe_01b8ea38c80000000f377224704fb07b', 2);
INSERT INTO eyeball.ledger VALUES (44, '\x3d788f5bef91f6763ada42ef61e620f4ca08c2217070f1c22847d8f4bf38a307', 'exe_01b8ea38c800000010ae4de5b42c2c54', 1);
INSERT INTO eyeball.ledger VALUES (45, '\xa2ae9ca641f55d893800cb3d427f583fb5ae07dc8c7a00b3b5944fa39a2a3483', 'exe_01b8ea38c800000010ae4de5b42c2c54', 2);
INSERT INTO eyeball.ledger VALUES (46, '\xbdb39bfe241419637bc7eac482451c48459f868886fddc534f3742e111a81139', 'exe_01b8ea38c800000010ae4de5b42c2c54', 3);
INSERT INTO eyeball.ledger VALUES (47, '\x1899c78ec68b566a579c4096a64799e357e0b59ddfad966db5c2f8364d7e162e', 'exe_01b8ea38c800000010ae4de5b42c2c54', 4);
INSERT INTO eyeball.ledger VALUES (48, '\x4131234149d6bdb3e691643734ca3e0de8e8f7b165eac795d3f7f427e32a3018', 'exe_01b8ea38c80000001144aee8fc56a99a', 1);
INSERT INTO eyeball.ledger VALUES (49, '\xf36bdcaeb011c8243b89f32f555a38fe555ef545394e213cb2373c810476a810', 'exe_01b8ea38c80000001144aee8fc56a99a', 2);
INSERT INTO eyeball.ledger VALUES (50, '\xfc0a6bebde1d30a4831c2fdc81d5273a90a8a848b0bef394e6282f670a63447b', 'exe_01b8ea38c80000001144aee8fc56a99a', 3);
INSERT INTO eyeball.ledger VALUES (51, '\x2886bba122af9fb0513e60a4f5fe684a72512f5e453374c29e78a594398deb62', 'exe_01b8ea38c80000001144aee8fc56a99a', 4);
INSERT INTO eyeball.ledger VALUES (52, '\xb44e2677245ee1c4b6fcd3ff18c6c8ffeacac395a981d9de2ae5da64c623f5bb', 'exe_01b8ea38c8000000120f03f980034b17', 1);
INSERT INTO eyeball.ledger VALUES (53, '\x65cbdd9387b1b1295a67c3b4bb28feaa80d4fa0c5afc2356c6d05ad3895c76e3', 'exe_01b8ea38c8000000120f03f980034b17', 2);
INSERT INTO eyeball.ledger VALUES (54, '\x368d13aa86fb9940c47eb167d3b8d04ddb11da1db502bbcf891afced54e91864', 'exe_01b8ea38c8000000120f03f980034b17', 3);
INSERT INTO eyeball.ledger VALUES (55, '\x93b5d5e8687eefe535a54527415760d5f2b2bf82a2ef7acf29f17d4d49300a75', 'exe_01b8ea38c8000000137b4946ce36f81d', 1);
INSERT INTO eyeball.ledger VALUES (56, '\x4811bdaa9e3dd1958f3f5ac9ba1a3f2d6dff0b6a817cf51476c00e9c46509309', 'exe_01b8ea38c8000000137b4946ce36f81d', 2);
INSERT INTO eyeball.ledger VALUES (57, '\x8306f6c3944c5c58133b0f0b97aefdbbdc3535a05b7e311fab5181671fd3a3a2', 'exe_01b8ea38c8000000137b4946ce36f81d', 3);
INSERT INTO eyeball.ledger VALUES (58, '\xfa6988a5530895c81bb1ab5ee50e8bb4828a443a78f8d503e7af9d35d4c78abd', 'era_01b8ea38c800000014ce7873a1b61f97', 1);
INSERT INTO eyeball.ledger VALUES (59, '\xe16d2af72b51a75f0529705b1bdc5b0cdd9c4c7f435a89e597e618de5c037a04', 'exe_01b8ea38c8000000159181aaafc43ee2', 1);
INSERT INTO eyeball.ledger VALUES (60, '\x999d697d54be400cf351e29ad4ed1dadc97905c7f35bf529fbe6a9d98ff3755e', 'exe_01b8ea38c800000016401028071a49c6', 1);
INSERT INTO eyeball.ledger VALUES (61, '\xead22d699503992eadc8172a946e066df00c6434b7f0d769b0fdd034c1ff7dae', 'exe_01b8ea38c8000000175c9815f2cb3c2b', 1);
INSERT INTO eyeball.ledger VALUES (62, '\xf86025e3fb7ac90fb9578ab80c81add11af9365f2b7e983c39e432d95395b6b2', 'exe_01b8ea38c8000000175c9815f2cb3c2b', 2);
INSERT INTO eyeball.ledger VALUES (63, '\x56eff657284cdff170665f6d911454104a3ba06a28abdbc114309cf656e7cb22', 'exe_01b8ea38c8000000175c9815f2cb3c2b', 3);
INSERT INTO eyeball.ledger VALUES (64, '\x181c80ba1a05918c3178a69efca5a502bd4c31e3783328969342247ce599b3c9', 'exe_01b8ea38c80000001887706d264bc584', 1);
INSERT INTO eyeball.ledger VALUES (65, '\x9181615501c72eb229334e723ba3956420ffd9b3d1b7d04c35400179da5af908', 'exe_01b8ea38c8000000199f4f3f15da7da6', 1);
INSERT INTO eyeball.ledger VALUES (66, '\x7d2777cf74c6d11bcb651add2e2b25bea7309e46e6b5402536d7803892de4a18', 'exe_01b8ea38c8000000199f4f3f15da7da6', 2);

INSERT INTO eyeball.pauses VALUES ('pause_2be0f4dd572a40e7c8cf7afea4c34eff', 'default', 'bank.*', 'ana', 1893715200000, 1893715260000, NULL);
INSERT INTO eyeball.pauses VALUES ('pause_6801e2c1fc9f37d9ff5884bd3debf481', 'default', 'shop.*', 'ben', 1893715200000, NULL, 'kim');

INSERT INTO eyeball.projections VALUES ('exe_01b8dac5b400000000b259001a4fa2ab', 'default', 'shop.lose', 'ana', 'failed', 'provider_unavailable', true, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000000f28b7f4ccb266b', 'default', 'shop.echo', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000151bb317523bf99', 'default', 'shop.echo', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000007226368662ec1e8', 'default', 'shop.echo', 'ana', 'succeeded', NULL, false, false, 4, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000008138d5b12491a43', 'default', 'shop.echo', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000009bbebc775c398b0', 'default', 'shop.read', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000a4c2f41886056a7', 'default', 'own.job', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000b42ff2cf1b4e194', 'default', 'gmail.send_email', 'ana', 'failed', 'auth_missing', false, false, 2, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000c18149fa6f31b5b', 'default', 'bank.pay', 'ana', 'failed', 'invalid_input', true, false, 5, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000d5f606e872772af', 'default', 'shop.echo', 'ana', 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000e81cdebd0f8a315', 'default', 'shop.refund', 'ana', 'succeeded', NULL, false, false, 4, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000000f377224704fb07b', 'default', 'shop.refund', 'ana', 'cancelled', 'execution_cancelled', false, false, 2, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000010ae4de5b42c2c54', 'default', 'shop.lose', 'ana', 'failed', 'provider_unavailable', false, false, 4, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000001144aee8fc56a99a', 'default', 'shop.lose', 'ana', 'failed', 'provider_unavailable', false, false, 4, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c8000000120f03f980034b17', 'default', 'shop.lose', 'ana', 'failed', 'provider_unavailable', true, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c8000000137b4946ce36f81d', 'default', 'shop.echo', NULL, 'succeeded', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c8000000159181aaafc43ee2', 'default', 'shop.refund', 'ana', 'pending', NULL, false, true, 1, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c800000016401028071a49c6', 'default', 'shop.echo', 'ana', 'pending', NULL, false, false, 1, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c8000000175c9815f2cb3c2b', 'default', 'bank.pay', 'ana', 'running', NULL, false, false, 3, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000001887706d264bc584', 'default', 'shop.echo', 'ben', 'pending', NULL, false, false, 1, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c8000000199f4f3f15da7da6', 'default', 'shop.hang', 'ana', 'running', NULL, false, false, 2, DEFAULT);
INSERT INTO eyeball.projections VALUES ('exe_01b8ea38c80000001aad2215ab207fe5', 'default', 'shop.echo', 'ana', 'pending', NULL, false, false, 1, DEFAULT);

INSERT INTO eyeball.quotas VALUES ('default', 1893715200000, 21, 1);

INSERT INTO eyeball.sign_ins VALUES ('9f9ff4171b1ceb2396fcd133a1ff0f72cd30101a34ca28f74547d5d20b48ecd2', 'default', 'ana', 1893715800000, '4oKJCnnekegYDCxmWQ6tn0SWW9chz6xT2ogAAsUpW9sEe7UiACXjjmntNDHHBNWLl1ojYwwKuCKNqdb3RMOhpfi82WtoLMGEHPLqLX/4tJ9Vw2t4YKP3Ec2fa3FkZCabkq5BmExIl3ZKo+GvVeDNtVJrLqyeBtrtGv/L/ts4WlR/UahFaKG0QC0OXIR7qVMWG00syo9diyVzwjzreHrOPw3HzoYWwAaKAh3XwxgUO64XnsCNmUYmOrHKKJBUkRNHL72M6Q7R6DT9oylywmjJvPqs+Xclp7rYvIL5+8Uhk3Kk+Xqmk2O1W/A+9+J/aTiytxxN2m3fV0uunrV8lePfq4cs1vx4S4vVbuJvUaMezFQw');

INSERT INTO eyeball.unsealed VALUES (55, 1, '[["exe_01b8ea38c80000001aad2215ab207fe5",1,"{\"type\":\"Created\",\"v\":2,\"at\":\"2030-01-04T00:00:00.000Z\",\"project\":\"default\",\"tool\":\"shop.echo\",\"toolVersion\":\"1.1.0\",\"catalogVersion\":\"1.1\",\"mode\":\"async\",\"payload\":\"79374d53842127a83061ddee959db99e19702404294175a9e2334bf2119f35a7\",\"metered\":true}"]]');

INSERT INTO eyeball.workers VALUES ('a10ce776fdf64992', 'bank.pay@1
gmail.add_email_label@1
gmail.add_email_label@1 built-in
gmail.create_draft@1
gmail.create_draft@1 built-in
gmail.get_attachment@1 read-only
gmail.get_attachment@1 read-only built-in
gmail.get_email@1 read-only
gmail.get_email@1 read-only built-in
gmail.list_emails@1 read-only
gmail.list_emails@1 read-only built-in
gmail.list_threads@1 read-only
gmail.list_threads@1 read-only built-in
gmail.reply_to_email@1
gmail.reply_to_email@1 built-in
gmail.search_emails@1 read-only
gmail.search_emails@1 read-only built-in
gmail.send_email@1
gmail.send_email@1 built-in
google-drive.create_folder@1
google-drive.create_folder@1 built-in
google-drive.download_file@1 read-only
google-drive.download_file@1 read-only built-in
google-drive.export_document@1 read-only
google-drive.export_document@1 read-only built-in
google-drive.get_file@1 read-only
google-drive.get_file@1 read-only built-in
google-drive.list_files@1 read-only
google-drive.list_files@1 read-only built-in
google-drive.search_files@1 read-only
google-drive.search_files@1 read-only built-in
google-drive.upload_file@1
google-drive.upload_file@1 built-in
microsoft-outlook.add_email_label@1
microsoft-outlook.add_email_label@1 built-in
microsoft-outlook.create_draft@1
microsoft-outlook.create_draft@1 built-in
microsoft-outlook.get_attachment@1 read-only
microsoft-outlook.get_attachment@1 read-only built-in
microsoft-outlook.get_email@1 read-only
microsoft-outlook.get_email@1 read-only built-in
microsoft-outlook.list_emails@1 read-only
microsoft-outlook.list_emails@1 read-only built-in
microsoft-outlook.list_threads@1 read-only
microsoft-outlook.list_threads@1 read-only built-in
microsoft-outlook.reply_to_email@1
microsoft-outlook.reply_to_email@1 built-in
microsoft-outlook.search_emails@1 read-only
microsoft-outlook.search_emails@1 read-only built-in
microsoft-outlook.send_email@1
microsoft-outlook.send_email@1 built-in
resend.send_email@1
resend.send_email@1 built-in
sendgrid.send_email@1
sendgrid.send_email@1 built-in
shop.echo@1
shop.hang@1
shop.lose@1
shop.read@1 read-only
shop.refund@1
smtp.send_email@1
smtp.send_email@1 built-in
twilio.end_call@1
twilio.end_call@1 built-in
twilio.get_call@1 read-only
twilio.get_call@1 read-only built-in
twilio.start_call@1
twilio.start_call@1 built-in
voice-agents.start_agent_call@1
voice-agents.start_agent_call@1 built-in', 1893715200000, 1893715200000);

SELECT pg_catalog.setval('eyeball.deliveries_sequence_seq', 33, true);

SELECT pg_catalog.setval('eyeball.unsealed_id_seq', 55, true);

ALTER TABLE ONLY eyeball.api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);

ALTER TABLE ONLY eyeball.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (project, name);

ALTER TABLE ONLY eyeball.connections
    ADD CONSTRAINT connections_pkey PRIMARY KEY (connection_id);

ALTER TABLE ONLY eyeball.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (sequence);

ALTER TABLE ONLY eyeball.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (endpoint_id);

ALTER TABLE ONLY eyeball.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (stream, version);

ALTER TABLE ONLY eyeball.file_holds
    ADD CONSTRAINT file_holds_pkey PRIMARY KEY (execution_id, file_id);

ALTER TABLE ONLY eyeball.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (file_id);

ALTER TABLE ONLY eyeball.follow_ups
    ADD CONSTRAINT follow_ups_pkey PRIMARY KEY (execution_id, kind);

ALTER TABLE ONLY eyeball.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (digest);

ALTER TABLE ONLY eyeball.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (execution_id);

ALTER TABLE ONLY eyeball.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (execution_id, name);

ALTER TABLE ONLY eyeball.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY eyeball.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (pause_id);

ALTER TABLE ONLY eyeball.projections
    ADD CONSTRAINT projections_pkey PRIMARY KEY (execution_id);

ALTER TABLE ONLY eyeball.quotas
    ADD CONSTRAINT quotas_pkey PRIMARY KEY (project, day);

ALTER TABLE ONLY eyeball.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (digest);

ALTER TABLE ONLY eyeball.unsealed
    ADD CONSTRAINT unsealed_pkey PRIMARY KEY (id);

ALTER TABLE ONLY eyeball.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (owner);

CREATE INDEX connections_by_user ON eyeball.connections USING btree (project, user_id, toolkit);

CREATE INDEX deliveries_by_endpoint ON eyeball.deliveries USING btree (endpoint_id, sequence);

CREATE INDEX deliveries_by_execution ON eyeball.deliveries USING btree (execution_id, endpoint_id);

CREATE INDEX deliveries_unfinished ON eyeball.deliveries USING btree (endpoint_id, sequence) WHERE (due_at IS NOT NULL);

CREATE INDEX endpoints_by_project ON eyeball.endpoints USING btree (project, endpoint_id);

CREATE INDEX file_holds_by_end ON eyeball.file_holds USING btree (until);

CREATE INDEX file_holds_by_file ON eyeball.file_holds USING btree (file_id);

CREATE INDEX files_by_expiry ON eyeball.files USING btree (expires_at);

CREATE INDEX files_by_project ON eyeball.files USING btree (project, file_id);

CREATE INDEX follow_ups_by_due_time ON eyeball.follow_ups USING btree (kind, due_at);

CREATE INDEX idempotency_keys_by_expiry ON eyeball.idempotency_keys USING btree (expires_at) WHERE (expires_at IS NOT NULL);

CREATE INDEX idempotency_keys_by_holder ON eyeball.idempotency_keys USING btree (execution_id);

CREATE INDEX jobs_by_due_time ON eyeball.jobs USING btree (tool, due_at) WHERE ((owner IS NULL) AND (due_at IS NOT NULL));

CREATE INDEX jobs_by_expiry ON eyeball.jobs USING btree (COALESCE(lease_until, deadline));

CREATE INDEX jobs_by_queue ON eyeball.jobs USING btree (tool, project, blocked_by, due_at, execution_id, deferred, owner) WHERE ((owner IS NULL) AND (due_at IS NOT NULL));

CREATE INDEX labels_by_value ON eyeball.labels USING btree (name, value, execution_id);

CREATE INDEX projections_awaiting_approval ON eyeball.projections USING btree (project, execution_id) WHERE awaiting_approval;

CREATE INDEX projections_by_cause ON eyeball.projections USING btree (project, error_code, tool, execution_id) WHERE (error_code IS NOT NULL);

CREATE INDEX projections_by_error ON eyeball.projections USING btree (project, error_code, execution_id) WHERE (error_code IS NOT NULL);

CREATE INDEX projections_by_project ON eyeball.projections USING btree (project, execution_id);

CREATE INDEX projections_by_stage ON eyeball.projections USING btree (project, stage, execution_id);

CREATE INDEX projections_by_tool ON eyeball.projections USING btree (project, tool, execution_id);

CREATE INDEX projections_by_user ON eyeball.projections USING btree (project, user_id, execution_id);

CREATE INDEX projections_in_doubt ON eyeball.projections USING btree (project, execution_id) WHERE outcome_unknown;

CREATE INDEX sign_ins_by_expiry ON eyeball.sign_ins USING btree (expires_at);
