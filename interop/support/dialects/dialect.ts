import { randomUUID } from 'node:crypto';
import type { Reply, Turn } from '../script.ts';

export interface Encoded {
  contentType: string;
  text: string;
}

/** One vendor's model API, reduced to what the agents use of it. */
export interface Dialect<Body = unknown> {
  path: RegExp;
  offeredTools(body: Body): string[];
  conversation(body: Body): Turn[];
  encode(reply: Reply, body: Body, path: string): Encoded;
}

export type Content<Part = { text?: string }> = string | Part[] | null | undefined;

export function textTurns(content: Content): Turn[] {
  if (typeof content === 'string') return [{ text: content }];
  return (content ?? []).map(({ text = '' }) => ({ text }));
}

export const newId = (prefix: string): string => prefix + randomUUID().replaceAll('-', '').slice(0, 20);

export const json = (body: unknown): Encoded => ({ contentType: 'application/json', text: JSON.stringify(body) });

/** Server-sent events. An event with a `type` is named after it, and a string is sent as it is. */
export function eventStream(events: readonly (Record<string, unknown> | string)[]): Encoded {
  const frames = events.map((event) => {
    if (typeof event === 'string') return `data: ${event}\n\n`;
    return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  });
  return { contentType: 'text/event-stream', text: frames.join('') };
}
