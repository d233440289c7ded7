export const NOTIFICATION_SCHEMA = `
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
`;
