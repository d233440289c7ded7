import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function millisecondsIn(text: string): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,4}(?:\.\d+)?)([a-z])$/.exec(text) ?? [];
  return UNIT_MS[unit] && Math.round(Number(amount) * UNIT_MS[unit]);
}

export function durationArgument(text: string): number {
  const ms = millisecondsIn(text);
  if (ms) return ms;
  throw new InvalidArgumentError('Expected a length of time such as 30m, 12h or 7d.');
}

/** A time ago, or a date. Without a zone it is local, like the times that are shown. Returns it in ISO form. */
export function instantArgument(text: string): string {
  const ago = millisecondsIn(text);
  if (ago !== undefined) return new Date(Date.now() - ago).toISOString();
  const [, day, time = '00:00', zone = ''] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const instant = new Date(`${day}T${time}${zone}`);
  // Date would read 31 February as a day in March.
  if (day && instant.toJSON() && new Date(day).toISOString().startsWith(day)) return instant.toISOString();
  throw new InvalidArgumentError(
    'Expected a time ago such as 2h or 7d, or a date such as 2030-01-31 or 2030-01-31T09:00.',
  );
}

/** Such as `2030-01-31 09:00:00`, in this machine's zone. */
export function localTime(iso: string): string {
  const instant = new Date(iso);
  const shifted = new Date(instant.getTime() - instant.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 19).replace('T', ' ') ?? iso;
}
