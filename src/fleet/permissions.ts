import { AssentError } from '../protocol/errors.ts';
import { from, inboxOf, lastAuditOf, nameClaim, to } from './subjects.ts';

const list = (...subjects: string[]): string => JSON.stringify(subjects);

export const passwordVariable = (user: string): string => `PASSWORD_${user.toUpperCase().replaceAll('-', '_')}`;

function exportsFor(node: string): string {
  const only = `accounts: ${list(`NODE_${node}`)}`;
  return `
      { service: "${from(node, '>')}", ${only} }
      { service: "${lastAuditOf(node)}", ${only} }
      { stream: "${to(node, '>')}", ${only} }`;
}

function accountOf(node: string): string {
  const own = [nameClaim(node), `${inboxOf(node)}.>`];
  return `
  "NODE_${node}": {
    users: [{
      user: "${node}", password: $${passwordVariable(node)}
      permissions: {
        publish: ${list(from(node, '>'), lastAuditOf(node), ...own)}
        subscribe: ${list(to(node, '>'), ...own)}
      }
    }]
    imports: [
      { service: { account: FLEET, subject: "${from(node, '>')}" } }
      { service: { account: FLEET, subject: "${lastAuditOf(node)}" } }
      { stream: { account: FLEET, subject: "${to(node, '>')}" } }
    ]
  }`;
}

/**
 * The `accounts` block of a NATS server. User permissions alone would not do: they do not cover reply subjects, through
 * which a node could make JetStream write wherever it likes. So each node has an account of its own.
 */
export function natsAccounts(nodes: readonly string[]): string {
  const variables = ['hub', ...nodes].map(passwordVariable);
  if (new Set(variables).size < variables.length) {
    throw new AssentError('invalid_settings', 'Two names that differ only in - and _ would share a password.');
  }
  return `# Accounts for an Assent fleet. The server reads ${variables.join(', ')} from its environment.
accounts: {
  FLEET: {
    jetstream: enabled
    users: [{ user: hub, password: $${passwordVariable('hub')} }]
    exports: [${nodes.map(exportsFor).join('')}
    ]
  }${nodes.map(accountOf).join('')}
}
`;
}
