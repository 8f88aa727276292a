-- The same SQL runs on SQLite and PostgreSQL. Times are seconds since 1970, in UTC.

CREATE TABLE projects (
    name TEXT PRIMARY KEY,
    created BIGINT NOT NULL
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects (name),
    title TEXT NOT NULL,
    -- Microseconds, so that runs uploaded together keep their order.
    created_micros BIGINT NOT NULL,
    -- Counts changes to the run's files.
    revision BIGINT NOT NULL
);
CREATE INDEX runs_by_project ON runs (project, created_micros);

-- One row for each stored object, from before it is written until after it is removed.
CREATE TABLE blobs (
    hash TEXT PRIMARY KEY,
    -- Uploads in progress that need the object, though no run names it yet.
    claims BIGINT NOT NULL,
    claimed BIGINT NOT NULL
);

CREATE TABLE run_files (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    position BIGINT NOT NULL,
    hash TEXT NOT NULL REFERENCES blobs (hash),
    bytes BIGINT NOT NULL,
    PRIMARY KEY (run, path)
);
CREATE INDEX run_files_by_hash ON run_files (hash);

-- Files that came with a run and were not kept, or not kept as they were.
CREATE TABLE run_remarks (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    remark TEXT NOT NULL,
    PRIMARY KEY (run, path)
);

-- Disposable: rebuilt from the files whenever the analyser's version differs.
CREATE TABLE run_summaries (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    analyser TEXT NOT NULL,
    revision BIGINT NOT NULL,
    total_alloc BIGINT,
    peak_heap BIGINT,
    headline TEXT NOT NULL
);

CREATE TABLE sessions (
    secret_hash TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);
