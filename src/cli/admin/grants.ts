import { shortSessionId } from '../../protocol/audit.ts';
import type { TargetOptions } from '../arguments.ts';
import { connect } from '../connect.ts';
import { print, printJson, printTable } from '../output.ts';
import { localTime } from './time.ts';

export async function listGrants(options: TargetOptions & { session?: string; json?: boolean }): Promise<void> {
  const all = await connect(options).listGrants();
  const grants = all.grants.filter(({ sessionId }) => sessionId.startsWith(options.session ?? ''));
  if (options.json) return printJson({ grants });
  if (grants.length === 0) return print('No grants are in force.');
  printTable(
    ['GRANT', 'SESSION', 'MADE', 'BY', 'ALLOWS'],
    grants.map(({ grantId, sessionId, createdAt, grantedBy, title }) => [
      grantId,
      shortSessionId(sessionId),
      localTime(createdAt),
      grantedBy.join(', '),
      title,
    ]),
  );
}

export async function revokeGrant(grantId: string, options: TargetOptions): Promise<void> {
  await connect(options).revokeGrant({ grantId });
  print(`Revoked ${grantId}. People will be asked again.`);
}
