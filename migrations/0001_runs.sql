-- The same SQL runs on SQLite and PostgreSQL. Times are seconds since 1970, in UTC.
-- No secret is stored, only its hash.

CREATE TABLE projects (
    name TEXT PRIMARY KEY,
    created BIGINT NOT NULL,
    -- Empty for `main` and `master`.
    main_branch TEXT NOT NULL DEFAULT ''
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects (name),
    title TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    -- Sorted, each between commas: `,ghc-9.10,large,`.
    labels TEXT NOT NULL,
    pinned BIGINT NOT NULL DEFAULT 0,
    -- The account that uploaded it, which may since have been removed.
    uploader TEXT NOT NULL,
    -- Chosen by the sender, so that a retry makes no second run.
    upload_key TEXT NOT NULL,
    -- Microseconds, so that runs uploaded together keep their order.
    created_micros BIGINT NOT NULL,
    -- Counts changes to the run's files.
    revision BIGINT NOT NULL,
    UNIQUE (project, upload_key)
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

-- Disposable, like the next: rebuilt from the files whenever the analyser's version differs.
CREATE TABLE run_summaries (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    analyser TEXT NOT NULL,
    revision BIGINT NOT NULL,
    total_alloc BIGINT,
    -- 1 if a `.prof` gave the total, and 0 if the runtime did.
    has_profile BIGINT NOT NULL,
    peak_heap BIGINT,
    headline TEXT NOT NULL
);

CREATE TABLE centre_summaries (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    centre TEXT NOT NULL,
    alloc BIGINT NOT NULL,
    PRIMARY KEY (run, centre)
);

CREATE TABLE comments (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    -- The view that it was written on, as what follows the run's own address.
    address TEXT NOT NULL,
    about TEXT NOT NULL,
    body TEXT NOT NULL,
    author TEXT NOT NULL,
    author_name TEXT NOT NULL,
    created_micros BIGINT NOT NULL
);
CREATE INDEX comments_by_run ON comments (run, created_micros);

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    password_hash TEXT,
    -- The issuer and subject, for single sign-on.
    identity TEXT UNIQUE,
    created BIGINT NOT NULL
);

CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE upload_tokens (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL REFERENCES projects (name),
    name TEXT NOT NULL,
    created BIGINT NOT NULL
);

CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX shares_by_run ON shares (run);

-- What servers print at their start, while there is no administrator's account.
CREATE TABLE printed_links (
    secret_hash TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);

CREATE TABLE sessions (
    secret_hash TEXT PRIMARY KEY,
    -- Null for one that a printed link started.
    account TEXT REFERENCES accounts (id) ON DELETE CASCADE,
    expires BIGINT NOT NULL
);

-- By account name or network address, since the start of a period.
CREATE TABLE sign_in_attempts (
    source TEXT PRIMARY KEY,
    attempts BIGINT NOT NULL,
    since BIGINT NOT NULL
);
