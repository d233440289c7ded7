import type { AssentClient, CallOptions, Output } from '../../sdk/index.ts';
import { hasCode } from './foreground.ts';

const ITEM = 'assent.clients';
/** A write to `localStorage` reaches other tabs some time later, so a lock's next holder reads a copy in the cache. */
const HANDOVER = '/clients.json';
const MAX_REMEMBERED = 200;

type Attachment = Pick<Output<'resumeSession'>, 'sessionId' | 'clientId' | 'publicClientId'>;

const read = (): Record<string, Attachment> => JSON.parse(localStorage.getItem(ITEM) ?? '{}');

/** Until people are invited each client is a voter, so a device keeps one for each session, over tabs and reloads. */
export class Clients {
  /** The sessions that this tab has opened. */
  readonly #visited = new Set<string>();

  constructor(
    private readonly api: AssentClient,
    private readonly deviceId: string,
  ) {}

  on(sessionId: string): Attachment | undefined {
    return read()[this.#keyOf(sessionId)];
  }

  async remember({ sessionId, clientId, publicClientId }: Attachment): Promise<void> {
    this.#put(sessionId, { sessionId, clientId, publicClientId });
    if (isSecureContext) await (await caches.open(ITEM)).put(HANDOVER, new Response(localStorage.getItem(ITEM)));
  }

  /** The daemon keeps an id that it still knows. This also reopens a closed session. */
  async attach(sessionId: string): Promise<void> {
    const resume = async (known = this.on(sessionId)): Promise<void> =>
      this.remember(await this.api.resumeSession({ sessionId }, { clientId: known?.clientId }));
    const resumeInTurn = async (): Promise<void> => {
      const handedOver = await (await caches.match(HANDOVER))?.json();
      await resume(handedOver?.[this.#keyOf(sessionId)]);
    };
    // Two tabs that open at once must not become two voters. Pages on plain HTTP off loopback have no locks.
    await (isSecureContext ? navigator.locks.request(ITEM, resumeInTurn) : resume());
    this.#visited.add(sessionId);
  }

  /** Makes a call as this device's client there. If the daemon has released that client, it goes without one. */
  async call<Result>(sessionId: string, send: (options: CallOptions) => Promise<Result>): Promise<Result> {
    try {
      return await send({ clientId: this.on(sessionId)?.clientId });
    } catch (error) {
      if (!hasCode(error, 'invalid_client_id')) throw error;
      this.#put(sessionId, undefined);
      return send({});
    }
  }

  /** Keeps this device among the voters of the sessions that it has opened, while it shows something else. */
  keepAlive(): Promise<unknown> {
    const beat = (sessionId: string): Promise<unknown> =>
      this.call(sessionId, (options) => this.api.heartbeat({ sessionId }, options)).catch((error: unknown) => {
        if (hasCode(error, 'session_not_found')) this.#visited.delete(sessionId);
      });
    return Promise.all([...this.#visited].map(beat));
  }

  #keyOf(sessionId: string): string {
    return `${this.deviceId} ${sessionId}`;
  }

  #put(sessionId: string, attachment: Attachment | undefined): void {
    const key = this.#keyOf(sessionId);
    const others = Object.entries(read()).filter(([other]) => other !== key);
    const kept = Object.fromEntries(others.slice(1 - MAX_REMEMBERED));
    localStorage.setItem(ITEM, JSON.stringify({ ...kept, [key]: attachment }));
  }
}
