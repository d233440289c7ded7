import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { defaultSettingsFile } from '../../daemon/locations.ts';
import { parseSettings } from '../../daemon/settings.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { OWNER } from '../../protocol/roles.ts';
import type { TargetOptions } from '../arguments.ts';
import { readIfThere } from '../client/files.ts';
import { connect } from '../connect.ts';
import { print, printJson, remark } from '../output.ts';
import { firstAnswerPolicy, starterSettings, teamPolicy } from './starters.ts';

/** From dist/, where this runs. The installed copy is always the one that fits the installed daemon. */
const SCHEMA_URL = new URL('../settings.schema.json', import.meta.url).href;

interface InitOptions {
  /** True if nobody is named. */
  team?: true | string[];
  only?: string[];
  settings?: string;
}

function writeStarter(file: string, text: string, mayReplace: (old: string | undefined) => boolean): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Private, since settings can come to hold the secrets of webhooks.
    writeFileSync(file, text, { flag: mayReplace(readIfThere(file)) ? 'w' : 'wx', mode: 0o600 });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    const problem =
      code === 'EEXIST' && syscall === 'open'
        ? `${file} already exists, and was left as it is. Edit it,`
        : `Cannot write ${file} (${messageOf(error)}). Fix that,`;
    throw new AssentError('invalid_settings', `${problem} or name another file with --settings.`);
  }
}

export function init({ team, only, settings }: InitOptions): void {
  const approvers = Array.isArray(team) ? [...new Set(team)] : [];
  if (approvers.length === 1) throw new AssentError('invalid_request', 'Two must agree, so name two people or more.');
  if (only && !team) throw new AssentError('invalid_request', '--only goes with --team.');
  const file = resolve(settings ?? defaultSettingsFile());
  const text = starterSettings(team && !only ? teamPolicy(approvers) : firstAnswerPolicy(only, approvers), SCHEMA_URL);
  parseSettings(parse(text), {}, remark);
  // Going from one person's untouched starter to a team's loses nothing, and only tightens the policy.
  writeStarter(file, text, (old) => team !== undefined && old === starterSettings(firstAnswerPolicy(), SCHEMA_URL));

  const invitees = approvers.length > 0 ? approvers.filter((name) => name !== OWNER) : ['NAME'];
  const invitations = team ? invitees.map((name) => `${name} --role approver`) : [OWNER];
  print(`Wrote starter settings for ${team ? 'a team' : 'one person'} to ${file}`);
  if (settings === undefined) print('They hold for every daemon that you start without --settings.');
  print('Next, in your project:');
  print(`  assent serve${settings === undefined ? '' : ` --settings ${file}`}    (unless it is running)`);
  for (const whom of invitations) print(`  assent invite ${whom}${team ? '' : '    (to add your phone)'}`);
  if (settings === undefined) print('  assent reload    (if it was running)');
}

export async function reload(options: TargetOptions & { json?: boolean }): Promise<void> {
  const result = await connect(options)
    .reloadSettings()
    .catch((error: unknown) => {
      if (error instanceof AssentError && error.status === 400) error.message += '\nThe old settings stay in force.';
      throw error;
    });
  if (options.json) return printJson(result);
  for (const warning of result.warnings) remark(`Warning: ${warning}`);
  print('Reloaded the settings. Open requests keep their terms.');
}
