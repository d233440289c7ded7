import * as z from 'zod';
import { DEFAULT_INVITATION_MS, MAX_INVITATION_MS } from '../limits.ts';
import { INVITABLE_ROLES, ROLES } from '../roles.ts';
import { count, id, nothing, type Operation } from './define.ts';

/** ASCII only, so that no name can pass for another in a different script. */
export const nameSchema = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$/, 'a name is 1 to 64 ASCII letters, digits and . _ @ -');

const role = z.enum(ROLES);
const deviceLabel = z.string().min(1).max(100);
const credential = z.object({ name: z.string(), role, deviceId: z.string(), token: z.string() });
export type Credential = z.infer<typeof credential>;

const personSchema = z.object({
  name: z.string(),
  role,
  devices: z.array(z.object({ deviceId: z.string(), label: z.string(), createdAt: z.string() })),
  invitations: z
    .array(z.object({ linkId: z.string(), expiresAt: z.string() }))
    .describe('Those that can still be used.'),
});
export type PersonSummary = z.infer<typeof personSchema>;

export const peopleOperations = {
  whoAmI: {
    summary: 'Who the daemon takes the caller for.',
    route: 'GET /me',
    role: 'viewer',
    input: nothing,
    output: z.object({
      name: z.string(),
      role,
      deviceId: z.string(),
      loopback: z.boolean(),
      voters: z.enum(['clients', 'people']),
    }),
  },
  addPerson: {
    summary: 'Add a person or a bot, with a token that is shown this once.',
    route: 'POST /people',
    role: 'owner',
    input: z.object({ name: nameSchema, role: z.enum(INVITABLE_ROLES), device: deviceLabel.default('token') }),
    output: credential,
    status: 201,
  },
  invite: {
    summary: 'Make a single-use link. With a role it adds a new person; without, a device for an existing one.',
    route: 'POST /invitations',
    role: 'owner',
    input: z.object({
      name: nameSchema,
      role: z.enum(INVITABLE_ROLES).optional(),
      expiresInMs: count.min(1).max(MAX_INVITATION_MS).default(DEFAULT_INVITATION_MS),
    }),
    output: z.object({
      name: z.string(),
      role,
      linkId: z.string(),
      code: z.string(),
      link: z.string(),
      expiresAt: z.string(),
    }),
    status: 201,
  },
  pair: {
    summary: 'Trade an invitation’s code, sent as the bearer token, for a token of this device’s own.',
    route: 'POST /pair',
    role: 'invitee',
    input: z.object({ device: deviceLabel.default('device') }),
    output: credential,
    status: 201,
  },
  listPeople: {
    summary: 'People, with their devices and open invitations.',
    route: 'GET /people',
    role: 'owner',
    input: nothing,
    output: z.object({ people: z.array(personSchema) }),
  },
  revokePerson: {
    summary: 'Revoke a person: their tokens, links, streams and open votes.',
    route: 'DELETE /people/:name',
    role: 'owner',
    input: z.object({ name: id }),
  },
  revokeDevice: {
    summary:
      'Revoke one device, with its streams and open votes, or an unused link by its `linkId`. Any but the caller’s own takes the owner.',
    route: 'DELETE /people/:name/devices/:deviceId',
    role: 'viewer',
    input: z.object({ name: id, deviceId: id }),
  },
} as const satisfies Record<string, Operation>;
