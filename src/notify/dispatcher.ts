import { createHash } from 'node:crypto';
import type { DaemonEvent } from '../protocol/events.ts';
import { isPushService } from '../protocol/push.ts';
import { awaits } from './audience.ts';
import type { Waiting } from './notice.ts';
import { type Ending, idOf, isEnding, isWaiting, type Notice, outcomeNotice, waitingNotice } from './notice.ts';
import { type Attempted, type Courier, type Delivery, Outbox } from './outbox.ts';
import type { Reply } from './post.ts';
import type { Webhook } from './settings.ts';
import type { Announcement, Subscriber, Surroundings } from './surroundings.ts';
import { TroubleLog } from './trouble.ts';

const hashOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 32);

/** The URL is a secret, so the outbox knows a webhook only by its hash. */
const keyOf = ({ url }: Webhook): string => hashOf(url);

const messageIdOf = (receiver: string, { id, state }: Notice): string => `msg_${hashOf(`${receiver} ${id} ${state}`)}`;

const succeeded = ({ status = 0 }: Reply): boolean => status >= 200 && status < 300;

/** Turns the changes of an inbox into pushes and webhooks. */
export class Dispatcher<Entry extends Subscriber> {
  readonly #announced = new Map<string, Announcement>();
  readonly #trouble: TroubleLog;
  readonly #pushes: Outbox;
  readonly #webhooks: Outbox;

  constructor(private readonly surroundings: Surroundings<Entry>) {
    this.#trouble = new TroubleLog(surroundings.log);
    this.#pushes = new Outbox(this.#courier('push', (delivery, signal) => this.#push(delivery, signal)));
    this.#webhooks = new Outbox({
      ...this.#courier('webhook', (delivery, signal) => this.#callWebhook(delivery, signal)),
      shelf: surroundings.outbox,
    });
  }

  /** Takes up an earlier process's work. `endingOf` finds how something ended that the inbox no longer holds. */
  resume(endingOf: (announcement: Announcement) => Ending | undefined): void {
    this.#webhooks.resume();
    for (const announcement of this.surroundings.announced.all()) {
      this.#announced.set(announcement.id, announcement);
      if (!this.#stillWaits(announcement.id)) this.#conclude(announcement.id, endingOf(announcement));
    }
  }

  /** For each event that changed the inbox, after it has. */
  hear(event: DaemonEvent): void {
    if (isWaiting(event)) this.#announce(event);
    else if (isEnding(event)) this.#conclude(idOf(event), event);
  }

  /** Gives webhooks the outcomes that are due. */
  flush(): Promise<void> {
    return this.#webhooks.flush();
  }

  stop(): void {
    this.#pushes.stop();
    this.#webhooks.stop();
  }

  #announce(event: Waiting): void {
    const { subscribers, settings, baseUrl, announced } = this.surroundings;
    const { webhooks } = settings();
    const id = idOf(event);
    const audience = subscribers.all().filter((subscriber) => this.#awaits(subscriber, id, event.data.sessionId));
    if (audience.length === 0 && webhooks.length === 0) return;

    const notice = waitingNotice(event, baseUrl());
    for (const { endpoint } of audience) this.#pushes.add(messageIdOf(endpoint, notice), endpoint, notice);
    this.#tellWebhooks(webhooks, notice);
    if (!webhooks.some(({ outcomes }) => outcomes)) return;
    const announcement = { id, eventId: event.id, notice };
    this.#announced.set(id, announcement);
    announced.save(announcement);
  }

  /** Browsers hear no outcome: they must show every push, and a second alert for each request would be noise. */
  #conclude(id: string, ending: Ending | undefined): void {
    this.#pushes.withdraw(id);
    this.#webhooks.withdraw(id);
    const announcement = this.#announced.get(id);
    if (!announcement) return;
    const interested = this.surroundings.settings().webhooks.filter(({ outcomes }) => outcomes);
    if (ending) this.#tellWebhooks(interested, outcomeNotice(announcement.notice, ending));
    this.#announced.delete(id);
    this.surroundings.announced.delete(id);
  }

  #tellWebhooks(webhooks: readonly Webhook[], notice: Notice): void {
    for (const key of webhooks.map(keyOf)) this.#webhooks.add(messageIdOf(key, notice), key, notice);
  }

  #stillWaits(id: string): boolean {
    const { requests, questions } = this.surroundings.inbox;
    return requests.has(id) || questions.has(id);
  }

  #awaits(subscriber: Entry, id: string, sessionId: string): boolean {
    const { subscribers, inbox } = this.surroundings;
    const listener = subscribers.listenerOf(subscriber, sessionId);
    if (!listener) subscribers.delete(subscriber);
    return listener !== undefined && awaits(inbox, id, listener);
  }

  #courier(what: string, attempt: Courier['attempt']): Courier {
    return {
      // An error's message could quote a URL.
      attempt: (delivery, signal) =>
        attempt(delivery, signal).catch(({ code, name }: NodeJS.ErrnoException) => {
          if (!signal.aborted) this.#trouble.warn(`A ${what} could not be sent (${code ?? name}). It will be retried.`);
          return {};
        }),
      abandoned: (_delivery, why) => this.#trouble.warn(`A ${what} notification was dropped: ${why}.`),
    };
  }

  /** Nothing is awaited between the checks and the sending, so no revocation or decision can slip in between. */
  async #push({ receiver: endpoint, notice }: Delivery, signal: AbortSignal): Promise<Attempted> {
    const { subscribers, settings, baseUrl, settled } = this.surroundings;
    const { sendPush, defaultContact } = await import('./send-push.ts');
    await settled();
    signal.throwIfAborted();
    const [subscriber, keys] = [subscribers.find(endpoint), subscribers.keys()];
    if (!subscriber || !keys || !this.#awaits(subscriber, notice.id, notice.sessionId)) return 'done';
    const label = `The push service of ${subscriber.person}'s device ${subscriber.deviceId}`;
    const { pushOrigins, pushContact: subject = defaultContact(baseUrl()) } = settings();
    if (!isPushService(endpoint, pushOrigins)) {
      this.#trouble.warn(`${label} is no longer in notifications.pushOrigins, so it gets nothing.`);
      return 'done';
    }

    const reply = await sendPush(subscriber, { ...keys, subject }, notice, signal);
    signal.throwIfAborted();
    const { status = 500 } = reply;
    if (status !== 404 && status !== 410) return this.#judge(label, reply, status >= 500 || status === 429);
    subscribers.delete(subscriber);
    return 'done';
  }

  async #callWebhook({ id, receiver, notice }: Delivery, signal: AbortSignal): Promise<Attempted> {
    const { sendWebhook } = await import('./send-webhook.ts');
    await this.surroundings.settled();
    signal.throwIfAborted();
    const { webhooks } = this.surroundings.settings();
    const webhook = webhooks.find((candidate) => keyOf(candidate) === receiver);
    if (!webhook || !(notice.state === 'waiting' ? this.#stillWaits(notice.id) : webhook.outcomes)) return 'done';

    const reply = await sendWebhook(webhook, id, notice, signal);
    signal.throwIfAborted();
    return this.#judge(`notifications.webhooks[${webhooks.indexOf(webhook)}]`, reply, reply.status !== 410);
  }

  #judge(label: string, reply: Reply, worthRetrying: boolean): Attempted {
    if (succeeded(reply)) return 'done';
    const next = worthRetrying ? 'It will be retried.' : 'The notification was dropped.';
    this.#trouble.warn(`${label} failed: ${reply.description}. ${next}`);
    return worthRetrying ? { retryAfterMs: reply.retryAfterMs } : 'done';
  }
}
