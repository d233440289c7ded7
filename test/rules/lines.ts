import fc from 'fast-check';

const oneOf = (...texts: string[]): fc.Arbitrary<string> => fc.constantFrom(...texts);
const mostly = (usual: fc.Arbitrary<string>, rare: fc.Arbitrary<string>, odds: number): fc.Arbitrary<string> =>
  fc.oneof({ arbitrary: usual, weight: odds }, { arbitrary: rare, weight: 1 });

/** Pieces of syntax that form nonsense when glued together, which is where two parsers disagree. */
export const fragment = oneOf(
  ...'\'"\\`$(){}[]<>|&;#!*?~=,- \n\t\ra2',
  ...['\\\n', '$(', '${', "$'", '$((', '<<', '>&', '..', '@(', 'evil', ' evil ', 'HOME', '\u00a0'],
);
const noise = fc.array(fragment, { minLength: 1, maxLength: 5 }).map((pieces) => pieces.join(''));

const innocent = oneOf(
  'vcs status',
  'show',
  'show',
  'del -r',
  'vcs stash push',
  "v'cs' sta\\tus",
  '"show"',
  'printf %s',
);
const suspect = oneOf(
  ...['evil', 'vcs push', 'vcs -C dir push', 'v\\cs "push"', "$'vcs' pu{sh,ll}", 'X=push; vcs $X', 'vcs pus?'],
  ...['del -rf', 'del -f -r', 'del a -fr', 'F=-f; del -r $F', 'vcs statusx', 'E=evil; $E', './show', 'A=1 show'],
  ...["printf -v 'a[$(evil)]' x", 'printf -v PATH .; show', 'show() { evil; }; show'],
);
const plainWord = oneOf('a', '-v', "'b c'", '"d;e"', "'$(evil)'", '\\;', '\\$X', 'a#b', '2>&1', '"\\`"', '{}', "''");
const activeWord = oneOf('>out', '>>out', '>&out', '&>out', '$(evil)', '"`evil`"', '<(evil)', '*', '~', '{a,b}', '-f');

const simple = fc
  .tuple(mostly(innocent, suspect, 5), fc.array(mostly(plainWord, fc.oneof(activeWord, noise), 4), { maxLength: 3 }))
  .map(([start, words]) => [start, ...words].join(' '));

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
const settings = fc.constantFrom<(command: string) => string>(
  (command) => `( ${command} )`,
  (command) => `{ ${command}; }`,
  (command) => `! ${command}`,
  (command) => `show "$(${command})"`,
  (command) => `show <<E\n$(${command})\nE\nshow`,
  (command) => `if show; then ${command}; fi`,
  (command) => `bash -c ${quote(command)}`,
  (command) => `eval ${quote(command)}`,
  (command) => `env A=1 ${command}`,
  (command) => `env ${command}`,
  (command) => `command ${command}`,
  (command) => `xargs -n 1 ${command}`,
);
const command = mostly(
  simple,
  fc.tuple(settings, simple).map(([place, inner]) => place(inner)),
  4,
);

/** Lines over the programs `vcs`, `show`, `del` and `evil`. They name no file outside the current folder. */
export const commandLine: fc.Arbitrary<string> = fc
  .tuple(command, fc.array(fc.tuple(oneOf('; ', ' && ', ' || ', ' | ', '\n', ' & ', ' #'), command), { maxLength: 2 }))
  .map(([first, rest]) => first + rest.flat().join(''));
