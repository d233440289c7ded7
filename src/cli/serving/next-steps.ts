import type { Daemon } from '../../daemon/serve.ts';
import { OWNER } from '../../protocol/roles.ts';

/** Short, since the link stays in the terminal's scrollback. */
const LINK_MINUTES = 15;

type Front = Pick<Daemon, 'url' | 'token' | 'sessions'> & { publicUrl?: string | undefined };

async function consoleLines({ url, publicUrl, token, sessions }: Front, flags: string): Promise<string[]> {
  const whereItIs = `Open the console at ${url}/${publicUrl ? ` or ${publicUrl}` : ''}`;
  const invite = `assent invite owner${flags}`;
  if (token === undefined) return [whereItIs];
  // The link is a secret, and whatever is not a terminal may be a log.
  if (!process.stdout.isTTY) return [`For a link that opens the console, run: ${invite}`];

  const address = '127.0.0.1';
  const owner = { principal: sessions.authenticate(token, address), address, loopback: true };
  const { people } = await sessions.call('listPeople', owner, {});
  if (people.some(({ name, devices }) => name === OWNER && devices.length > 0)) {
    return [whereItIs, `To pair another browser or a phone, run: ${invite}`];
  }

  const { link } = await sessions.call('invite', owner, { name: OWNER, expiresInMs: LINK_MINUTES * 60_000 });
  const { linkLines } = await import('../display/qr.ts');
  return [
    `Open the console. This link signs one browser in as the owner, within ${LINK_MINUTES} minutes:`,
    ...linkLines(link),
    `For another link, run: ${invite}`,
  ];
}

/** `flags` go after each command that is suggested. */
export async function printNextSteps(front: Front, flags = ''): Promise<void> {
  console.log(
    ['', ...(await consoleLines(front, flags)), `To work from a terminal, run: assent watch${flags}`].join('\n'),
  );
}
