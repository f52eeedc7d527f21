-- Times are milliseconds since 1970. `scope` is a hash of the caller and the upstream.
CREATE TABLE strait_writes (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    key_hash TEXT NOT NULL,
    path TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    state TEXT NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    amount BIGINT NOT NULL,
    result TEXT NOT NULL,
    created BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX strait_writes_digest ON strait_writes (scope, digest, created);
CREATE INDEX strait_writes_key ON strait_writes (scope, key_hash) WHERE key_hash <> '';
CREATE INDEX strait_writes_path ON strait_writes (scope, path, sequence);
CREATE INDEX strait_writes_spend ON strait_writes (scope, tool, created, amount) WHERE amount > 0;
CREATE INDEX strait_writes_expiry ON strait_writes (expires);

CREATE TABLE strait_approvals (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    binding TEXT NOT NULL,
    state TEXT NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT NOT NULL,
    question TEXT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX strait_approvals_binding ON strait_approvals (scope, binding);
