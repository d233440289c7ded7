import type { JsonObject } from '../protocol/acp.ts';
import type { DaemonEvent } from '../protocol/events.ts';
import type { Input, OperationName, Output } from '../protocol/operations/index.ts';
import { unreachable } from './errors.ts';
import { type CallOptions, type ClientOptions, send } from './http.ts';
import { ROUTES } from './routes.gen.ts';
import { follow, type StreamOptions } from './stream.ts';

type StreamName = 'followSession' | 'followPending';

type Parameters<Name extends OperationName, Options> =
  Record<string, never> extends Input<Name>
    ? [input?: Input<Name>, options?: Options]
    : [input: Input<Name>, options?: Options];

/** One method for each of the daemon's operations. */
export type AssentClient = {
  [Name in OperationName]: Name extends StreamName
    ? (...parameters: Parameters<Name, StreamOptions>) => AsyncGenerator<DaemonEvent, void>
    : (...parameters: Parameters<Name, CallOptions>) => Promise<Output<Name>>;
};

async function call(
  client: ClientOptions,
  name: OperationName,
  input: JsonObject,
  options: CallOptions,
): Promise<unknown> {
  const response = await send(client, name, input, options);
  try {
    const text = await response.text();
    return response.status === 204 ? undefined : JSON.parse(text);
  } catch (error) {
    throw options.signal?.aborted ? error : unreachable(client.url, error);
  }
}

export function createClient(client: ClientOptions): AssentClient {
  const methods = (Object.keys(ROUTES) as OperationName[]).map((name) => [
    name,
    (input: JsonObject = {}, options: StreamOptions = {}) =>
      name === 'followSession' || name === 'followPending'
        ? follow(client, name, input, options)
        : call(client, name, input, options),
  ]);
  return Object.fromEntries(methods);
}
