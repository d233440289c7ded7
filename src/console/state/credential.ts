// This browser's half of its credential. The other half is a cookie that scripts cannot read.

import { CONSOLE_KEY_HEADER, CONSOLE_SESSION_PATH, type Pairing } from '../../protocol/console.ts';
import { errorFrom, unreachable } from '../../sdk/errors.ts';

export const KEY_ITEM = 'assent.key';

export type Headers = Record<string, string>;

export function cookieHeaders(): Headers {
  const key = localStorage.getItem(KEY_ITEM);
  return key ? { [CONSOLE_KEY_HEADER]: key } : {};
}

export const bearerHeaders = (token: string): Headers => ({ authorization: `Bearer ${token}` });

/** For the routes that are not operations, and so are not in the SDK. */
export async function fetchRoute(path: string, init: RequestInit): Promise<Response> {
  const response = await fetch(path, init).catch((error: unknown) => {
    throw unreachable('', error);
  });
  if (!response.ok) throw errorFrom(response.status, await response.text());
  return response;
}

function deviceLabel(): string {
  const named = (names: string[]): string | undefined => names.find((name) => navigator.userAgent.includes(name));
  const browser = named(['Edg', 'Firefox', 'Chrome', 'Safari'])?.replace('Edg', 'Edge') ?? 'Browser';
  const system = named(['iPhone', 'iPad', 'Android', 'Windows', 'Mac', 'Linux']);
  return system ? `${browser} on ${system}` : browser;
}

export async function pair(code: string, replace: boolean): Promise<Pairing> {
  if (!/^[!-~]+$/.test(code)) throw new Error('That is not a link or a token. Copy the whole of it and try again.');
  const response = await fetchRoute(CONSOLE_SESSION_PATH, {
    method: 'POST',
    headers: { ...cookieHeaders(), ...bearerHeaders(code), 'content-type': 'application/json' },
    body: JSON.stringify({ device: deviceLabel(), replace }),
  });
  const pairing: Pairing = await response.json();
  if (pairing.key) localStorage.setItem(KEY_ITEM, pairing.key);
  return pairing;
}

export async function signOut(): Promise<void> {
  await fetchRoute(CONSOLE_SESSION_PATH, { method: 'DELETE', headers: cookieHeaders() });
  localStorage.removeItem(KEY_ITEM);
  location.replace('/');
}
