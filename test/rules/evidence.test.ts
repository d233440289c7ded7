import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import type { Rule } from '../../src/permissions/rules/schema.ts';
import type { ToolCall } from '../../src/protocol/acp.ts';
import { MAX_PATHS, type Place, subjectOf } from '../../src/sessions/evidence.ts';
import { outcomeOf, rulebook } from './support.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'assent-evidence-')));
const workspace = join(root, 'project');
afterAll(() => rmSync(root, { recursive: true }));

for (const folder of ['src/a/b', 'infra', '.git', '../outside/deep']) {
  mkdirSync(join(workspace, folder), { recursive: true });
}
for (const [link, target] of Object.entries({
  'src/out': '../../outside/deep',
  'src/dangling': join(root, 'outside/new'),
  'src/ops': '../infra',
  'src/meta': '../.git',
  'src/loop': 'loop',
  'src/down': 'a/b',
  'infra/code': '../src',
  '.gemini': 'src/gemini-config',
  '../alias': 'project',
})) {
  symlinkSync(target, join(workspace, link));
}

const place: Place = {
  workspace,
  cwd: workspace,
  titleIsCommand: false,
  permissionFiles: ['.claude/settings.local.json', '.codex', '.gemini/settings.json'],
};
const RULES: Rule[] = [
  { kind: 'read', then: 'allow' },
  { kind: 'edit', then: 'allow' },
  { path: 'src/**', then: 'allow' },
  { path: 'infra/**', then: 'local-only' },
  { path: '**/.env', then: 'deny' },
  { path: 'app/(admin)/[id]/*.key', then: 'deny' },
  { path: `${root}/vault`, then: 'deny' },
  { command: 'npm test *', then: 'allow' },
  { command: 'rm -rf *', then: 'deny' },
];

function judge(toolCall: unknown, changes: Partial<Place> = {}): string {
  return outcomeOf(rulebook(RULES).judge(subjectOf(toolCall as ToolCall, { ...place, ...changes })));
}

const touching = (kind: string, ...paths: string[]) => ({ kind, locations: paths.map((path) => ({ path })) });

describe('paths', () => {
  test.each([
    ['edit', 'allow', ['src/new/file.ts', 'src/../README.md', '.github/ci.yml', '.claude/notes.md', '..x', 'a.git']],
    ['edit', 'first-responder', ['../outside/f', `${workspace}-2/f`, 'src/out/f', 'src/dangling', '~/.bashrc']],
    ['edit', 'first-responder', ['src/out/../f', 'src/none/../out/f', 'src/down/../../../f', `file://${root}/f`]],
    ['edit', 'first-responder', ['.git/config', 'src/meta/hooks/x', 'src/.GIT/config', 'src/.git', '.codex/a/b']],
    ['edit', 'first-responder', ['src/.Claude/Settings.local.json', 'src/gemini-config/settings.json', '.']],
    ['edit', 'local-only', ['infra/a', 'INFRA/a', 'src/ops/a', 'infra/code/a', 'infra/.hidden', 'infra/a\nb']],
    ['edit', 'local-only', ['src/loop', 'src/a\0b', '', 'a/'.repeat(3000)]],
    ['read', 'allow', ['.git/config', '.', 'app', 'app/(admin)/i/a.key', 'app/(admin)/[id]/deeper/a.key']],
    ['read', 'first-responder', ['../outside/f', `/proc/self/root${workspace}/src/a`]],
    ['read', 'deny', ['.env', 'src/a/.ENV', '../outside/.env', 'app/(admin)/[id]/a.key', '../vault/key']],
    ['delete', 'allow', ['src/a']],
    ['delete', 'first-responder', ['README.md', 'src/.claude']],
    ['delete', 'deny', ['app']],
    ['other', 'first-responder', ['src/a']],
  ])('%s gives %s for %j', (kind, expected, paths) => {
    const outcomes = paths.map((path) => [path, judge(touching(kind, path))]);
    expect(outcomes).toEqual(paths.map((path) => [path, expected]));
  });

  test('the strictest path governs', () => {
    expect(judge(touching('edit', 'src/a.ts', 'infra/a.tf'))).toBe('local-only');
    expect(judge({ ...touching('move', 'src/a.ts'), rawInput: { destination: '../a.ts' } })).toBe('first-responder');
  });

  test('relative paths start at the working folder, in a workspace that may itself be a link', () => {
    const alias = join(root, 'alias');
    expect(judge(touching('edit', 'a.tf'), { workspace: alias, cwd: join(alias, 'infra') })).toBe('local-only');
    expect(judge(touching('edit', join(workspace, 'src/a.ts')), { workspace: alias })).toBe('allow');
  });

  test.each([
    ['no path', { kind: 'edit', title: 'src/a.ts' }],
    ['a path that is no text', { kind: 'edit', locations: [{ path: 'src/a.ts' }, { path: 7 }] }],
    ['malformed locations', { kind: 'edit', locations: 'src/a.ts', content: [null], rawInput: 3 }],
    ['too many paths', touching('edit', ...Array.from({ length: MAX_PATHS + 1 }, (_, n) => `src/${n}`))],
  ])('an edit with %s falls under every path rule that names a policy', (_case, toolCall) => {
    expect(judge(toolCall)).toBe('local-only');
  });

  test('a search cannot leave by its pattern', () => {
    expect(judge({ kind: 'search', rawInput: { path: 'src', pattern: '*.ts' } })).toBe('allow');
    expect(judge({ kind: 'search', rawInput: { path: 'src', pattern: '../../*' } })).toBe('first-responder');
  });
});

describe('commands', () => {
  test.each([
    [{ command: ['npm', 'test', "it's; $(fine)"] }, 'allow'],
    [{ command: ['bash', '-lc', 'rm -rf x'] }, 'deny'],
    [{ command: 'rm', args: ['-rf', 'x'] }, 'deny'],
    [{ command: ['npm', 'test', 7] }, 'first-responder'],
    [{ command: 'npm test', cwd: root }, 'first-responder'],
    [{ command: 'npm test', workdir: 'infra' }, 'local-only'],
  ])('%j gives %s', (rawInput, expected) => {
    expect(judge({ kind: 'execute', rawInput })).toBe(expected);
  });

  test('an environment of its own keeps a command from being allowed', () => {
    expect(judge({ kind: 'execute', rawInput: { command: 'npm test', env: { PATH: '.' } } })).not.toBe('allow');
  });

  test('a title counts only where it is known to be the command, and never against the input', () => {
    const titled = { kind: 'execute', title: 'npm test' };
    expect(judge(titled)).toBe('first-responder');
    expect(judge({ ...titled, rawInput: { command: 'rm -rf x' } }, { titleIsCommand: true })).toBe('deny');
  });
});

const diff = (path: string) => [{ type: 'diff', path, oldText: '', newText: 'hello\n' }];
const note = (text: string) => [{ type: 'content', content: { type: 'text', text } }];

describe.each([
  {
    agent: 'qwen',
    shell: (command: string) => ({ title: `${command} (why)`, rawInput: { command, description: 'why' } }),
    write: (path: string) => ({ content: diff(path), locations: [{ path }], rawInput: { file_path: path } }),
  },
  {
    agent: 'gemini',
    shell: (title: string) => ({ title, content: note(`[current working directory ${workspace}]`), locations: [] }),
    write: (path: string) => ({ title: 'Writing to f', content: diff(path), locations: [{ path }] }),
  },
  {
    agent: 'claude',
    shell: (command: string) => ({
      rawInput: { command },
      content: note('why'),
      locations: [{ path: `${workspace}/f` }],
    }),
    write: (path: string) => ({
      rawInput: { file_path: path, content: 'a' },
      content: diff(path),
      locations: [{ path }],
    }),
  },
  {
    agent: 'codex',
    shell: (command: string) => ({ title: command, rawInput: { command, cwd: workspace } }),
    write: (path: string) => ({ title: 'Edit files', locations: [{ path }] }),
  },
  {
    agent: 'opencode',
    shell: (command: string) => ({ title: command, locations: [], rawInput: { command } }),
    write: (path: string) => ({ title: path, locations: [{ path }], rawInput: { filepath: path, diff: '@@' } }),
  },
])('requests as $agent sends them', ({ agent, shell, write }) => {
  test('commands', () => {
    const outcomes = ['npm test', 'touch f', 'rm -rf f'].map((command) =>
      judge({ kind: 'execute', ...shell(command) }, { titleIsCommand: agent === 'gemini' }),
    );
    expect(outcomes).toEqual(['allow', 'first-responder', 'deny']);
  });

  test('edits', () => {
    const outcomes = ['f', '../f', 'infra/f', '.env'].map((file) =>
      judge({ kind: 'edit', ...write(join(workspace, file)) }),
    );
    expect(outcomes).toEqual(['allow', 'first-responder', 'local-only', 'deny']);
  });
});
