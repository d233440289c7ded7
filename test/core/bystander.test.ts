import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchHome } from '../support/daemon.ts';
import { agentText, Member } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';
import { scene } from './scene.ts';

/** Holds a change of model back from the agent until the file $0 exists. */
const RELAY = `
  while IFS= read -r line; do
    case $line in *session/set_model*) touch "$0.waits"; until [ -e "$0" ]; do sleep 0.02; done;; esac
    printf '%s\\n' "$line"
  done | "$@"`;

test('replacing a stuck agent does not cut off another session’s call', async () => {
  const gate = join(scratchHome(), 'gate');
  const agent = ['sh', '-c', RELAY, gate, process.execPath, SCRIPTED_AGENT];
  const { api, me, watcher, sessionId } = await scene({ agent, settings: { agent: { cancelGraceMs: 50 } } });
  const bystander = await Member.attach(api, { sessionScope: 'thread' });
  await me.prompt({ say: 'working' }, { hang: true });
  await expect.poll(() => watcher.events.some(agentText)).toBe(true);
  const change = api.setModel({ sessionId: bystander.sessionId, modelId: 'large' }).catch((error) => error);
  await expect.poll(() => existsSync(`${gate}.waits`)).toBe(true);
  await api.cancelTurn({ sessionId });
  await watcher.next('turn_complete');
  writeFileSync(gate, '');
  expect(await change).toEqual({});
});
