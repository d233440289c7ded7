import type { Role } from '../protocol/roles.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

export interface PersonRecord {
  name: string;
  role: Role;
  /** A revoked person stays on record, so that nobody is later given a name that passes for theirs. */
  revoked: boolean;
}

export interface DeviceRecord {
  tokenHash: string;
  person: string;
  deviceId: string;
  label: string;
  createdAt: string;
}

export interface InvitationRecord {
  codeHash: string;
  person: string;
  expiresAt: number;
  used: boolean;
}

type Stored<Record, Flag extends keyof Record> = Omit<Record, Flag> & { [Key in Flag]: number };

export class PeopleTable {
  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
  ) {}

  people(): PersonRecord[] {
    const rows = this.database.all<Stored<PersonRecord, 'revoked'>>('SELECT * FROM people ORDER BY rowid');
    return rows.map((row) => ({ ...row, revoked: row.revoked === 1 }));
  }

  devices(): DeviceRecord[] {
    const sql = 'SELECT token_hash AS tokenHash, person, details FROM devices ORDER BY rowid';
    const rows = this.database.all<{ tokenHash: string; person: string; details: string }>(sql);
    return rows.map(({ details, ...row }) => ({ ...row, ...JSON.parse(details) }));
  }

  invitations(): InvitationRecord[] {
    const sql = 'SELECT code_hash AS codeHash, person, expires_at AS expiresAt, used FROM invitations';
    return this.database.all<Stored<InvitationRecord, 'used'>>(sql).map((row) => ({ ...row, used: row.used === 1 }));
  }

  savePerson({ name, role, revoked }: PersonRecord): void {
    this.journal.run('synced', 'REPLACE INTO people VALUES (?, ?, ?)', name, role, Number(revoked));
  }

  saveDevice({ tokenHash, person, ...details }: DeviceRecord): void {
    this.journal.run('synced', 'INSERT INTO devices VALUES (?, ?, ?)', tokenHash, person, JSON.stringify(details));
  }

  deleteDevice(tokenHash: string): void {
    this.journal.run('synced', 'DELETE FROM devices WHERE token_hash = ?', tokenHash);
  }

  saveInvitation({ codeHash, person, expiresAt, used }: InvitationRecord): void {
    const sql = 'REPLACE INTO invitations VALUES (?, ?, ?, ?)';
    this.journal.run('synced', sql, codeHash, person, expiresAt, Number(used));
  }

  deleteInvitation(codeHash: string): void {
    this.journal.run('synced', 'DELETE FROM invitations WHERE code_hash = ?', codeHash);
  }
}
