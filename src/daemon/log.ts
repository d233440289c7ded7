import type { SecretMask } from '../identity/mask.ts';
import type { Log } from '../protocol/log.ts';
import { visible } from '../protocol/visible.ts';

export const stderrLog: Log = (level, message, fields = {}) => {
  const code = fields.code ? ` [${fields.code}]` : '';
  const stack = fields.stack ? `\n${visible(String(fields.stack), { multiline: true })}` : '';
  process.stderr.write(`assent: ${level === 'info' ? '' : `${level}: `}${visible(message)}${code}${stack}\n`);
};

/** A message can quote the agent, and JSON leaves line separators and terminal controls above ASCII as they are. */
const asAscii = (json: string): string =>
  json.replace(/[^ -~]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

const jsonLog: Log = (level, message, fields) => {
  process.stderr.write(`${asAscii(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }))}\n`);
};

/** By the value of `--log-format`. */
export const LOGS = { text: stderrLog, json: jsonLog };
export type LogFormat = keyof typeof LOGS;

export const masked =
  (log: Log, mask: SecretMask): Log =>
  (level, message, fields) =>
    log(level, mask.text(message), fields && JSON.parse(mask.serialize(fields)));
