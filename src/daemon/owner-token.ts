import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newSecret } from '../identity/secrets.ts';
import { AssentError } from '../protocol/errors.ts';
import { cleanToken, NATS_VARIABLE, STATE_FILES, TOKEN_VARIABLES, tokenFromEnv } from './locations.ts';
import type { ServeOptions } from './options.ts';

export interface OwnerToken {
  /** Undefined with `--no-auth`. */
  token: string | undefined;
  /** Set if the daemon made the token itself. */
  file?: string;
}

export function ownerTokenFor(options: ServeOptions, stateDir: string): OwnerToken {
  const given = cleanToken(options.token);
  if (options.auth === false) {
    if (given) throw new AssentError('invalid_settings', '--no-auth and --token contradict each other. Give one.');
    return { token: undefined };
  }
  const token = given ?? tokenFromEnv(options.env);
  if (token && /[^ -~]/.test(token)) {
    throw new AssentError('invalid_settings', 'The token must be printable ASCII, since it travels in an HTTP header.');
  }
  if (token) return { token };

  const file = join(stateDir, STATE_FILES.ownerToken);
  const kept = existsSync(file) ? cleanToken(readFileSync(file, 'utf8')) : undefined;
  if (kept) return { token: kept, file };
  const fresh = newSecret('ao_');
  writeFileSync(file, `${fresh}\n`, { mode: 0o600, flush: true });
  return { token: fresh, file };
}

/** The environment for the agent and the shell: without the token, under whatever name it was passed. */
export function childEnv(env: NodeJS.ProcessEnv, holdsToken: (value: string) => boolean): NodeJS.ProcessEnv {
  const isSafe = ([name, value = '']: [string, string | undefined]): boolean =>
    ![...TOKEN_VARIABLES, NATS_VARIABLE].includes(name) && !holdsToken(value);
  return Object.fromEntries(Object.entries(env).filter(isSafe));
}
