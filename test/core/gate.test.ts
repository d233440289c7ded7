import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { Gate } from '../../src/rest/gate.ts';

const gateOn = (bind: string) => new Gate({ authenticate: () => ({}) }, { hostname: bind, allowOrigins: [] });
const from = (remoteAddress: string | undefined, headers = {}) => ({ headers, socket: { remoteAddress } });

test('loopback is judged from the socket, and no header grants it', () => {
  const isLocal = (address: string | undefined, headers?: object) =>
    gateOn('0.0.0.0').callerOf(from(address, headers)).loopback;
  for (const address of ['127.0.0.1', '127.8.9.10', '::1', '::ffff:127.0.0.1']) expect(isLocal(address)).toBe(true);
  for (const address of ['192.0.2.1', '::ffff:192.0.2.1', '2001:db8::1', undefined]) {
    expect(isLocal(address, { host: 'localhost' })).toBe(false);
    expect(isLocal(address, { 'x-forwarded-for': '127.0.0.1' })).toBe(false);
  }
});

test('a wider bind answers to the machine’s own name, and to no other', () => {
  const check = (host: string) => () => gateOn('0.0.0.0').checkSite(from('192.0.2.1', { host }));
  expect(check(`${hostname()}:4170`)).not.toThrow();
  expect(check('rebind.invalid:4170')).toThrow(expect.objectContaining({ code: 'host_forbidden' }));
});

test('a request from loopback that names the machine’s outside, or a proxy, is remote', () => {
  const isLocal = (headers: object) => gateOn('0.0.0.0').callerOf(from('127.0.0.1', headers)).loopback;
  expect(['localhost:4170', '0.0.0.0:4170', 'office-pc:4170'].map((host) => isLocal({ host }))).toEqual([
    true,
    true,
    false,
  ]);
  expect(isLocal({ host: 'localhost', via: '1.1 squid' })).toBe(false);
});
