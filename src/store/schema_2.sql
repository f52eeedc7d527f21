-- `began` and `ended` are positions in one order of events, which does not depend on any server's clock.
-- `ended` is the position at which the caller was given the result, or else the write's latest event.
-- `sequence` is renamed, and not kept, so that a server of format 1 that is still running can claim no more writes.
DROP INDEX strait_writes_path;
ALTER TABLE strait_writes RENAME COLUMN sequence TO began;
ALTER TABLE strait_writes ADD COLUMN ended BIGINT NOT NULL DEFAULT 0;
-- 1 once the caller has been given the result.
ALTER TABLE strait_writes ADD COLUMN given BIGINT NOT NULL DEFAULT 0;
-- Milliseconds from `created` to the start of the window for repeats.
ALTER TABLE strait_writes ADD COLUMN window_start BIGINT NOT NULL DEFAULT 0;
-- The hashes of the paths above `path`, nearest first, with spaces between them.
ALTER TABLE strait_writes ADD COLUMN above TEXT NOT NULL DEFAULT '';
ALTER TABLE strait_writes ADD COLUMN is_delete BIGINT NOT NULL DEFAULT 0;

-- Format 1 did not record when a write ended, so its writes count as made one after the other.
UPDATE strait_writes SET began = created, ended = created, given = 1;
CREATE INDEX strait_writes_order ON strait_writes (ended);
CREATE INDEX strait_writes_later ON strait_writes (scope, ended);

-- A call that was told `in_progress` is owed that write's result. `key_hash` is that call's key, or empty.
CREATE TABLE strait_promises (
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    key_hash TEXT NOT NULL,
    write_id TEXT NOT NULL REFERENCES strait_writes (id) ON DELETE CASCADE,
    PRIMARY KEY (write_id, key_hash)
);
CREATE INDEX strait_promises_caller ON strait_promises (scope, key_hash, digest);

-- Each set of a caller's claims that has gone into a `scope`, as a JSON list of paths.
CREATE TABLE strait_claim_sets (
    paths TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);

-- A hash of the request that the person was asked about. It is empty for a question of format 1.
ALTER TABLE strait_approvals ADD COLUMN request TEXT NOT NULL DEFAULT '';
