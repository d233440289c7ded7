import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { defaultSettingsFile } from '../../daemon/locations.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { TargetOptions } from '../arguments.ts';
import { connect } from '../connect.ts';
import { print, printJson, remark } from '../output.ts';
import { SOLO_POLICY, starterSettings, TEAM_POLICY } from './starters.ts';

/** From dist/, where this runs. The installed copy is always the one that fits the installed daemon. */
const SCHEMA_URL = new URL('../settings.schema.json', import.meta.url).href;

export function init({ team, settings }: { team?: boolean; settings?: string }): void {
  const file = resolve(settings ?? defaultSettingsFile());
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Private, since settings can come to hold the secrets of webhooks.
    writeFileSync(file, starterSettings(team ? TEAM_POLICY : SOLO_POLICY, SCHEMA_URL), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    const problem =
      code === 'EEXIST' && syscall === 'open'
        ? `${file} already exists, and was left as it is. Edit it,`
        : `Cannot write ${file} (${messageOf(error)}). Fix that,`;
    throw new AssentError('invalid_settings', `${problem} or name another file with --settings.`);
  }
  print(`Wrote starter settings for ${team ? 'a team' : 'one person'} to ${file}`);
  print(`Next, in your project: assent serve${settings === undefined ? '' : ' --settings FILE, with that file'}`);
  print(`Then: ${team ? 'assent invite NAME --role approver' : 'assent invite owner, to add your phone'}`);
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
