/** `audit` has no index, which each approval would pay for. audit-index.ts fills the other two tables in bulk. */
export const AUDIT_SCHEMA = `
  CREATE TABLE audit (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL);

  CREATE TABLE audit_blocks (block INTEGER PRIMARY KEY, earliest TEXT NOT NULL, latest TEXT NOT NULL);
  CREATE TABLE audit_terms (
    block INTEGER NOT NULL,
    term TEXT NOT NULL,
    bits TEXT NOT NULL,
    PRIMARY KEY (block, term)
  ) WITHOUT ROWID;
`;
