// This device's one client on a session. Until people are invited each client is a voter, so all commands that run
// here share one, and the last to end gives it up.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stateRoot } from '../../daemon/locations.ts';
import { AssentError } from '../../protocol/errors.ts';
import { awaitedBy } from '../../protocol/explain.ts';
import type { Output } from '../../protocol/operations/index.ts';
import type { AssentClient } from '../../sdk/client.ts';
import type { Target } from '../connect.ts';
import { withAttachLock } from './attach-lock.ts';
import { isAlive, readIfThere, writePrivately } from './files.ts';

const LEAVE_TIMEOUT_MS = 3000;

export class Seat {
  clientId: string | undefined;
  publicClientId: string | undefined;
  /** Holds the client id, and a file named after each process that uses it. */
  readonly #folder: string;
  readonly #idFile: string;
  /** There once the client has sent a prompt. */
  readonly #promptedFile: string;

  constructor(
    private readonly api: AssentClient,
    { token }: Target,
    readonly sessionId: string,
  ) {
    const key = createHash('sha256').update(`${token} ${sessionId}`).digest('hex').slice(0, 32);
    this.#folder = join(stateRoot(), 'clients', key);
    this.#idFile = join(this.#folder, 'id');
    this.#promptedFile = join(this.#folder, 'prompted');
  }

  /** The call options that identify it. */
  get as(): { clientId: string | undefined } {
    return { clientId: this.clientId };
  }

  /** Uses the device's client if it has one, and adds no voter if not. */
  async rejoin(): Promise<boolean> {
    const clientId = readIfThere(this.#idFile);
    if (clientId === undefined) return false;
    this.#hold();
    try {
      const { publicClientId } = await this.api.heartbeat({ sessionId: this.sessionId }, { clientId });
      Object.assign(this, { clientId, publicClientId });
      return true;
    } catch (error) {
      if (error instanceof AssentError && error.code === 'invalid_client_id') return false;
      throw error;
    }
  }

  /** Attaches, unless the device is attached already. Calling it again renews a client that has lapsed. */
  take(): Promise<void> {
    return withAttachLock(async () => {
      if (await this.rejoin()) return;
      const { clientId, publicClientId } = await this.api.resumeSession({ sessionId: this.sessionId });
      this.#hold();
      writePrivately(this.#idFile, clientId);
      Object.assign(this, { clientId, publicClientId });
    });
  }

  /** The key makes the daemon run the prompt once, however often it arrives. */
  prompt(text: string, idempotencyKey: string): Promise<Output<'prompt'>> {
    writePrivately(this.#promptedFile, '');
    const input = { sessionId: this.sessionId, prompt: [{ type: 'text', text }] };
    return this.api.prompt(input, { ...this.as, idempotencyKey });
  }

  /** Never fails: the command's own result matters more, and the daemon drops an idle client by itself. */
  async leave(): Promise<void> {
    await withAttachLock(async () => {
      const { clientId, sessionId } = this;
      const signal = AbortSignal.timeout(LEAVE_TIMEOUT_MS);
      rmSync(join(this.#folder, `${process.pid}`), { force: true });
      if (clientId === undefined) return;
      if (readIfThere(this.#idFile) === clientId) {
        if ((await this.#isNeeded(signal)) || readdirSync(this.#folder).map(Number).some(isAlive)) return;
        rmSync(this.#folder, { recursive: true, force: true });
      }
      await this.api.detach({ sessionId }, { clientId, signal });
    }).catch(() => {});
  }

  #hold(): void {
    writePrivately(join(this.#folder, `${process.pid}`), '');
  }

  /** A new client could not vote in its place on what is waiting, or on what its running prompt will ask. */
  async #isNeeded(signal: AbortSignal): Promise<boolean> {
    const { api, sessionId, publicClientId = '' } = this;
    const [{ pending }, { policy }, { hasActivePrompt }, { voters }] = await Promise.all([
      api.listPending({}, { signal }),
      api.capabilities({}, { signal }),
      api.sessionStatus({ sessionId }, { signal }),
      api.whoAmI({}, { signal }),
    ]);
    const isAwaited = pending.some((request) => request.restricted && awaitedBy(request).includes(publicClientId));
    // Any rule of a guarded daemon may be `designated`. With people, the prompter is a person and needs no client.
    const mayBeDesignated = policy.guarded && voters === 'clients' && existsSync(this.#promptedFile);
    return isAwaited || (mayBeDesignated && hasActivePrompt);
  }
}
