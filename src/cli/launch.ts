// The `assent` command. Scripts and status bars poll the two listings, and Node's module loader and the argument parser
// would take longer to load than those take to run. So their plain forms run from this one CommonJS file.

import { reportFailures } from './output.ts';
import { listPending, listSessions } from './scripting/list.ts';

const [command, ...flags] = process.argv.slice(2);
const list = command === 'pending' ? listPending : command === 'sessions' ? listSessions : undefined;

if (list && flags.every((flag) => flag === '--json')) reportFailures(list({ json: flags.length > 0 }));
// The build makes this from main.ts: one file, without the fleet's code.
else if (command === 'serve' && !flags.some((flag) => flag.startsWith('--node'))) require('./serve.cjs');
else void import('./main.ts');
