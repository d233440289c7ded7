import { Webhook as Signer } from 'standardwebhooks';
import { webhookMessage } from './formats.ts';
import type { Notice } from './notice.ts';
import { post, type Reply } from './post.ts';
import type { Webhook } from './settings.ts';

/** `messageId` stays the same over retries, so that a receiver can drop a repeat. */
export function sendWebhook(webhook: Webhook, messageId: string, notice: Notice, signal: AbortSignal): Promise<Reply> {
  const { url, body } = webhookMessage(webhook, notice);
  const { secret, token } = webhook;
  const json = JSON.stringify(body);
  const now = new Date();
  const headers = {
    'content-type': 'application/json',
    'webhook-id': messageId,
    'webhook-timestamp': Math.floor(now.getTime() / 1000),
    ...(secret && { 'webhook-signature': new Signer(secret).sign(messageId, now, json) }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  return post(url, headers, json, signal);
}
