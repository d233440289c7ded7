import { describe, expect, test } from 'vitest';
import { MAX_COMMANDS, MAX_DEPTH, MAX_LINE_LENGTH } from '../../src/permissions/rules/command-line.ts';
import { commandRules, outcomeOf, rulebook, running } from './support.ts';

const book = rulebook([
  ...commandRules('allow', 'git status *', 'git log *', 'git stash *', 'npm test *', 'npm run lint:*', 'pwd'),
  ...commandRules('allow', 'echo *', 'printf *', 'test *', 'cat src/*', './gradlew build', 'find *', 'timeout *'),
  ...commandRules('allow', "grep '*' notes", 'bash scripts/check.sh', 'make * all', 'export *'),
  ...commandRules('consensus', 'git push *', 'npm publish *', 'cargo publish *'),
  ...commandRules('deny', 'rm -rf *', 'git push --force *', 'cat .env', 'find -delete *', 'git clean'),
]);

function lines(expected: string, ...cases: string[]): void {
  test.each(cases)('%j', (line) => expect(outcomeOf(book.judge(running(line)))).toBe(expected));
}

describe('plain lines of allowed commands are allowed', () => {
  lines('allow', 'git status', 'git  status -s && npm test', 'npm test 2>&1 | echo; pwd\npwd', '(pwd) || { pwd; }');
  lines('allow', `'git' "status"`, 'g\\it status', 'npm test \\\n  --watch', 'pwd # rm -rf /', "echo '$(rm -rf x)'");
  lines('allow', 'git log HEAD~1 HEAD@{1}', 'npm run lint:fix', 'cat src/a/b.ts', './gradlew build', 'make x all');
  lines('allow', "grep '*' notes", 'bash scripts/check.sh', "printf '%s\\n' a", "find . -name '*.ts' -depth -type l");
});

describe('commands that only resemble a restricted one are left alone', () => {
  lines('allow', 'git stash push', 'git log --grep push', 'echo rm -rf x', 'echo "git push"');
  lines('first-responder', 'git commit -m push', 'git -C push status', 'git --no-pager log push', 'git add $FILES');
  lines('first-responder', 'rm -r x', 'rm -f x', 'rm -- -rf', 'rm *.log', 'rm "$file"', 'cat *.md', 'cat .env.example');
  lines('first-responder', 'sudo -n echo rm -rf x', 'command -v rm -rf', "cat <<'E'\n$(rm -rf x)\nE", 'git clean -n');
  lines('first-responder', 'cat "$file"', 'ls | xargs cat', 'source ~/.nvm/nvm.sh', 'bash "$DIR/build.sh"');
  lines('consensus', 'git push --force-with-lease', 'git push origin "$BRANCH"', 'git push --follow-tags');
});

describe('nothing else is allowed', () => {
  lines('first-responder', '', '# pwd', 'git statusx', 'git', 'pwd -P', 'git status; touch m', 'git status & touch m');
  lines('first-responder', 'echo $(pwd)', 'echo `pwd`', 'echo <(pwd)', 'echo $HOME', 'echo "$HOME"', 'echo $((1))');
  lines('first-responder', 'echo *', 'echo [ab]', 'echo ~', 'echo a=~/x', 'echo {a,b}', "echo $'a'", 'echo =ls');
  lines('first-responder', 'A=1 pwd', 'PATH=.; pwd', 'export PATH=.', 'printf -v PATH .; pwd', 'pwd() { echo; }; pwd');
  lines('first-responder', 'pwd >f', 'pwd >&f', 'pwd <f', '>f', '(pwd) >f', 'pwd {fd}>&1', 'echo <<<a', 'time pwd');
  lines('first-responder', './git status', '/usr/bin/git status', 'GIT status', 'gradlew build', 'git -c a=b status');
  lines('first-responder', 'timeout 1 make', 'sh -c pwd', 'find . -exec ls \\;', 'for PATH in .; do pwd; done');
  lines('first-responder', 'cat src/../../secret', 'cat src/a /etc/passwd', 'make -f all', 'grep x notes');
});

describe('a restricted command is found however it is written', () => {
  lines('deny', 'rm -fr x', 'rm -r -f x', 'rm x -Rvf', 'rm --recursive --force x', 'git push origin main -f');
  lines('deny', '/bin/rm -rf x', './rm -rf x', '~/bin/rm -rf x', 'RM -rf x', 'r\\m -rf x', "$'\\x72m' -rf x");
  lines('deny', 'cat a .env', 'cat -n .env', 'cat ./.env', 'cat .e*', 'find . -name x -delete', 'git -C x clean');
  lines('deny', 'git cl{ean,one}', 'git clean $X');
  lines('consensus', 'git $X', 'xargs git');
  lines('consensus', 'git -C dir push', 'git -c a=b --no-pager push', 'git "$X" origin', 'git pu{sh,ll}');
  lines('consensus', 'git -C $DIR status', 'npm --tag next publish', 'cargo +nightly publish');
});

describe('a restricted command is found wherever it stands', () => {
  lines('deny', 'npm test && rm -rf x', 'echo "$(rm -rf x)"', 'echo `rm -rf x`', 'A=$(rm -rf x)', 'pwd >$(rm -rf x)');
  lines('deny', `echo \${a:-$(rm -rf x)}`, 'cat <<E\n$(rm -rf x)\nE', 'f() { rm -rf x; }', '[[ $(rm -rf x) ]]');
  lines('deny', "sh -c 'rm -rf x'", 'bash -lc "rm -rf $X"', "bash -o pipefail -c 'rm -rf x'", 'bash <<E\nrm -rf x\nE');
  lines('deny', 'sudo -u root -- rm -rf x', 'sudo --user root rm -rf x', 'env -i A=1 rm -rf x', "env -S 'rm -rf' x");
  lines('deny', 'timeout -s KILL 5 rm -rf x', 'timeout --foreground 5 rm -rf x', 'nice -n 5 nohup rm -rf x');
  lines('deny', 'xargs -n 1 rm -rf', "xargs -I{} sh -c 'rm -rf {}'", 'find . -exec pwd \\; -exec rm -rf {} +');
  lines('deny', 'command rm -rf x', 'exec rm -rf x', 'time -p rm -rf x', "su -c 'rm -rf x'", 'ssh -p 22 host rm -rf x');
  lines('deny', "watch 'A=1; rm -rf x'", "ssh host 'A=1 rm -rf x'", 'env a.b=1 rm -rf x', 'sudo -h host rm -rf x');
  lines('deny', 'uv run rm -rf x', "npm exec -c 'rm -rf x'", 'nsenter -t 1 rm -rf x', "fish --command 'rm -rf x'");
  lines('deny', 'rm -rf x\n(', 'eval y; rm -rf x');
});

describe('what cannot be analysed falls under every command rule that names a policy', () => {
  lines('consensus', 'pwd "', 'pwd )', 'echo $(if)', 'eval pwd', '$CMD status', 'gi? status', 'pwd\0', 'echo $\\\nx');
  lines('consensus', 'echo pwd | sh', 'sh -c "$X"', 'source <(pwd)', 'trap pwd EXIT', 'sudo -s', 'env $X');
  lines('consensus', "test -v 'a[$(pwd)]'", `echo \${x@P}`, 'bash "$DIR/stdin"', 'source "$FILE"');

  test.each([
    ['length', `echo ${'a'.repeat(MAX_LINE_LENGTH)}`],
    ['commands', 'pwd;'.repeat(MAX_COMMANDS + 1)],
    ['nesting', `${'( '.repeat(MAX_DEPTH)}pwd${' )'.repeat(MAX_DEPTH)}`],
    ['wrappers', `${'nice '.repeat(MAX_DEPTH)}pwd`],
  ])('a line past the limit on %s', (_limit, line) => {
    expect(outcomeOf(book.judge(running(line)))).toBe('consensus');
  });

  test('a request to execute that shows no command', () => {
    expect(outcomeOf(book.judge({ kind: 'execute', command: undefined, paths: [] }))).toBe('consensus');
  });
});

test.each([
  ['rm $FLAGS x', 'first-responder'],
  ['rm --recur --forc x', 'first-responder'],
  ['kubectl delete --namespace=prod pod', 'first-responder'],
  ['kubectl delete pod --namespace prod', 'deny'],
  ['kubectl delete pod --namespace dev', 'allow'],
  ['rm x', 'allow'],
])('a command that may be a denied one is not allowed: %s', (line, expected) => {
  const permissive = rulebook([
    { kind: 'execute', then: 'allow' },
    ...commandRules('deny', 'rm -rf *', 'kubectl delete --namespace prod *'),
  ]);
  expect(outcomeOf(permissive.judge(running(line)))).toBe(expected);
});

test.each([
  ['npx vitest run', 'allow'],
  ['uv run pytest -q', 'allow'],
  ['sudo apt update', 'allow'],
  ['timeout 5 pwd', 'allow'],
  ["bash -c 'make; make test'", 'allow'],
  ['ssh host ls -l', 'first-responder'],
  ["ssh host ls '; reboot'", 'first-responder'],
  ['timeout 5 reboot', 'first-responder'],
  ['sudo nice reboot', 'first-responder'],
  ['sudo apt update; apt update', 'first-responder'],
  ['env PATH=. pwd', 'first-responder'],
  ['sudo pwd', 'first-responder'],
  ['npx vitest $X', 'first-responder'],
  ['uv run git push', 'consensus'],
  ['uv run rm -rf x', 'deny'],
])('a rule for a wrapper allows only the commands that it spells out: %s', (line, expected) => {
  const wrapping = rulebook([
    ...commandRules('allow', 'npx vitest *', 'uv run *', 'sudo apt update', 'sudo nice *', 'timeout *', 'env *', 'pwd'),
    ...commandRules('allow', "bash -c 'make; make test'", 'ssh host ls *'),
    ...commandRules('consensus', 'git push *'),
    ...commandRules('deny', 'rm -rf *'),
  ]);
  expect(outcomeOf(wrapping.judge(running(line)))).toBe(expected);
});

test('command rules do not apply to other kinds', () => {
  expect(outcomeOf(book.judge({ kind: 'other', command: 'pwd', paths: [] }))).toBe('first-responder');
});
