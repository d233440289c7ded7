// Votes to allow a few exact commands, and leaves everything else to people. Under consensus it is one voice of several.
//
//   ASSENT_URL=http://127.0.0.1:4170 ASSENT_TOKEN=... node approval-bot.mjs
//
// The token is that of a person with the role `approver`.
import { AssentError, allowOnce, commandOf, createClient, Inbox, whyCannotVote } from 'assentd/client';

// Whole commands: a prefix would also match `npm test; rm -rf ~`.
const HARMLESS = new Set(['npm test', 'git status']);

const api = createClient({ url: process.env.ASSENT_URL, token: process.env.ASSENT_TOKEN });
const me = await api.whoAmI();
const inbox = new Inbox();

async function consider(request) {
  const { requestId, toolCall, options, votes } = request;
  const command = toolCall.kind === 'execute' ? commandOf(toolCall) : undefined;
  const option = allowOnce(options);
  const hasVoted = votes.some(({ person }) => person === me.name);
  if (!HARMLESS.has(command) || !option || hasVoted || whyCannotVote(request, me)) return;
  try {
    const outcome = { outcome: 'selected', optionId: option.optionId };
    const { kind } = await api.vote({ requestId, outcome, comment: 'On the list of harmless commands.' });
    console.log(`${command}: ${kind}`);
  } catch (error) {
    // Someone may have been quicker. After an outage, the next snapshot brings the request back if it still waits.
    if (!(error instanceof AssentError)) throw error;
    console.error(`${command}: ${error.code}`);
  }
}

// The stream reconnects by itself, and starts again with a snapshot of all that is waiting.
for await (const event of api.followPending()) {
  inbox.apply(event);
  if (event.type === 'permission_request') await consider(inbox.requests.get(event.data.requestId));
  if (event.type === 'pending_snapshot') for (const request of event.data.pending) await consider(request);
}
