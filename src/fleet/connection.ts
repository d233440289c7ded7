import { unescape as percentDecode } from 'node:querystring';
import { JetStreamApiCodes, JetStreamApiError } from '@nats-io/jetstream';
import { type ConnectionOptions, connect, type NatsConnection } from '@nats-io/transport-node';
import { AssentError, messageOf } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';

const CONNECT_TIMEOUT_MS = 5000;
const PING_INTERVAL_MS = 1000;
const RECONNECT_WAIT_MS = 250;

const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

/**
 * Whether JetStream refused a write because another came first. A cluster of NATS 2.9.20 or older checks a subject's
 * last sequence only as a write arrives, so writers that race for the same place need a second guard.
 */
export const isConflict = (error: unknown): boolean =>
  error instanceof JetStreamApiError && CONFLICTS.includes(error.code);

/** The client takes credentials as options, not in the URL. */
function optionsFrom(urls: string): ConnectionOptions & { servers: string[] } {
  const parsed = urls.split(',').map((url) => (URL.canParse(url.trim()) ? new URL(url.trim()) : undefined));
  const [first] = parsed;
  if (!first || !parsed.every((url) => url?.hostname && /^(nats|tls):$/.test(url.protocol))) {
    const form = 'nats://USER:PASSWORD@HOST:4222 (or tls://…), several of them separated by commas';
    throw new AssentError('invalid_settings', `--nats takes ${form}.`);
  }
  const [user, pass] = [percentDecode(first.username), percentDecode(first.password)];
  return {
    servers: parsed.map((url) => `${url?.host}`),
    ...(pass ? { user, pass } : user && { token: user }),
    ...(first.protocol === 'tls:' && { tls: {} }),
  };
}

/** A connection that must succeed at the start, and afterwards comes back by itself. */
export class Nats {
  connected = true;
  onReconnect: (() => void) | undefined;

  private constructor(
    readonly connection: NatsConnection,
    log: Log,
  ) {
    void this.#watch(log);
  }

  static async connect(urls: string, log: Log, extra: ConnectionOptions): Promise<Nats> {
    const options = optionsFrom(urls);
    try {
      const connection = await connect({
        ...options,
        ...extra,
        timeout: CONNECT_TIMEOUT_MS,
        pingInterval: PING_INTERVAL_MS,
        maxPingOut: 3,
        maxReconnectAttempts: -1,
        reconnectTimeWait: RECONNECT_WAIT_MS,
        ignoreAuthErrorAbort: true,
        // Each server that refuses a password also names the others, and the client would go round them for ever.
        ignoreClusterUpdates: true,
        noAsyncTraces: true,
      });
      return new Nats(connection, log);
    } catch (error) {
      const fix = /authori[sz]ation/i.test(messageOf(error)) ? 'Check the user and password' : 'Check the address';
      const message = `Cannot join NATS at ${options.servers.join(', ')} (${messageOf(error)}). ${fix} in --nats.`;
      throw new AssentError('fleet_unavailable', message);
    }
  }

  /** Dropped while the link is down: whoever needs an answer asks again. */
  publish(subject: string, payload: Uint8Array | string): void {
    if (this.connected && !this.connection.isClosed()) this.connection.publish(subject, payload);
  }

  /** A handler that throws loses only that message. */
  subscribe(
    subject: string,
    handler: (subject: string, payload: Buffer) => void,
    onError: (error: unknown) => void,
  ): void {
    this.connection.subscribe(subject, {
      callback: (error, message) => {
        try {
          if (error) throw error;
          handler(message.subject, Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length));
        } catch (failure) {
          onError(failure);
        }
      },
    });
  }

  /** Resolves once the server has all that was published, or the link is lost. */
  async flush(): Promise<void> {
    if (this.connected) await this.connection.flush().catch(() => {});
  }

  async #watch(log: Log): Promise<void> {
    for await (const status of this.connection.status()) {
      if (status.type === 'disconnect') log('warn', `Lost the connection to NATS at ${status.server}.`);
      if (status.type === 'reconnect') log('info', `Connected to NATS at ${status.server}.`);
      if (status.type === 'disconnect' || status.type === 'reconnect') this.connected = status.type === 'reconnect';
      if (status.type === 'reconnect') this.onReconnect?.();
    }
  }
}
