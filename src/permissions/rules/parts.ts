import { programName } from './argument.ts';
import { readCommandLine } from './command-line.ts';
import { Invocation } from './invocation.ts';
import { PathNames } from './path-match.ts';
import type { Subject, SubjectPath } from './subject.ts';

/** One thing that a request does, which gets a verdict of its own. */
export type Part = { allowable: boolean } & (
  | { type: 'command'; program: string; invocation: Invocation }
  | {
      type: 'path';
      names: PathNames;
      /** The path only accompanies a command. It matters if a rule restricts it, and needs no rule to allow it. */
      incidental: boolean;
    }
  | { type: 'unknown'; mayBe: 'command' | 'path' }
  /** Something that only its kind describes. */
  | { type: 'bare' }
  /** What the shell does around the commands: redirections, variables and the like. */
  | { type: 'effects' }
);

const READING_KINDS: ReadonlySet<string | undefined> = new Set(['read', 'search']);
const WRITING_KINDS: ReadonlySet<string | undefined> = new Set(['edit', 'delete', 'move']);

/** Whether the paths of such a request are all that it touches. */
export function worksOnFiles(kind: string | undefined): boolean {
  return READING_KINDS.has(kind) || WRITING_KINDS.has(kind);
}

function commandParts(command: string | undefined): Part[] {
  const unknown: Part = { type: 'unknown', mayBe: 'command', allowable: false };
  if (command === undefined) return [unknown];
  const { commands, plain, hasEffects, opaque } = readCommandLine(command);
  const parts = commands.map(
    (simple): Part => ({
      type: 'command',
      program: programName(simple.program),
      invocation: new Invocation(simple),
      allowable: plain,
    }),
  );
  if (opaque) parts.push(unknown);
  if (hasEffects || parts.length === 0) parts.push({ type: 'effects', allowable: false });
  return parts;
}

function pathPart(path: SubjectPath, kind: string | undefined): Part {
  // The workspace itself holds every protected file.
  const risky = path.protected ? !READING_KINDS.has(kind) : path.relative === '' && WRITING_KINDS.has(kind);
  const allowable = path.relative !== undefined && !risky;
  return { type: 'path', names: new PathNames(path), allowable, incidental: allowable && kind === 'execute' };
}

/** Never empty. */
export function partsOf({ kind, command, paths, incomplete }: Subject): Part[] {
  const parts = [...(kind === 'execute' ? commandParts(command) : []), ...paths.map((path) => pathPart(path, kind))];
  if (incomplete || (paths.length === 0 && WRITING_KINDS.has(kind))) {
    parts.push({ type: 'unknown', mayBe: 'path', allowable: false });
  }
  return parts.length > 0 ? parts : [{ type: 'bare', allowable: true }];
}
