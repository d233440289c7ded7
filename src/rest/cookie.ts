// A browser's credential. Browsers send a cookie to every port of its host, a server that the agent started included,
// so the token is split: the HttpOnly cookie holds it under a one-time pad, and the page, whose storage no other origin
// can read, holds the pad. Neither half is worth anything alone, which also makes the pad the CSRF token.

import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { CONSOLE_KEY_HEADER } from '../protocol/console.ts';

/** The longest that browsers keep a cookie. */
const MAX_AGE_SECONDS = 400 * 24 * 60 * 60;

const xor = (bytes: Buffer, pad: Buffer): Buffer => Buffer.from(bytes.map((byte, index) => byte ^ (pad[index] ?? 0)));

/** Daemons on two ports of one host share a cookie jar. */
const cookieName = ({ headers }: IncomingMessage): string => `assent${/:(\d+)$/.exec(headers.host ?? '')?.[1] ?? ''}`;

function cookieHeader(request: IncomingMessage, value: string, maxAge: number): string {
  const secure = request.headers.origin?.startsWith('https:') ? '; Secure' : '';
  return `${cookieName(request)}=${value}; Path=/; Max-Age=${maxAge}; HttpOnly; SameSite=Strict${secure}`;
}

/** Returns the `Set-Cookie` header, and the key that opens it. */
export function sealCookie(request: IncomingMessage, token: string): { cookie: string; key: string } {
  const bytes = Buffer.from(token);
  const pad = randomBytes(bytes.length);
  const cookie = cookieHeader(request, xor(bytes, pad).toString('base64url'), MAX_AGE_SECONDS);
  return { cookie, key: pad.toString('base64url') };
}

export const expiredCookie = (request: IncomingMessage): string => cookieHeader(request, '', 0);

/** The token, if the request has both of its halves. */
export function openCookie(request: IncomingMessage): string | undefined {
  const { cookie = '', [CONSOLE_KEY_HEADER]: key } = request.headers;
  if (typeof key !== 'string') return undefined;
  const sealed = new RegExp(`(?:^|; *)${cookieName(request)}=([\\w-]+)`).exec(cookie)?.[1] ?? '';
  return xor(Buffer.from(sealed, 'base64url'), Buffer.from(key, 'base64url')).toString() || undefined;
}
