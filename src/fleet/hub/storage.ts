import { setTimeout as sleep } from 'node:timers/promises';
import { type JetStreamManager, jetstreamManager, type StreamConfig } from '@nats-io/jetstream';
import { type KV, Kvm } from '@nats-io/kv';
import { PermissionViolationError } from '@nats-io/transport-node';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { Nats } from '../connection.ts';
import { AUDIT_STREAM, DIRECTORY_STREAM, from, PEOPLE_BUCKET } from '../subjects.ts';

const TIMEOUT_MS = 3000;
const MAX_ATTEMPTS = 6;
const RETRY_MS = 500;
export const LEASE_MS = 10_000;
/** Longer than a request is likely to wait, and than a delivery is retried. */
const NOTIFICATION_MS = 7 * 24 * 60 * 60_000;

/**
 * Plain streams, not key-value buckets: a bucket honours the roll-up header, with which any node that may write one key
 * could delete all the others.
 */
const STREAMS: (Partial<StreamConfig> & { name: string })[] = [
  {
    name: AUDIT_STREAM,
    subjects: [from('*', 'audit'), from('*', 'audit-part')],
    allow_direct: true,
    deny_delete: true,
    deny_purge: true,
  },
  {
    name: DIRECTORY_STREAM,
    subjects: [from('*', 'node'), from('*', 'claim', '*'), from('*', 'session', '*')],
    max_msgs_per_subject: 1,
  },
];

/** Only hubs can reach the buckets. */
export interface Storage {
  manager: JetStreamManager;
  people: KV;
  leases: KV;
  notifications: KV;
}

/** When two hubs create the same stream at the same moment, NATS answers only one of them. */
export async function persisting<Result>(step: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await step();
    } catch (error) {
      if (attempt < MAX_ATTEMPTS && !((error as Error).cause instanceof PermissionViolationError))
        await sleep(RETRY_MS);
      else {
        const fix = 'A hub needs the NATS user `hub`, JetStream, and one server or at least three.';
        throw new AssentError('fleet_unavailable', `Cannot use JetStream (${messageOf(error)}). ${fix}`);
      }
    }
  }
}

/** Creates what the fleet keeps in JetStream, unless an earlier hub has. */
export async function openStorage({ connection }: Nats): Promise<Storage> {
  const replicas = connection.info?.cluster ? 3 : 1;
  const manager = await persisting(() => jetstreamManager(connection, { timeout: TIMEOUT_MS }));
  const openStream = (config: (typeof STREAMS)[number]): Promise<void> =>
    persisting(async () => {
      const existing = await manager.streams.names().next();
      if (!existing.includes(config.name)) await manager.streams.add({ ...config, num_replicas: replicas });
    });
  // Without direct reads, each answer comes from the leader and is never stale.
  const openBucket = (name: string, ttl = 0): Promise<KV> =>
    persisting(() => new Kvm(manager.jetstream()).create(name, { replicas, ttl, allow_direct: false }));
  const [people, leases, notifications] = await Promise.all([
    openBucket(PEOPLE_BUCKET),
    openBucket('assent_leases', LEASE_MS),
    openBucket('assent_notifications', NOTIFICATION_MS),
    ...STREAMS.map(openStream),
  ]);
  return { manager, people, leases, notifications };
}
