import { lstatSync, readFileSync } from 'node:fs';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';

/** Unlike `JSON.parse`, this refuses a repeated key, which would silently replace what came before it. */
function plainValue(node: Node, fail: (offset: number, problem: string) => never): unknown {
  if (node.type === 'array') return node.children?.map((child) => plainValue(child, fail));
  if (node.type !== 'object') return node.value;
  const entries = new Map<string, unknown>();
  for (const property of node.children ?? []) {
    const [key, value] = property.children as [Node, Node];
    if (entries.has(key.value)) fail(key.offset, `the key "${key.value}" appears twice`);
    entries.set(key.value, plainValue(value, fail));
  }
  return Object.fromEntries(entries);
}

/** Reads JSON as people save it: with comments, trailing commas and a byte order mark. */
export function readSettingsFile(path: string): JsonObject {
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new AssentError('invalid_settings', `Cannot read the settings ${path} as UTF-8 text: ${messageOf(error)}`);
  }
  const fail = (offset: number, problem: string): never => {
    const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    throw new AssentError('invalid_settings', `${path}, ${place}: ${problem}.`);
  };
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first)
    fail(
      first.offset,
      printParseErrorCode(first.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase(),
    );
  const value = tree && plainValue(tree, fail);
  return isObject(value) ? value : fail(0, 'the settings must be a JSON object');
}

/** A dangling link is not absent: it is a settings file that cannot be read. */
export function isAbsent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}
