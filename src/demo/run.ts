import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startUpLines } from '../cli/serving/daemon.ts';
import { closeOnSignals } from '../cli/serving/service.ts';
import { DEFAULT_PORT, type ServeOptions } from '../daemon/options.ts';
import { type Daemon, serve } from '../daemon/serve.ts';
import { AssentError } from '../protocol/errors.ts';
import { OWNER } from '../protocol/roles.ts';
import { type AssentClient, createClient } from '../sdk/client.ts';
import { SCRIPT, scriptSaying } from './script.ts';

const SECOND_PERSON = 'ana';
const FIRST_PROMPT = 'Change the greeting to "We both agree"';
const POLICY = { permissionStrategy: 'consensus', consensusQuorum: 2, timeoutMs: 30 * 60_000 };

const besideThis = (file: string): string => fileURLToPath(new URL(file, import.meta.url));
const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function prepareFolder(): ServeOptions {
  const root = mkdtempSync(join(tmpdir(), 'assent-demo-'));
  process.on('exit', () => rmSync(root, { recursive: true, force: true }));
  const [workspace, settings] = [join(root, 'workspace'), join(root, 'settings.json')];
  mkdirSync(workspace);
  writeFileSync(join(workspace, SCRIPT), scriptSaying('Hello'));
  writeFileSync(settings, JSON.stringify({ policy: POLICY }));
  const agentCommand = [process.execPath, besideThis('demo-agent.js')];
  return { workspace, settings, stateDir: join(root, 'state'), agentCommand };
}

function serveOnUsualPort(options: ServeOptions): Promise<Daemon> {
  return serve({ ...options, port: DEFAULT_PORT }).catch((error: unknown) => {
    if (!(error instanceof AssentError && error.code === 'listen_failed')) throw error;
    return serve({ ...options, port: 0 });
  });
}

/** So that something is already waiting when the console opens. */
async function raiseFirstRequest(owner: AssentClient): Promise<{ sessionId: string; requestId: string }> {
  const { sessionId } = await owner.createSession();
  await owner.prompt({ sessionId, prompt: [{ type: 'text', text: FIRST_PROMPT }] });
  for await (const { type, data } of owner.followSession({ sessionId, after: 0 })) {
    if (type === 'permission_request') return data;
    if (type === 'turn_error') throw new AssentError('agent_error', data.message);
  }
  throw new AssentError('agent_error', 'The demo’s session ended before its agent asked for anything.');
}

function openBrowser(link: string): void {
  const { platform, env, stdout } = process;
  const hasDisplay = platform === 'darwin' ? !env.SSH_CONNECTION : Boolean(env.DISPLAY || env.WAYLAND_DISPLAY);
  if (!stdout.isTTY || !hasDisplay) return;
  // If this fails, the link is on the screen anyway.
  spawn(platform === 'darwin' ? 'open' : 'xdg-open', [link], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

/** The real daemon with two real people, on a scratch folder that is removed afterwards. */
export async function runDemo({ port }: { port?: number }): Promise<void> {
  const options = prepareFolder();
  const daemon = await (port === undefined ? serveOnUsualPort(options) : serve({ ...options, port }));
  closeOnSignals(daemon.close);
  const { url, token, stateDir } = daemon;
  const owner = createClient({ url, token });
  const { code } = await owner.invite({ name: OWNER });
  const first = await createClient({ url, token: code }).pair({ device: 'demo' });
  const second = await owner.addPerson({ name: SECOND_PERSON, role: 'approver', device: 'demo' });
  const { sessionId, requestId } = await raiseFirstRequest(owner);

  const link = `${url}/#demo=${first.token},${second.token},${sessionId}`;
  const assent = (words: string): string =>
    `node ${quoted(besideThis('cli.js'))} ${words} --state-dir ${quoted(stateDir)}`;
  const approve = assent(`approve ${requestId.slice(0, 8)}`);
  console.log(`Demo: the agent is a bundled script with no model, in a scratch folder. Ctrl+C ends it and removes the folder.
${startUpLines(daemon).join('\n')}

The agent is waiting for two people to agree. Open the console, and vote as both:
  ${link}

Or from another terminal: look, vote as ${OWNER}, then vote as ${SECOND_PERSON}:
  ${assent('pending')}
  ${approve}
  ASSENT_TOKEN=${second.token} ${approve}

To use your own agent, run \`assent serve\` in its workspace.`);
  openBrowser(link);
}
