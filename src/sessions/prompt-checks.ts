// Agents take parts of a prompt as the user's own orders, and carry those out without asking.

import { type ContentBlock, textOf } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import { subjectOf } from './evidence.ts';

interface Commands {
  allowed: readonly string[];
  announced: ReadonlySet<string>;
  otherPrefix: string | undefined;
}

/** opencode pastes arguments into the command's template, then runs each !`line` and reads each @file in the result. */
const TEMPLATE_SYNTAX = /[!`@$]/;

const isText = ({ type }: ContentBlock): boolean => type === 'text';
const isLink = ({ type }: ContentBlock): boolean => type === 'resource_link';

/** `/name …` is a command, and `/src/a.ts is broken` is not, unless the agent has announced one by that name. */
function commandIn(text: string, { announced, otherPrefix }: Commands): string | undefined {
  const [, prefix, name] = /^[\s\u0085]*([^\s\u0085])\s*(\S+)/.exec(text) ?? [];
  if (name === undefined || (prefix !== '/' && prefix !== otherPrefix)) return undefined;
  return !name.includes('/') || announced.has(name) ? name : undefined;
}

/** Agents differ in whether they look at the first block, the last or all joined, and in whether a link is text. */
function readingsOf(prompt: readonly ContentBlock[]): string[] {
  const pieces = prompt.map((block) => (isLink(block) ? String(block.uri) : isText(block) ? (block.text ?? '') : ''));
  return [textOf(prompt.filter(isText)), pieces.join(''), ...pieces];
}

export function checkCommands(prompt: readonly ContentBlock[], commands: Commands): void {
  const { allowed } = commands;
  const isPlain = prompt.every(isText) && !TEMPLATE_SYNTAX.test(textOf(prompt));
  for (const text of readingsOf(prompt)) {
    const command = commandIn(text, commands)?.slice(0, 100);
    if (command === undefined || (isPlain && allowed.includes(command))) continue;
    const message = allowed.includes(command)
      ? `After /${command}, an attachment or any of ! \` @ $ could run or read something unasked. Send that as a prompt of its own.`
      : `The command /${command} could switch asking off. To allow it, list it in agent.allowedCommands.`;
    throw new AssentError('command_forbidden', message, { command, allowed });
  }
}

/** The file that an agent would open for this link. */
function linkedFile({ uri }: ContentBlock): string | undefined {
  const url = URL.canParse(String(uri)) ? new URL(String(uri)) : undefined;
  if (url?.protocol === 'zed:') return url.searchParams.get('path') || undefined;
  return url?.protocol === 'file:' ? url.href : undefined;
}

/** opencode reads a linked file wherever it lies, the owner token too. */
export function checkLinks(prompt: readonly ContentBlock[], workspace: string, cwd: string): void {
  const locations = prompt
    .filter(isLink)
    .flatMap((link) => linkedFile(link) ?? [])
    .map((path) => ({ path }));
  const { paths, incomplete } = subjectOf(
    { locations },
    { workspace, cwd, titleIsCommand: false, permissionFiles: [] },
  );
  if (!incomplete && paths.every(({ relative }) => relative !== undefined)) return;
  const message =
    'The prompt links to a file outside the workspace, which the agent could read unasked. Paste its text instead.';
  throw new AssentError('workspace_mismatch', message);
}
