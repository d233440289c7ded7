// Runs a daemon inside this process for one turn, and rejects whatever the agent asks to do.
//
//   node embedded-daemon.mjs "What does this project do?" qwen --acp
import { serve } from 'assentd';
import { createClient, describeOutcome, headlineOf, rejectOnce, SessionView, visible } from 'assentd/client';

const [text, ...agentCommand] = process.argv.slice(2);
const daemon = await serve({ agentCommand, port: 0 });
try {
  const api = createClient({ url: daemon.url, token: daemon.token });
  const { sessionId, clientId } = await api.createSession({ sessionScope: 'thread' });
  const { lastEventId } = await api.prompt({ sessionId, prompt: [{ type: 'text', text }] }, { clientId });

  const view = new SessionView();
  for await (const event of api.followSession({ sessionId, after: lastEventId }, { clientId })) {
    view.apply(event);
    if (event.type === 'turn_complete' || event.type === 'turn_error') break;
    if (event.type !== 'permission_request') continue;
    const option = rejectOnce(event.data.options);
    const outcome = option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' };
    await api.vote({ requestId: event.data.requestId, outcome }, { clientId });
  }

  for (const item of view.items) {
    if (item.kind === 'message' || item.kind === 'notice') console.log(visible(item.text, { multiline: true }));
    if (item.decision) console.log(visible(`${headlineOf(item.call)}: ${describeOutcome(item.decision)}`));
  }
} finally {
  await daemon.close();
}
