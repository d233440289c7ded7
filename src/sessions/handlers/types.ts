import type { OperationName, Output, ParsedInput } from '../../protocol/operations/index.ts';
import type { Core } from '../core.ts';
import type { Caller, Feed } from '../interface.ts';

/** A handler gets a caller who has the operation's role, and input that fits its schema. */
export type Handlers<Context = Core> = {
  [Name in OperationName]: (
    context: Context,
    caller: Caller,
    input: ParsedInput<Name>,
  ) => Output<Name, Feed> | Promise<Output<Name, Feed>>;
};
