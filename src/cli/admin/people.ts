import { hostname } from 'node:os';
import { AssentError } from '../../protocol/errors.ts';
import { MAX_INVITATION_MS } from '../../protocol/limits.ts';
import type { PersonSummary } from '../../protocol/operations/people.ts';
import type { INVITABLE_ROLES } from '../../protocol/roles.ts';
import { createClient } from '../../sdk/client.ts';
import type { TargetOptions } from '../arguments.ts';
import { connect, saveLogin } from '../connect.ts';
import { linkLines } from '../display/qr.ts';
import { type Cell, duration, print, printJson, printTable, remark } from '../output.ts';
import { localTime } from './time.ts';

interface InviteOptions extends TargetOptions {
  role?: (typeof INVITABLE_ROLES)[number];
  expires?: number;
  bot?: boolean;
  json?: boolean;
}

async function addBot(name: string, { role, json, ...target }: InviteOptions): Promise<void> {
  if (!role) throw new AssentError('invalid_request', 'A bot needs a --role.');
  const credential = await connect(target).addPerson({ name, role, device: 'bot' });
  if (json) return printJson(credential);
  remark(`Added ${name} as ${role}. Give it this token as ASSENT_TOKEN; it is not shown again.`);
  print(credential.token);
}

export async function invite(name: string, options: InviteOptions): Promise<void> {
  if (options.bot) return addBot(name, options);
  if ((options.expires ?? 0) > MAX_INVITATION_MS) {
    throw new AssentError('invalid_request', `--expires may be ${duration(MAX_INVITATION_MS)} at most.`);
  }
  const invitation = await connect(options).invite({ name, role: options.role, expiresInMs: options.expires });
  if (options.json) return printJson(invitation);
  const { role, link, expiresAt } = invitation;
  print(options.role ? `Invited ${name} as ${role}.` : `A link for another device of ${name}.`, 'bold');
  process.stdout.write(`${linkLines(link).join('\n')}\n`);
  print(`Open it in a browser, or run \`assent login\` with it. It works once, until ${localTime(expiresAt)}.`);
  print(`Whoever uses it becomes ${name}, so send it privately.`);
}

/** The error never repeats the link, which holds a secret. */
function parseLink(link: string): { url: string; code: string } {
  const parsed = URL.canParse(link) ? new URL(link) : undefined;
  const code = /^#pair=([\w-]+)$/.exec(parsed?.hash ?? '')?.[1];
  if (parsed && code && /^https?:$/.test(parsed.protocol)) {
    return { url: parsed.origin + parsed.pathname.replace(/\/$/, ''), code };
  }
  const fix = 'It looks like https://HOST/#pair=CODE. Put the whole of it in quotes.';
  throw new AssentError('invalid_request', `That is not an invitation link. ${fix}`);
}

export async function login(link: string, options: { device?: string; json?: boolean }): Promise<void> {
  const { url, code } = parseLink(link);
  const device = options.device ?? `terminal on ${hostname()}`;
  const { token, name, role, deviceId } = await createClient({ url, token: code }).pair({ device });
  saveLogin({ url, token });
  if (options.json) printJson({ url, name, role, deviceId });
  else print(`Logged in to ${url} as ${name} (${role}).`);
}

function rowsOf({ name, role, devices, invitations }: PersonSummary): Cell[][] {
  const rows = [
    ...(role === 'owner' ? [[undefined, undefined, 'the owner token']] : []),
    ...devices.map(({ deviceId, createdAt, label }) => [deviceId, localTime(createdAt), label]),
    ...invitations.map(({ linkId, expiresAt }) => [linkId, undefined, `invited, until ${localTime(expiresAt)}`]),
  ];
  return (rows.length > 0 ? rows : [[undefined, undefined, 'no device']]).map((row) => [name, role, ...row]);
}

export async function listPeople(options: TargetOptions & { json?: boolean }): Promise<void> {
  const list = await connect(options).listPeople();
  if (options.json) printJson(list);
  else printTable(['NAME', 'ROLE', 'DEVICE', 'PAIRED', 'LABEL'], list.people.flatMap(rowsOf));
}

export async function revoke(name: string, { device, ...target }: TargetOptions & { device?: string }): Promise<void> {
  // In a URL these would fall out of the path, and leave the route that revokes the whole person.
  if (device !== undefined && /^\.{0,2}$/.test(device)) {
    throw new AssentError('invalid_request', '--device takes an id that `assent people` lists.');
  }
  const api = connect(target);
  await (device === undefined ? api.revokePerson({ name }) : api.revokeDevice({ name, deviceId: device }));
  print(device === undefined ? `Revoked ${name}, with all devices and links.` : `Revoked ${device} of ${name}.`);
}
