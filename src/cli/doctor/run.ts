import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chooseAgent } from '../../agent/launch.ts';
import { tokenFromEnv } from '../../daemon/locations.ts';
import type { ServeOptions } from '../../daemon/options.ts';
import { childEnv } from '../../daemon/owner-token.ts';
import { type Places, placesFor, SettingsSource } from '../../daemon/places.ts';
import { parseSettings, type Settings } from '../../daemon/settings.ts';
import { SecretMask } from '../../identity/mask.ts';
import { visible } from '../../protocol/visible.ts';
import { Core } from '../../sessions/core.ts';
import { Store } from '../../store/store.ts';
import { EXIT, paint, printJson, type Style } from '../output.ts';
import { checkAgent, checkFiles } from './agent.ts';
import { type Finding, Findings } from './findings.ts';
import { describeState } from './state.ts';

const STYLES: Record<Finding['status'], Style> = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' };
const COLUMN = 10;

export async function runDoctor(options: ServeOptions, json: boolean): Promise<void> {
  const findings = new Findings();
  await examine(options, findings);
  const ok = findings.all.every(({ status }) => status !== 'failed');
  if (json) printJson({ ok, findings: findings.all });
  else process.stdout.write(findings.all.map(lineOf).join(''));
  process.exitCode = ok ? EXIT.ok : EXIT.failed;
}

function lineOf({ check, status, message }: Finding): string {
  const text = visible(message, { multiline: true }).replaceAll('\n', `\n${' '.repeat(2 * COLUMN)}`);
  return `${paint(STYLES[status], status.padEnd(COLUMN))}${check.padEnd(COLUMN)}${text}\n`;
}

async function examine(options: ServeOptions, findings: Findings): Promise<void> {
  const places = await findings.attempt('folders', () => placesFor(options));
  if (!places) return;
  findings.ok('folders', `the workspace ${places.workspace} holds neither state nor settings`);
  const settings = await findings.attempt('settings', () => checkSettings(options, places, findings));
  await findings.attempt('state', () => findings.ok('state', describeState(places.stateDir)));
  // Bad settings say nothing about the agent, so it is tried with the defaults.
  await findings.attempt('agent', () =>
    tryAgent(options, places, settings ?? parseSettings({}, {}, () => {}), findings),
  );
}

function checkSettings(options: ServeOptions, { settingsFile }: Places, findings: Findings): Settings {
  const source = new SettingsSource(settingsFile, options);
  const settings = source.read((warning) => findings.warn('settings', warning));
  findings.ok('settings', `${source.file ?? 'no file, so the defaults'}: ${settings.policy.permissionStrategy}`);
  return settings;
}

/** The daemon's own parts, on a store in memory and lock files of their own, so that a running daemon notices nothing. */
async function tryAgent(options: ServeOptions, places: Places, settings: Settings, findings: Findings): Promise<void> {
  const agent = chooseAgent({ name: options.agent, command: options.agentCommand });
  const token = tokenFromEnv();
  const mask = new SecretMask(token);
  const lockDir = scratchLockDir(options.lockDir === undefined ? undefined : places.lockDir);
  const removeLocks = (): void => rmSync(lockDir, { recursive: true, force: true });
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => {
      removeLocks();
      // With no listener left, the signal ends this process, and the watchdog then ends the agent.
      process.kill(process.pid, signal);
    });
  }
  const store = new Store(':memory:');
  const core = new Core({
    ...places,
    lockDir,
    agent,
    store,
    settings,
    mask,
    env: childEnv(process.env, (value) => value === token || mask.text(value) !== value),
    readSettings: () => settings,
    ownerToken: undefined,
    enableShell: false,
    baseUrl: () => '',
    log: () => {},
  });
  try {
    checkFiles(core, findings);
    await checkAgent(core, findings);
  } finally {
    await core.host.stop();
    store.close();
    removeLocks();
  }
}

/** As open to other users as the daemon's would be: not at all, unless it is under --lock-dir. */
function scratchLockDir(chosen: string | undefined): string {
  if (chosen === undefined) return mkdtempSync(join(tmpdir(), 'assent-doctor-'));
  mkdirSync(chosen, { recursive: true });
  const folder = mkdtempSync(join(chosen, 'doctor-'));
  chmodSync(folder, 0o755);
  return folder;
}
