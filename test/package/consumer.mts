// A user's program, which is type-checked and run against the installed package.
import { MultiClientPermissionMediator, type PermissionPolicy, type PermissionVoteOutcome, serve } from 'assentd';
import { createClient } from 'assentd/client';

const mediator = new MultiClientPermissionMediator('first-responder');
const request = { requestId: 'r', sessionId: 's' };
const resolution = mediator.request({ ...request, allowedOptionIds: new Set(['yes']), issuedAtMs: Date.now() }, 1000);
const outcome: PermissionVoteOutcome = mediator.vote({ ...request, optionId: 'yes', fromLoopback: true });
await resolution;

const daemon = await serve({ port: 0, agentCommand: [process.execPath, ...process.argv.slice(2)] });
const client = createClient(daemon);
const policy: PermissionPolicy = (await client.capabilities()).policy.permission;
// @ts-expect-error A vote needs an outcome, which only real types can tell.
await client.vote({ requestId: 'r' }).catch(() => {});
await daemon.close();
console.log(outcome.kind, policy);
