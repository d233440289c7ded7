import * as z from 'zod';
import { section } from '../protocol/settings.ts';

const MAX_WEBHOOKS = 16;

// No message here repeats the value, since a webhook's URL is as secret as its key.
const isWebUrl = (text: string): boolean => URL.canParse(text) && /^https?:$/.test(new URL(text).protocol);
const isOrigin = (text: string): boolean => isWebUrl(text) && new URL(text).href === `${new URL(text).origin}/`;
const namesTopic = (url: string): boolean => !isWebUrl(url) || /\/[\w-]{1,64}$/.test(new URL(url).pathname);

const webhookSchema = section({
  url: z.string().refine(isWebUrl, 'must be an http or https URL').describe('For ntfy, the URL of the topic.'),
  format: z.enum(['json', 'slack', 'ntfy']).default('json'),
  secret: z
    .string()
    .regex(
      /^whsec_([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
      'must be whsec_ and at least 24 bytes in base64, such as whsec_$(openssl rand -base64 32)',
    )
    .optional()
    .describe('Signs each message, as Standard Webhooks specifies. The json format needs it.'),
  token: z
    .string()
    .regex(/^[!-~]+$/, 'must be printable ASCII with no spaces')
    .optional()
    .describe('Sent as a bearer token, such as an ntfy access token.'),
  outcomes: z.boolean().default(true).describe('Whether it also hears how each request or question ended.'),
})
  .refine(({ format, secret }) => format !== 'json' || secret !== undefined, {
    path: ['secret'],
    error: 'the json format needs one, such as whsec_$(openssl rand -base64 32)',
  })
  .refine(({ format, url }) => format !== 'ntfy' || namesTopic(url), {
    path: ['url'],
    error: 'must end in the topic, as https://ntfy.example.com/TOPIC does',
  });
export type Webhook = z.output<typeof webhookSchema>;

export const notificationsSection = section({
  webhooks: z
    .array(webhookSchema)
    .max(MAX_WEBHOOKS)
    .refine((webhooks) => new Set(webhooks.map(({ url }) => url)).size === webhooks.length, 'a URL appears twice')
    .default([])
    .describe('Each hears of every request and question that waits.'),
  pushOrigins: z
    .array(
      z
        .string()
        .refine(isOrigin, { error: 'must be an origin, such as https://push.example.com', abort: true })
        .overwrite((text) => (isOrigin(text) ? new URL(text).origin : text)),
    )
    .default([])
    .describe('Push services that browsers may name, besides those of Apple, Google, Microsoft and Mozilla.'),
  pushContact: z
    .string()
    .refine((text) => /^(mailto:|https:\/\/)\S+$/.test(text) && URL.canParse(text), 'must be a mailto: or https: URL')
    .optional()
    .describe('How a push service can reach the operator. The default is the public URL.'),
}).prefault({});
export type NotificationSettings = z.output<typeof notificationsSection>;
