-- Stored format 2. Events and the ledger stay as they are. Every other table that format 1's append
-- wrote to is replaced under a new name, so a process of that release can no longer dispatch.
-- JSON is taken apart as text, since Postgres' JSON operators refuse a document that holds U+0000.

CREATE TABLE eyeball.projections (
    execution_id text COLLATE "C" PRIMARY KEY,
    project text COLLATE "C" NOT NULL,
    tool text COLLATE "C" NOT NULL,
    user_id text COLLATE "C",
    status text COLLATE "C" NOT NULL,
    error_code text COLLATE "C",
    outcome_unknown boolean NOT NULL,
    awaiting_approval boolean NOT NULL,
    version integer NOT NULL,
    -- This is indexed in place of the status, so that a success changes no index. Postgres then
    -- updates the row in place. Running executions are found through their jobs.
    stage text COLLATE "C" GENERATED ALWAYS AS (
        CASE WHEN status = 'running' THEN 'succeeded' ELSE status END) STORED
) /* WITHOUT ROWID */;
INSERT INTO eyeball.projections
SELECT execution_id, project, tool, user_id, status,
    CASE WHEN status IN ('failed', 'cancelled')
        THEN split_part(split_part(record, '"error":{"code":"', 2), '"', 1) END,
    outcome_unknown, false, version
FROM eyeball.executions;
DROP TABLE eyeball.executions;
CREATE INDEX projections_by_project ON eyeball.projections (project, execution_id);
CREATE INDEX projections_by_stage ON eyeball.projections (project, stage, execution_id);
CREATE INDEX projections_by_tool ON eyeball.projections (project, tool, execution_id);
CREATE INDEX projections_by_user ON eyeball.projections (project, user_id, execution_id);
CREATE INDEX projections_by_error ON eyeball.projections (project, error_code, execution_id)
    WHERE error_code IS NOT NULL;
CREATE INDEX projections_by_cause ON eyeball.projections (project, error_code, tool, execution_id)
    WHERE error_code IS NOT NULL;
CREATE INDEX projections_in_doubt ON eyeball.projections (project, execution_id)
    WHERE outcome_unknown;
CREATE INDEX projections_awaiting_approval ON eyeball.projections (project, execution_id)
    WHERE awaiting_approval;

CREATE TABLE eyeball.labels (
    execution_id text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    value text COLLATE "C" NOT NULL,
    PRIMARY KEY (execution_id, name)
) /* WITHOUT ROWID */;
CREATE INDEX labels_by_value ON eyeball.labels (name, value, execution_id);

-- Only the key of an erased execution has an expiry here.
CREATE TABLE eyeball.idempotency_keys (
    digest text COLLATE "C" PRIMARY KEY,
    fingerprints text NOT NULL,
    execution_id text COLLATE "C" NOT NULL,
    expires_at bigint
) /* WITHOUT ROWID */;
INSERT INTO eyeball.idempotency_keys
SELECT digest, fingerprint, execution_id,
    CASE WHEN EXISTS (
        SELECT 1 FROM eyeball.projections WHERE execution_id = old.execution_id AND user_id IS NULL
    ) THEN expires_at END
FROM eyeball.keys AS old;
DROP TABLE eyeball.keys;
CREATE INDEX idempotency_keys_by_holder ON eyeball.idempotency_keys (execution_id);
CREATE INDEX idempotency_keys_by_expiry ON eyeball.idempotency_keys (expires_at)
    WHERE expires_at IS NOT NULL;

CREATE TABLE eyeball.jobs (
    execution_id text COLLATE "C" PRIMARY KEY,
    project text COLLATE "C" NOT NULL,
    tool text COLLATE "C" NOT NULL,
    due_at bigint,
    deadline bigint NOT NULL,
    owner text,
    lease_until bigint,
    busy_until bigint,
    weight bigint NOT NULL,
    deferred boolean NOT NULL,
    blocked_by text COLLATE "C" NOT NULL
) /* WITHOUT ROWID */;
-- A queued lease expired 24 hours after its creation. Recovery reschedules the owned ones.
INSERT INTO eyeball.jobs
SELECT execution_id, project,
    tool || '@' || split_part(split_part(body, '"toolVersion":"', 2), '.', 1)
        || CASE WHEN strpos(body, '"readOnly":true') > 0 THEN ' read-only' ELSE '' END,
    expires_at - 86400000, expires_at, owner, CASE WHEN owner IS NOT NULL THEN expires_at END,
    NULL, CAST(coalesce(length(payload), 0) AS bigint) * 8, false, ''
FROM eyeball.leases JOIN eyeball.events ON stream = execution_id AND version = 1;
DROP TABLE eyeball.leases;
CREATE INDEX jobs_by_expiry ON eyeball.jobs ((coalesce(lease_until, deadline)));
CREATE INDEX jobs_by_due_time ON eyeball.jobs (tool, due_at)
    WHERE owner IS NULL AND due_at IS NOT NULL;
-- With the last two columns, jobs are counted from this index alone. SQLite needs `owner` for that,
-- although it is always null here.
CREATE INDEX jobs_by_queue
    ON eyeball.jobs (tool, project, blocked_by, due_at, execution_id, deferred, owner)
    WHERE owner IS NULL AND due_at IS NOT NULL;

CREATE TABLE eyeball.follow_ups (
    execution_id text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    due_at bigint NOT NULL,
    PRIMARY KEY (execution_id, kind)
) /* WITHOUT ROWID */;
INSERT INTO eyeball.follow_ups
SELECT execution_id, 'usage.' || action, claimed_until FROM eyeball.outbox;
DROP TABLE eyeball.outbox;
CREATE INDEX follow_ups_by_due_time ON eyeball.follow_ups (kind, due_at);

CREATE TABLE eyeball.file_holds (
    execution_id text COLLATE "C" NOT NULL,
    file_id text COLLATE "C" NOT NULL,
    until bigint NOT NULL,
    PRIMARY KEY (execution_id, file_id)
) /* WITHOUT ROWID */;
-- Open work keeps its files until its deadline, and for three days after that.
INSERT INTO eyeball.file_holds
SELECT execution_id, file_id, deadline + 4 * 86400000
FROM eyeball.jobs AS job JOIN eyeball.events ON stream = execution_id AND version = 1
JOIN eyeball.files AS file ON file.project = job.project AND strpos(body, '"' || file_id || '"') > 0
WHERE strpos(body, '"fileIds"') > 0;
CREATE INDEX file_holds_by_file ON eyeball.file_holds (file_id);
CREATE INDEX file_holds_by_end ON eyeball.file_holds (until);

CREATE TABLE eyeball.pauses (
    pause_id text COLLATE "C" PRIMARY KEY,
    project text COLLATE "C" NOT NULL,
    tool text,
    user_id text COLLATE "C",
    created_at bigint NOT NULL,
    until bigint,
    paused_by text
);

CREATE TABLE eyeball.api_keys (
    digest text NOT NULL,
    project text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    role text NOT NULL,
    user_id text COLLATE "C",
    created_at bigint NOT NULL,
    PRIMARY KEY (project, name),
    UNIQUE (digest)
);

CREATE TABLE eyeball.sign_ins (
    digest text COLLATE "C" PRIMARY KEY,
    project text COLLATE "C" NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    sealed text NOT NULL
);
CREATE INDEX sign_ins_by_expiry ON eyeball.sign_ins (expires_at);

CREATE TABLE eyeball.workers (
    owner text COLLATE "C" PRIMARY KEY,
    tools text NOT NULL,
    started_at bigint NOT NULL,
    seen_at bigint NOT NULL
);

-- `granted` is what the last request got, which an UPDATE has no other way to return.
CREATE TABLE eyeball.quotas (
    project text COLLATE "C" NOT NULL,
    day bigint NOT NULL,
    spent bigint NOT NULL,
    granted bigint NOT NULL,
    PRIMARY KEY (project, day)
);

ALTER TABLE eyeball.files ADD COLUMN digest text;
ALTER TABLE eyeball.connections ADD COLUMN key_id text;
ALTER TABLE eyeball.endpoints ADD COLUMN key_id text;
ALTER TABLE eyeball.endpoints ADD COLUMN secret_prefix text NOT NULL DEFAULT '';
UPDATE eyeball.endpoints SET secret_prefix = substr(secret, 1, 14);

-- A body is now built from the events for each attempt. Postgres keeps a dropped column's bytes.
UPDATE eyeball.deliveries SET body = NULL WHERE body IS NOT NULL;
ALTER TABLE eyeball.deliveries DROP COLUMN body;
ALTER TABLE eyeball.deliveries ADD COLUMN version integer;
ALTER TABLE eyeball.deliveries ADD COLUMN record_version integer;
CREATE INDEX deliveries_by_execution ON eyeball.deliveries (execution_id, endpoint_id);

UPDATE eyeball.format SET version = 2;
