/** Step N takes a store from version N to N + 1. A released step never changes: add another. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  INSERT INTO meta VALUES ('epoch', lower(hex(randomblob(16)))), ('events_indexed_through', 0);

  CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    cwd TEXT NOT NULL,
    shared INTEGER NOT NULL,
    closed INTEGER NOT NULL,
    pruned_through INTEGER NOT NULL DEFAULT 0,
    details TEXT NOT NULL
  );
  CREATE INDEX shared_sessions ON sessions (cwd) WHERE shared AND NOT closed;

  CREATE TABLE clients (
    session_id TEXT NOT NULL,
    public_id TEXT NOT NULL,
    secret_hash TEXT NOT NULL,
    person TEXT NOT NULL,
    device_id TEXT NOT NULL,
    attachments INTEGER NOT NULL,
    PRIMARY KEY (session_id, public_id)
  ) WITHOUT ROWID;

  -- A position is the running total of bytes, so the size of the log is a subtraction.
  CREATE TABLE event_batches (
    position INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    stored_at INTEGER NOT NULL,
    unpacked_bytes INTEGER,
    frames BLOB NOT NULL
  );
  CREATE TABLE event_cursors (
    session_id TEXT NOT NULL,
    last_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (session_id, last_id)
  ) WITHOUT ROWID;

  CREATE TABLE open_work (id TEXT PRIMARY KEY, work TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE grants (id TEXT PRIMARY KEY, session_id TEXT NOT NULL, action_hash TEXT NOT NULL, details TEXT NOT NULL);

  CREATE TABLE idempotency_keys (
    key_hash TEXT PRIMARY KEY,
    input_hash TEXT NOT NULL,
    result TEXT,
    used_at INTEGER NOT NULL
  );
  CREATE INDEX idempotency_age ON idempotency_keys (used_at);

  CREATE TABLE people (name TEXT PRIMARY KEY, role TEXT NOT NULL, revoked INTEGER NOT NULL);
  CREATE TABLE devices (token_hash TEXT PRIMARY KEY, person TEXT NOT NULL, details TEXT NOT NULL);
  CREATE TABLE invitations (
    code_hash TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    used INTEGER NOT NULL
  );

  -- No index, which each approval would pay for: audit-index.ts fills the next two tables in bulk.
  CREATE TABLE audit (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL);

  CREATE TABLE audit_blocks (block INTEGER PRIMARY KEY, earliest TEXT NOT NULL, latest TEXT NOT NULL);
  CREATE TABLE audit_terms (
    block INTEGER NOT NULL,
    term TEXT NOT NULL,
    bits TEXT NOT NULL,
    PRIMARY KEY (block, term)
  ) WITHOUT ROWID;

  CREATE TABLE push_subscriptions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    endpoint TEXT NOT NULL UNIQUE,
    person TEXT NOT NULL,
    credential_hash TEXT NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX push_subscriptions_by_device ON push_subscriptions (credential_hash);
  CREATE TRIGGER unsubscribe_revoked_device AFTER DELETE ON devices BEGIN
    DELETE FROM push_subscriptions WHERE credential_hash = old.token_hash;
  END;

  CREATE TABLE outbox (id TEXT PRIMARY KEY, item TEXT NOT NULL);
  -- What webhooks were told is waiting, and are owed the outcome of.
  CREATE TABLE announced (id TEXT PRIMARY KEY, item TEXT NOT NULL);
  `,
];
