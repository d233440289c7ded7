// The formats of agents' own files. Errors give a line and never its text, which may hold a key.

import { type ParseError, parse } from 'jsonc-parser';
import { isObject, type JsonObject } from '../protocol/acp.ts';

const withoutBom = (text: string): string => text.replace(/^\uFEFF/, '');

/** Reads an agent's settings as leniently as the agent does: unlike Assent's own, they may be empty or repeat a key. */
export function parseSettings(text: string): JsonObject {
  const json = withoutBom(text);
  const errors: ParseError[] = [];
  const settings: unknown = parse(json, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors[0]) throw new Error(`it is not valid JSON at line ${json.slice(0, errors[0].offset).split('\n').length}`);
  if (!isObject(settings)) throw new Error('it does not hold a JSON object');
  return settings;
}

/** opencode fills in `{env:NAME}` before it parses. */
export function readOpencodeSettings(text: string, env: NodeJS.ProcessEnv): JsonObject {
  return parseSettings(text.replace(/\{env:([^}]+)\}/g, (_match, name: string) => env[name] ?? ''));
}

export function parseToml(text: string): JsonObject {
  // The bundle evaluates a required module on first use, so only those who have a TOML file pay for it.
  const toml: typeof import('smol-toml') = require('smol-toml');
  try {
    return toml.parse(withoutBom(text), { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    throw error instanceof toml.TomlError ? new Error(`it is not valid TOML at line ${error.line}`) : error;
  }
}

const isContainer = (value: unknown): value is JsonObject => typeof value === 'object' && value !== null;

const withDescendants = (value: unknown): unknown[] =>
  isContainer(value) ? [value, ...Object.values(value).flatMap(withDescendants)] : [value];

/** The values at a dotted path, in which `**` stands for any number of steps. */
export function valuesAt(root: unknown, path: string): unknown[] {
  const step = (value: unknown, key: string): unknown[] => {
    if (key === '**') return withDescendants(value);
    return isContainer(value) && key in value ? [value[key]] : [];
  };
  return path.split('.').reduce((values, key) => values.flatMap((value) => step(value, key)), [root]);
}

export const allKeys = (root: unknown): string[] => withDescendants(root).filter(isObject).flatMap(Object.keys);

/**
 * The YAML header as text, since agents mend and accept headers that a YAML parser refuses. A character code in it
 * could spell any key, so it makes the file doubtful.
 */
export function frontMatter(text: string): string {
  const header = /^---([\s\S]*?)(?:\n---|$)/.exec(withoutBom(text))?.[1] ?? '';
  if (/\\[xuU][\da-fA-F]{2}/.test(header)) throw new Error('its header has escaped characters');
  return header;
}

/** A word of prose: one that is no anchor or tag, and does not end in a YAML indicator. */
const ENDS_IN_PROSE = /(?:^|\s)[^\s&!]*[^\s&!"'{[,:?-]$/;
const STARTS_WITH_PROSE = /^[ \t]*[^\s"'}\],:#]/;

/** Whether a word stands alone in a YAML header, where it is a key or could be made one by an alias, and not in prose. */
export function hasScalar(header: string, word: string): boolean {
  const lines = `${header}\n${header.replace(/\\\r?\n\s*/g, '')}`.split(/[\r\n]/);
  return lines.some((line) => {
    const parts = line.split(word);
    return parts.slice(1).some((after, index) => {
      const before = parts[index] ?? '';
      return !STARTS_WITH_PROSE.test(after) && !ENDS_IN_PROSE.test(before.trimEnd());
    });
  });
}
