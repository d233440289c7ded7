import type { SecretMask } from '../identity/mask.ts';
import type { Log } from '../protocol/log.ts';
import { visible } from '../protocol/visible.ts';

export const stderrLog: Log = (level, message, fields = {}) => {
  const code = fields.code ? ` [${fields.code}]` : '';
  const stack = fields.stack ? `\n${visible(String(fields.stack), { multiline: true })}` : '';
  process.stderr.write(`assent: ${level === 'info' ? '' : `${level}: `}${visible(message)}${code}${stack}\n`);
};

export const masked =
  (log: Log, mask: SecretMask): Log =>
  (level, message, fields) =>
    log(level, mask.text(message), fields && JSON.parse(mask.serialize(fields)));
