import * as z from 'zod';
import { nothing, type Operation } from './define.ts';

const MAX_ENDPOINT_LENGTH = 2048;

const endpoint = z.string().min(1).max(MAX_ENDPOINT_LENGTH);

export const notificationOperations = {
  pushKey: {
    summary: 'The key that a browser subscribes with, as its `applicationServerKey`.',
    route: 'GET /push/key',
    role: 'requester',
    input: nothing,
    output: z.object({ publicKey: z.string().describe('A P-256 public key in base64url.') }),
  },
  subscribePush: {
    summary: 'Push what the caller can decide to this browser, until it unsubscribes or its device is revoked.',
    route: 'POST /push/subscribe',
    role: 'requester',
    input: z.object({
      endpoint,
      keys: z.object({
        p256dh: z.string().regex(/^[\w-]{87}=?$/, 'must be 65 bytes in base64url'),
        auth: z.string().regex(/^[\w-]{22}(==)?$/, 'must be 16 bytes in base64url'),
      }),
    }),
  },
  unsubscribePush: {
    summary: 'Stop pushing to one of the caller’s browsers.',
    route: 'POST /push/unsubscribe',
    role: 'requester',
    input: z.object({ endpoint }),
  },
} as const satisfies Record<string, Operation>;
