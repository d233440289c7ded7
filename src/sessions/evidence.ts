import { readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { foldName } from '../permissions/rules/path-match.ts';
import type { Subject, SubjectPath } from '../permissions/rules/subject.ts';
import { isObject, type ToolCall } from '../protocol/acp.ts';
import { commandOf, listOf } from '../protocol/tool-call.ts';
import { isInside } from './paths.ts';

export interface Place {
  workspace: string;
  /** The session's working folder, from which relative paths start. */
  cwd: string;
  /** The agent puts the command in the title and nowhere else. */
  titleIsCommand: boolean;
  /** Files and folders, from the workspace, through which an agent could grant itself permissions. */
  permissionFiles: readonly string[];
}

export const MAX_PATHS = 1000;
const MAX_INPUT_DEPTH = 8;
/** Both as in Linux. */
const MAX_PATH_LENGTH = 4096;
const MAX_LINKS = 40;

const PATH_KEY = /(path|dir|directory|directorie)s?$|^(files?|file_?name|cwd|source|destination|grant_?root)$/i;
const NOT_A_LINK: ReadonlySet<string | undefined> = new Set(['EINVAL', 'ENOENT', 'ENOTDIR']);
const SEPARATOR = path.sep === '/' ? '/' : /[\\/]/;

/** Yields undefined for what is too deep to look at. */
function* pathsInInput(value: unknown, key: string, depth: number): Generator<unknown> {
  if (typeof value !== 'object' || value === null) {
    if (typeof value === 'string' && value !== '' && PATH_KEY.test(key)) yield value;
  } else if (depth > MAX_INPUT_DEPTH) {
    yield undefined;
  } else if (Array.isArray(value)) {
    for (const item of value) yield* pathsInInput(item, key, depth + 1);
  } else {
    // Codex lists the files of a patch as keys.
    if (key === 'changes') yield* Object.keys(value);
    for (const [name, inner] of Object.entries(value)) yield* pathsInInput(inner, name, depth + 1);
  }
}

/** Everything that stands where a path should. The agent is not trusted to have put a string there. */
function* mentionedPaths({ kind, locations, content, rawInput }: ToolCall): Generator<unknown> {
  for (const location of listOf(locations)) yield isObject(location) ? location.path : undefined;
  for (const block of listOf(content)) if (isObject(block) && block.type === 'diff') yield block.path;
  yield* pathsInInput(rawInput, '', 0);
  // A search pattern can lead out of the folder that is searched.
  const pattern = kind === 'search' && isObject(rawInput) ? rawInput.pattern : undefined;
  if (typeof pattern === 'string' && /^[/~]|\.\.\//.test(pattern)) yield pattern;
}

function linkTarget(file: string): string | undefined {
  try {
    return readlinkSync(file);
  } catch (error) {
    if (NOT_A_LINK.has((error as NodeJS.ErrnoException).code)) return undefined;
    throw error;
  }
}

/**
 * Walks an absolute path name by name, as the OS does. Unlike `realpath`, it follows dangling links and goes on past
 * names that do not exist yet, since writing creates them.
 */
function followLinks(absolute: string): string {
  let current = '';
  const pending: string[] = [];
  const enter = (target: string): void => {
    const { root } = path.parse(target);
    if (root) current = root;
    pending.push(...target.slice(root.length).split(SEPARATOR).reverse());
  };
  enter(absolute);
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const next = path.join(current, name);
    // What lies behind /proc/self depends on who is looking.
    if (next === '/proc') return path.join(next, ...pending.reverse().filter((rest) => rest !== '..'));
    const target = linkTarget(next);
    if (target === undefined) current = next;
    else if (++links > MAX_LINKS) throw new Error(`Too many symbolic links in ${absolute}`);
    else enter(target);
  }
  return current;
}

function withSlashes(file: string): string {
  return file.replaceAll(path.sep, '/');
}

function relativeTo(folder: string, file: string): string | undefined {
  return isInside(folder, file) ? withSlashes(path.relative(folder, file)) : undefined;
}

/** Resolves the paths of one request. Its methods throw where the file system gives no answer. */
class PathResolver {
  readonly #place: Place;
  readonly #workspace: string;
  /** Each with a slash at both ends, so that only whole names match. */
  readonly #protectedNames: string[];

  constructor(place: Place) {
    this.#place = place;
    this.#workspace = followLinks(path.resolve(place.workspace));
    // A permission file that is a link can be changed through its target.
    const files = ['.git', ...place.permissionFiles].flatMap((file) => [
      path.posix.normalize(file),
      relativeTo(this.#workspace, followLinks(path.join(this.#workspace, file))) ?? file,
    ]);
    this.#protectedNames = files.map((file) => foldName(path.posix.join('/', file, '/')));
  }

  /** Agents differ in what they make of a path before the OS sees it, so each reading counts. */
  resolve(mentioned: string, actsOnLink: boolean): SubjectPath[] {
    const spellings = [mentioned];
    if (/^~(\/|$)/.test(mentioned)) spellings.push(homedir() + mentioned.slice(1));
    if (mentioned.startsWith('file:')) spellings.push(decodeURIComponent(new URL(mentioned).pathname));
    return spellings.flatMap((spelling) => {
      const untidied = path.isAbsolute(spelling) ? spelling : `${this.#place.cwd}${path.sep}${spelling}`;
      const written = path.resolve(untidied);
      const readings = new Set([...new Set([untidied, written])].map(followLinks));
      if (actsOnLink) readings.add(path.join(followLinks(path.dirname(written)), path.basename(written)));
      return [...readings].map((resolved) => this.#describe(resolved, written));
    });
  }

  #describe(resolved: string, written: string): SubjectPath {
    const relative = relativeTo(this.#workspace, resolved);
    const writtenRelative = relativeTo(this.#place.workspace, written) ?? relativeTo(this.#workspace, written);
    return {
      absolute: withSlashes(resolved),
      relative,
      written: { absolute: withSlashes(written), relative: writtenRelative },
      protected: this.#isProtected(relative) || this.#isProtected(writtenRelative),
    };
  }

  #isProtected(relative: string | undefined): boolean {
    if (!relative) return false;
    const names = foldName(`/${relative}/`);
    const lastName = foldName(`/${path.posix.basename(relative)}/`);
    // The folder around a permission file counts too: replacing it replaces the file.
    return this.#protectedNames.some((guarded) => names.includes(guarded) || guarded.startsWith(lastName));
  }
}

/** What a tool call would do. It never throws: what it cannot make out marks the subject as incomplete. */
export function subjectOf(toolCall: ToolCall, place: Place): Subject {
  const kind = typeof toolCall.kind === 'string' ? toolCall.kind : undefined;
  const command = kind === 'execute' ? commandOf(toolCall, place.titleIsCommand) : undefined;
  // An environment of its own changes what a command does, just as an assignment in the line would.
  let incomplete = isObject(toolCall.rawInput) && Object.keys(toolCall.rawInput.env ?? {}).length > 0;

  const paths: SubjectPath[] = [];
  const mentioned = [...new Set(mentionedPaths(toolCall))];
  if (mentioned.length > MAX_PATHS) incomplete = true;
  let resolver: PathResolver | undefined;
  for (const file of mentioned.slice(0, MAX_PATHS)) {
    if (typeof file !== 'string' || file === '' || file.length > MAX_PATH_LENGTH) {
      incomplete = true;
      continue;
    }
    try {
      resolver ??= new PathResolver(place);
      paths.push(...resolver.resolve(file, kind === 'delete' || kind === 'move'));
    } catch {
      incomplete = true;
    }
  }
  return { kind, command, paths, incomplete };
}
