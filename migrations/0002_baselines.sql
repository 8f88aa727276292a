-- The labels that choose a run's baseline, in the form of `labels`. Those are for people, and may change freely.
ALTER TABLE runs ADD COLUMN series TEXT NOT NULL DEFAULT ',';
-- 1 for a pull or merge request, which is never a baseline.
ALTER TABLE runs ADD COLUMN is_pull_request BIGINT NOT NULL DEFAULT 0;
-- When the branch's first run of this commit was made, so that a job that is run again keeps its place in history.
ALTER TABLE runs ADD COLUMN commit_micros BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_by_commit ON runs (project, commit_id, branch, created_micros);

UPDATE runs SET
    series = labels,
    is_pull_request = CASE WHEN branch LIKE 'fork/%' THEN 1 ELSE 0 END,
    commit_micros = CASE WHEN commit_id = '' THEN created_micros ELSE (
        SELECT MIN(same.created_micros) FROM runs AS same
        WHERE same.project = runs.project AND same.commit_id = runs.commit_id AND same.branch = runs.branch
    ) END;
CREATE INDEX runs_by_series ON runs (project, series, is_pull_request, commit_micros, created_micros, branch);

-- 0 for the files that a run was made with, and higher for each later addition.
ALTER TABLE run_files ADD COLUMN arrival BIGINT NOT NULL DEFAULT 0;
-- The account that added it later, if one did.
ALTER TABLE run_files ADD COLUMN added_by TEXT NOT NULL DEFAULT '';

-- What counted the total: 0 for the runtime of an unknown build, 1 for a `.prof`, 2 for the ordinary build's runtime.
ALTER TABLE run_summaries RENAME COLUMN has_profile TO counting;
-- Why the figures may cover only part of the work.
ALTER TABLE run_summaries ADD COLUMN flaw TEXT;
-- Why the run cannot be analysed.
ALTER TABLE run_summaries ADD COLUMN failure TEXT;
-- What analysing it took.
ALTER TABLE run_summaries ADD COLUMN memory_bytes BIGINT NOT NULL DEFAULT 0;

-- People whom an administrator removed. Single sign-on admits them again only by invitation.
CREATE TABLE removed_identities (
    identity TEXT PRIMARY KEY
);
