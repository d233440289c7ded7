// Anyone who may prompt can answer a question, so no approval may travel as one.

import { expect, test } from 'vitest';
import { MCP_PROJECTS } from '../support/pre-allowing.ts';
import { CONSENSUS, dataOf, optionOf, Team } from '../support/team.ts';

test("claude's question reaches the clients, and a requester's answer the model", async () => {
  const team = await Team.start('claude');
  const requester = team.daemon.api(await team.daemon.addPerson('cy', 'requester'));
  await team.say('[[ask Which one?]]');
  const { sessionId, questionId, request } = (await team.next('question_asked')).data;
  expect(request).toMatchObject({ message: 'Which one?', requestedSchema: { properties: { question_0: {} } } });

  await requester.answerQuestion({ sessionId, questionId, action: 'accept', content: { question_0: 'B' } });
  await team.next('turn_complete');
  expect(team.lastResult).toMatch(/Which one\?\W+B\b/);
});

test("qwen's question needs no quorum, and a requester's answer reaches the model", async () => {
  const team = await Team.start('qwen');
  const requester = team.daemon.api(await team.daemon.addPerson('cy', 'requester'));
  const request = await team.raise('[[ask Which one?]]');
  expect(request).toMatchObject({
    question: true,
    toolCall: { _meta: { qwenQuestions: [{ question: 'Which one?' }] } },
  });

  const outcome = { outcome: 'selected', optionId: optionOf(request, 'allow_once') } as const;
  await requester.vote({ requestId: request.requestId, outcome, answers: { 0: 'B' } });
  await team.next('turn_complete');
  expect(team.lastResult).toMatch(/Pick\W+B\b/);
});

test.each(['claude', 'codex', 'gemini', 'opencode'] as const)('%s puts an MCP tool to the quorum', async (agent) => {
  const settings = { policy: CONSENSUS, agent: { allowProjectCommands: true, callTimeoutMs: 120_000 } };
  const team = await Team.start(agent, { files: MCP_PROJECTS[agent], settings });
  await team.awaitMcpServer();
  const events = await team.turn(`[[mcp ${team.path('stamped')}]]`, 'allow_once');
  expect(dataOf(events, 'permission_request')).toMatchObject([{ quorum: 2 }]);
  expect(team.has('stamped')).toBe(true);
});
