import { isObject, type JsonObject } from '../protocol/acp.ts';
import type { Onlooker } from '../protocol/explain.ts';
import { objectAt } from './jsonrpc.ts';

/** Who is at the other end of a connection, and what their client can show. */
export interface Profile extends Onlooker {
  /** It builds its view from events, as a REST client does, and wants neither prose nor its echo left out. */
  readsEvents: boolean;
  showsNotices: boolean;
  questionModes: unknown[];
}

export const isQwenSdk = (initialize: unknown): boolean => objectAt(initialize, 'clientInfo').name === 'qwen-code-sdk';

export function profileOf({ name, role, loopback }: Onlooker, initialize: JsonObject): Profile {
  const { elicitation, session } = objectAt(initialize.clientCapabilities);
  const named = ['form', 'url'].filter((mode) => isObject(objectAt(elicitation)[mode]));
  return {
    name,
    role,
    loopback,
    readsEvents: isQwenSdk(initialize),
    showsNotices: isObject(objectAt(session).notices),
    questionModes: isObject(elicitation) && named.length === 0 ? ['form'] : named,
  };
}
