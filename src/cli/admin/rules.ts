import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { defaultSettingsFile } from '../../daemon/locations.ts';
import { SettingsSource } from '../../daemon/places.ts';
import { Ballot } from '../../permissions/ballot.ts';
import { readCommandLine } from '../../permissions/rules/command-line.ts';
import { describeRoute } from '../../permissions/rules/route.ts';
import type { MajorityOf, Verdict } from '../../permissions/rules/rulebook.ts';
import { ruleSchema } from '../../permissions/rules/schema.ts';
import type { ToolCall } from '../../protocol/acp.ts';
import { AssentError } from '../../protocol/errors.ts';
import { parseInput } from '../../protocol/operations/define.ts';
import { PERMISSION_FILES, rulebookFor } from '../../sessions/approvals/triage.ts';
import { subjectOf } from '../../sessions/evidence.ts';
import { print, printJson, remark, type Style } from '../output.ts';

interface TestOptions {
  kind?: string;
  path?: string[];
  workspace?: string;
  settings?: string;
  json?: boolean;
}

const STYLES: Record<Verdict['then'], Style> = { allow: 'green', ask: 'yellow', deny: 'red', refuse: 'red' };

function toolCallFor(command: string | undefined, { kind: given, path = [] }: TestOptions): ToolCall {
  if (command === undefined && given === undefined && path.length === 0) {
    throw new AssentError('invalid_request', 'Give a command in quotes, or --kind or --path.');
  }
  const kind = parseInput(ruleSchema.shape.kind, given) ?? (command === undefined ? 'edit' : 'execute');
  if (command !== undefined && kind !== 'execute') {
    throw new AssentError('invalid_request', `A command has the kind execute. For ${kind}, name a file with --path.`);
  }
  return { kind, rawInput: { command }, locations: path.map((file) => ({ path: file })) };
}

/** Only a daemon knows who has been invited, so this counts the people whom the settings name. */
const majorityOf: MajorityOf = (approvers) => {
  remark('A running daemon counts a majority among the people invited to it, so its quorum may differ.');
  const record = { requestId: '', sessionId: '', allowedOptionIds: new Set<string>(), issuedAtMs: 0 };
  return new Ballot(record, { policy: 'consensus' }, { voters: 'people', ids: approvers }).quorum;
};

/** Why an `allow` rule that seems to fit the line did not apply. */
function obstacleIn(command: string): string | undefined {
  const { opaque, plain } = readCommandLine(command);
  if (opaque) return 'The line cannot be analysed, so it falls under every command rule that names a policy.';
  return plain ? undefined : 'No rule allows a line with an expansion, assignment, file redirection, loop or the like.';
}

export function testRules(command: string | undefined, options: TestOptions): void {
  const toolCall = toolCallFor(command, options);
  const workspace = resolve(options.workspace ?? '.');
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw new AssentError('invalid_request', `The workspace ${workspace} is not a folder. Check --workspace.`);
  }
  const source = new SettingsSource(resolve(options.settings ?? defaultSettingsFile()), { settings: options.settings });
  const { policy } = source.read((warning) => remark(`Warning: ${warning}`));
  const place = { workspace, cwd: workspace, titleIsCommand: false, permissionFiles: PERMISSION_FILES };
  const verdict = rulebookFor(policy).judge(subjectOf(toolCall, place), majorityOf);

  if (options.json) {
    printJson({ ...verdict, settings: source.file });
    return;
  }
  print(verdict.then === 'ask' ? `ask: ${describeRoute(verdict.route)}` : verdict.then, STYLES[verdict.then]);
  if (verdict.then === 'refuse') print(`  ${verdict.message}`);
  print(`  by ${verdict.rule ?? 'the default policy, since no rule decides all of it'}`);
  const obstacle = command !== undefined && verdict.then !== 'deny' && obstacleIn(command);
  if (obstacle) print(`  ${obstacle}`);
  print(`  in ${source.file ?? 'the default settings; `assent init` writes some with rules'}`, 'dim');
}
