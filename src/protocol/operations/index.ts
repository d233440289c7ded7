import type * as z from 'zod';
import { daemonOperations } from './daemon.ts';
import { fleetOperations } from './fleet.ts';
import { notificationOperations } from './notifications.ts';
import { peopleOperations } from './people.ts';
import { permissionOperations } from './permissions.ts';
import { sessionOperations } from './sessions.ts';

/** Everything that a client can ask of the daemon. Transports, the SDK and the API reference derive from this. */
export const OPERATIONS = {
  ...daemonOperations,
  ...sessionOperations,
  ...permissionOperations,
  ...peopleOperations,
  ...notificationOperations,
  ...fleetOperations,
};

type Operations = typeof OPERATIONS;

export type OperationName = keyof Operations;

/** What a client sends. */
export type Input<Name extends OperationName> = z.input<Operations[Name]['input']>;

/** What a handler gets: checked, with defaults filled in. */
export type ParsedInput<Name extends OperationName> = z.output<Operations[Name]['input']>;

/** What comes back. `Stream` is how the asker represents a stream of events. */
export type Output<Name extends OperationName, Stream = never> = Operations[Name] extends { output: infer Schema }
  ? Schema extends z.ZodType
    ? z.output<Schema>
    : Stream
  : // biome-ignore lint/suspicious/noConfusingVoidType: this is the return type of handlers that return nothing
    void;
