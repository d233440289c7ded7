export const AUDIT_SCHEMA = `
  CREATE TABLE audit (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    type TEXT NOT NULL,
    session_id TEXT,
    request_id TEXT,
    person TEXT,
    outcome TEXT,
    hash TEXT NOT NULL,
    body TEXT NOT NULL
  );
`;
