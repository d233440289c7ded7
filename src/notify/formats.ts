import type { PushPayload } from '../protocol/push.ts';
import type { Notice } from './notice.ts';
import type { Webhook } from './settings.ts';

/** Always JSON, so that nothing an agent wrote travels in a header. */
export interface WebhookMessage {
  url: string;
  body: object;
}

const NTFY_PRIORITY = { waiting: 4, resolved: 2 } as const;

function json(url: string, notice: Notice): WebhookMessage {
  const { kind, state, id, at, details, ...rest } = notice;
  const data = { [`${kind}Id`]: id, ...rest, ...details };
  return { url, body: { type: `${kind}.${state}`, timestamp: new Date(at).toISOString(), data } };
}

const escapeForSlack = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Slack looks for no mark-up, mention or link in a `plain_text` block, and the agent's words go nowhere else. */
function slack(url: string, notice: Notice): WebhookMessage {
  const plain = (text: string): object => ({
    type: 'section',
    text: { type: 'plain_text', text: escapeForSlack(text), emoji: false },
  });
  const link = { type: 'mrkdwn', text: `<${escapeForSlack(notice.url)}|Open in Assent>`, verbatim: true };
  const blocks = [plain(notice.title), plain(notice.summary), { type: 'section', text: link }];
  const text = escapeForSlack(notice.title);
  return { url, body: { text, blocks, mrkdwn: false, unfurl_links: false, unfurl_media: false } };
}

/** ntfy takes JSON at its root, with the topic in the body. */
function ntfy(topicUrl: string, { title, summary, url: click, state }: Notice): WebhookMessage {
  const root = new URL(topicUrl);
  const topic = root.pathname.slice(root.pathname.lastIndexOf('/') + 1);
  root.pathname = root.pathname.slice(0, -topic.length);
  return { url: root.href, body: { topic, title, message: summary, click, priority: NTFY_PRIORITY[state] } };
}

const FORMATS = { json, slack, ntfy } satisfies Record<Webhook['format'], unknown>;

export const webhookMessage = ({ url, format }: Webhook, notice: Notice): WebhookMessage =>
  FORMATS[format](url, notice);

export function pushPayload({ kind, title, summary, url, id, sessionId, deadline }: Notice): PushPayload {
  return { kind, title, body: summary, url, tag: id, sessionId, deadline };
}
