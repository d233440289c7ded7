import { execFileSync } from 'node:child_process';
import { beforeAll, expect, test } from 'vitest';
import { CLI } from '../support/paths.ts';
import { inCode, read } from './pages.ts';

interface Help {
  flags: string[];
  subcommands: string[];
  takesArguments: boolean;
}

/** By command line, such as `assent audit verify`. */
const HELP = new Map<string, Help>();

function readHelp(path: string[]): void {
  const text = execFileSync(process.execPath, [CLI, ...path, '--help'], { encoding: 'utf8' });
  // Commands stand under headings of any name, and only arguments and examples look like them.
  const list = text.replace(/^(Arguments|Examples?):\n( .*\n)+/gm, '');
  const subcommands = list.match(/(?<=^ {2})(?!help |assent )[a-z][a-z-]*(?= +[A-Z[<])/gm) ?? [];
  HELP.set(['assent', ...path].join(' '), {
    flags: text.match(/(?<=^ {2}(-\w, )?)--[a-z-]+/gm) ?? [],
    subcommands,
    takesArguments: /[<[](?!options]|command])/.test(text.split('\n')[0]),
  });
  for (const name of subcommands) readHelp([...path, name]);
}

beforeAll(() => readHelp([]), 180_000);

/** What follows `--` is the agent's, and what is quoted or substituted is a value. */
const wordsOf = (line: string): string[] =>
  line
    .replace(/'[^']*'|"[^"]*"|\$\([^)]*\)/g, 'VALUE')
    .split(/ -- |[#|;&>)]/)[0]
    .match(/[^\s[\]=]+/g) ?? [];

function unknownIn(line: string): string[] {
  const words = wordsOf(line);
  let command = 'assent';
  while (HELP.has(`${command} ${words[0]}`)) command += ` ${words.shift()}`;
  const { flags, takesArguments } = HELP.get(command) as Help;
  return words.filter((word, index) =>
    word.startsWith('--') ? !flags.includes(word) : index === 0 && !takesArguments && /^[a-z]/.test(word),
  );
}

const USES = () => inCode(/(?:^|[$|&;(] ?|=\S+ |sudo -u \w+ )assent (.*)/gm);

test('every `assent` command and flag in the manual exists', () => {
  expect(['vote', 'audit check', 'serve --quorum 2'].flatMap(unknownIn)).toEqual(['vote', 'check', '--quorum']);
  expect(USES().filter(({ text }) => unknownIn(text).length > 0)).toEqual([]);
});

test('the systemd example starts the daemon with flags that exist', () => {
  const unit = read('examples/assent.service').replaceAll('\\\n', ' ');
  expect(unknownIn(/^ExecStart=.* assent (serve .*)/m.exec(unit)?.[1] ?? 'missing')).toEqual([]);
});

test('every command is in the manual', () => {
  const used = USES().map(({ text }) => `assent ${text}`);
  const commands = HELP.get('assent')?.subcommands.map((name) => `assent ${name}`);
  expect(commands?.filter((command) => !used.some((line) => line.startsWith(command)))).toEqual([]);
});

test('a flag that stands alone is one of Assent’s, unless it is listed here as another program’s', () => {
  const foreign = ['--admin-policy', '--pure', '--tcp', '--tls-terminated-tcp'];
  const ofWrappers = ['--cap-add', '--cap-drop', '--clearenv', '--preserve-env', '--tmpfs', '--unshare-pid'];
  const known = [...[...HELP.values()].flatMap(({ flags }) => flags), ...foreign, ...ofWrappers];
  // The performance page describes the benchmark's flags.
  const uses = inCode(/^(--[a-z-]+)/g).filter(({ page }) => !page.endsWith('performance.md'));
  expect(uses.filter(({ text }) => !known.includes(text))).toEqual([]);
});

test('every npm script in the manual exists', () => {
  const { scripts } = JSON.parse(read('package.json'));
  // The rules page matches commands of the reader's own project.
  const uses = inCode(/npm run (?:--\S+ )*([\w:-]+)/g).filter(({ page }) => !page.endsWith('rules.md'));
  expect(uses.filter(({ text }) => !(text in scripts))).toEqual([]);
});
