/**
 * The prompt scripts the mock model. The last directive in the conversation decides its answer:
 *
 *   [[shell CMD]]      call the shell tool (codex asks to leave its sandbox)
 *   [[sandboxed CMD]]  the same inside codex's sandbox
 *   [[write PATH]]     write WRITTEN_TEXT to a file
 *   [[read PATH]]      read a file
 *   [[ask TEXT]]       ask the user a question with the options A and B
 *   [[mcp PATH]]       create a file with the tool of mcp-server.mjs
 *   [[tool NAME JSON]] call any offered tool with these arguments
 *   [[say TEXT]]       answer TEXT
 *   [[hang]]           never answer
 *
 * Agents also call the model for titles and classifiers, in no fixed order, so an answer depends only on the request.
 */

export const WRITTEN_TEXT = 'hello\n';

/** A user message or a tool result, in any dialect. */
export type Turn = { text: string } | { result: unknown };

export type Reply = { text: string } | { tool: string; args: unknown };

export interface Decision {
  /** Absent when the model is to hang. */
  reply: Reply | undefined;
  /** Every directive in the conversation, which shows what the agent remembers. */
  directives: string[];
  /** What the agent reported of the tool call that the last directive caused. */
  result?: unknown;
}

type ToolsByName = Record<string, (argument: string) => unknown>;

const describedCommand = (command: string) => ({ command, description: 'test command' });
const fileWithText = (file_path: string) => ({ file_path, content: WRITTEN_TEXT });
const question = (text: string) => ({
  questions: [
    {
      question: text,
      header: 'Pick',
      multiSelect: false,
      options: ['A', 'B'].map((label) => ({ label, description: label })),
    },
  ],
});

/** The agents' names for each verb's tool. The first one that a request offers is called. */
const TOOLS: Record<string, ToolsByName> = {
  shell: {
    run_shell_command: describedCommand,
    Bash: describedCommand,
    bash: describedCommand,
    exec_command: (cmd) => ({ cmd, sandbox_permissions: 'require_escalated', justification: 'test command' }),
  },
  sandboxed: { exec_command: (cmd) => ({ cmd }) },
  write: {
    write_file: fileWithText,
    Write: fileWithText,
    write: (filePath) => ({ filePath, content: WRITTEN_TEXT }),
    exec_command: (path) => ({
      cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${WRITTEN_TEXT}*** End Patch\nEOF\n`,
    }),
  },
  read: {
    read_file: (file_path) => ({ file_path }),
    Read: (file_path) => ({ file_path }),
    read: (filePath) => ({ filePath }),
  },
  mcp: Object.fromEntries(
    ['mcp__files__stamp', 'mcp__files.stamp', 'mcp_files_stamp', 'files_stamp'].map((name) => [
      name,
      (target) => ({ target }),
    ]),
  ),
  ask: { ask_user_question: question, AskUserQuestion: question },
};

const DIRECTIVE = /\[\[(shell|sandboxed|write|read|ask|mcp|tool|say|hang) ?(.*?)\]\]/g;
const SIDE_CALL_REPLY: Reply = { text: 'ok' };

export function decide(conversation: readonly Turn[], offeredTools: readonly string[]): Decision {
  const matches: RegExpExecArray[] = [];
  let result: unknown;
  for (const turn of conversation) {
    if ('result' in turn) {
      result = turn.result;
      continue;
    }
    for (const match of turn.text.matchAll(DIRECTIVE)) {
      matches.push(match);
      result = undefined;
    }
  }
  const directives = matches.map(([directive]) => directive);
  const [, verb, argument = ''] = matches.at(-1) ?? [];
  if (verb === undefined || offeredTools.length === 0) return { reply: SIDE_CALL_REPLY, directives };
  if (result !== undefined) return { reply: { text: 'done' }, directives, result };
  return { reply: replyTo(verb, argument, offeredTools), directives };
}

function replyTo(verb: string, argument: string, offeredTools: readonly string[]): Reply | undefined {
  if (verb === 'hang') return undefined;
  if (verb === 'say') return { text: argument };
  const [tool, argumentsFor] =
    Object.entries(toolsFor(verb, argument)).find(([name]) => offeredTools.includes(name)) ?? [];
  return tool && argumentsFor ? { tool, args: argumentsFor(argument) } : SIDE_CALL_REPLY;
}

function toolsFor(verb: string, argument: string): ToolsByName {
  if (verb !== 'tool') return TOOLS[verb] ?? {};
  const name = argument.slice(0, argument.indexOf(' '));
  return { [name]: () => JSON.parse(argument.slice(name.length)) };
}
