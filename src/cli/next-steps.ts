import type { Daemon } from '../daemon/serve.ts';
import { OWNER } from '../protocol/roles.ts';
import { isLoopback } from '../rest/gate.ts';

/** Short, since the link stays in the terminal's scrollback. */
const LINK_MINUTES = 15;

type Front = Pick<Daemon, 'url' | 'token' | 'sessions'>;

async function consoleLines({ url, token, sessions }: Front, flags: string): Promise<string[]> {
  if (token === undefined) return [`Open the console at ${url}/`];
  // The link is a secret, and whatever is not a terminal may be a log.
  if (!process.stdout.isTTY) return [`For a link that opens the console, run: assent invite owner${flags}`];

  const address = '127.0.0.1';
  const owner = { principal: sessions.authenticate(token, address), address, loopback: true };
  const { link } = await sessions.call('invite', owner, { name: OWNER, expiresInMs: LINK_MINUTES * 60_000 });
  const { qrCode } = await import('./admin/qr.ts');
  const isLocal = isLoopback(new URL(link).hostname);
  return [
    qrCode(link),
    '',
    `Open the console. This link signs one browser in as the owner, within ${LINK_MINUTES} minutes:`,
    `  ${link}`,
    ...(isLocal ? ['Only this machine can reach that address. For a phone, see --public-url.'] : []),
    '',
    `For another link, run: assent invite owner${flags}`,
  ];
}

/** `flags` go after each command that is suggested. */
export async function printNextSteps(front: Front, flags = ''): Promise<void> {
  console.log(
    ['', ...(await consoleLines(front, flags)), `To work from a terminal, run: assent watch${flags}`].join('\n'),
  );
}
