import { generateRequestDetails } from 'web-push';
import type { PushAddress, PushKeys } from '../protocol/push.ts';
import { pushPayload } from './formats.ts';
import type { Notice } from './notice.ts';
import { post, type Reply } from './post.ts';

const MAX_TTL_SECONDS = 24 * 60 * 60;
/** Push services insist on a contact, and Apple's refuses one on localhost. */
const NO_CONTACT = 'mailto:assent@example.com';

export function defaultContact(baseUrl: string): string {
  const { protocol, hostname } = new URL(baseUrl);
  return protocol === 'https:' && hostname !== 'localhost' ? baseUrl : NO_CONTACT;
}

/** The caller has checked the endpoint. A phone that stays off until the deadline gets nothing. */
export function sendPush(
  { endpoint, keys }: PushAddress,
  sender: PushKeys & { subject: string },
  notice: Notice,
  signal: AbortSignal,
): Promise<Reply> {
  const secondsLeft = Math.ceil(((notice.deadline ?? Number.POSITIVE_INFINITY) - Date.now()) / 1000);
  const { headers, body } = generateRequestDetails({ endpoint, keys }, JSON.stringify(pushPayload(notice)), {
    vapidDetails: sender,
    TTL: Math.max(0, Math.min(secondsLeft, MAX_TTL_SECONDS)),
    urgency: 'high',
  });
  return post(endpoint, headers, body, signal);
}
