import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';
import { type Argument, argumentOf, programName } from './argument.ts';
import { indirectionsOf, isRunner } from './wrappers.ts';

/** Characters read for one line. Those in a substitution or behind a wrapper are read, and counted, again. */
export const MAX_LINE_LENGTH = 128 * 1024;
/** Levels of the syntax tree, with wrappers. A nested substitution takes five. */
export const MAX_DEPTH = 64;
export const MAX_COMMANDS = 512;
/** The parser may scan the whole line again for each substitution and here-document. This bounds the product. */
const MAX_RESCANNED_CHARACTERS = 16 * MAX_LINE_LENGTH;
const OPENER = /[$<>]\(|<</;

export interface SimpleCommand {
  /** As written, so perhaps a path. */
  program: string;
  args: readonly Argument[];
  /** It runs other commands, which are listed after it. */
  wraps: boolean;
  /** The outermost wrapper that runs it, and how many of that one's arguments it takes to say so. */
  behind?: { wrapper: SimpleCommand; words: number };
}

export interface CommandLine {
  /** Every command that the line may run, wrappers and what they wrap alike. */
  commands: SimpleCommand[];
  /** The line runs `commands` word for word and does nothing else. */
  plain: boolean;
  /** The shell itself does something: it opens a file, sets a variable or defines a function. */
  hasEffects: boolean;
  /** The line may run commands that are not in `commands`. */
  opaque: boolean;
}

type NodeType = SyntaxNode['type'];

/** Syntax that is in neither set counts as an effect, which includes any that a later parser adds. */
const PLAIN_SYNTAX: ReadonlySet<NodeType> = new Set<NodeType>([
  ...(['Script', 'Statement', 'AndOr', 'Pipeline', 'Negation', 'Subshell', 'BraceGroup', 'CompoundList'] as const),
  ...(['Redirected', 'FileDescriptor', 'Command', 'Word', 'Literal', 'SingleQuoted', 'DoubleQuoted'] as const),
]);
const HARMLESS_SYNTAX: ReadonlySet<NodeType> = new Set<NodeType>([
  ...(['SimpleExpansion', 'ParameterExpansion', 'CommandExpansion', 'ProcessSubstitution', 'BraceExpansion'] as const),
  ...(['Glob', 'ExtendedGlob', 'AnsiCQuoted', 'LocaleString', 'Time', 'If', 'Elif', 'While'] as const),
  ...(['HereString', 'HereDoc', 'HereDocDelimiter', 'HereDocBody'] as const),
]);

/** The parser misreads a line continuation inside a token such as `$x`, and a NUL ends the line early for the OS. */
const MISREAD = /\S\\\n|\0/;

const VARIABLE_BUILTINS = new Set(
  'declare typeset local export readonly let read readarray mapfile getopts unset hash shopt'.split(' '),
);
const VARIABLE_OPTIONS = new Map([
  ['printf', /^-v/],
  ['test', /^-v$/],
  ['[', /^-v$/],
  ['wait', /^-\w*p/],
  ['set', /^-\w*k|^keyword$/],
  ...['env', 'sudo', 'time', 'noglob', 'nocorrect'].map((name) => [name, /^[^-=][^=]*=/] as const),
]);

function touchesVariables(name: string, args: readonly Argument[]): boolean {
  const option = VARIABLE_OPTIONS.get(name);
  return VARIABLE_BUILTINS.has(name) || (option !== undefined && args.some((arg) => option.test(arg.text)));
}

function onlyJoinsStreams({ operator, target }: Redirect): boolean {
  return (operator === '>&' || operator === '<&') && /^[012-]$/.test(target?.text ?? '');
}

function inlineInputOf(command: Command): string[] {
  return command.redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return redirect.body.text;
    return redirect.type === 'HereString' && redirect.target ? redirect.target.value : [];
  });
}

function placeBehind(wrapper: SimpleCommand, program: Argument): SimpleCommand['behind'] {
  if (isRunner(programName(wrapper.program))) return { wrapper, words: 0 };
  // A program that is no argument of the wrapper comes from a script, to which any argument may add.
  return { wrapper, words: wrapper.args.indexOf(program) + 1 || wrapper.args.length };
}

class LineReader {
  readonly line: CommandLine = { commands: [], plain: true, hasEffects: false, opaque: false };
  #charactersLeft = MAX_LINE_LENGTH;
  #outermostWrapper: SimpleCommand | undefined;

  readScript(source: string, depth: number): void {
    if (!this.#affords(source.length)) return;
    const tooIntricate = (source.split(OPENER).length - 1) * source.length > MAX_RESCANNED_CHARACTERS;
    if (tooIntricate || MISREAD.test(source)) this.giveUp();
    if (!tooIntricate) this.#visit(parse(source), depth);
  }

  #affords(characters: number): boolean {
    this.#charactersLeft -= characters;
    if (this.#charactersLeft < 0) this.giveUp();
    return this.#charactersLeft >= 0;
  }

  giveUp(): void {
    this.line.opaque = true;
    this.line.plain = false;
  }

  #noteEffect(): void {
    this.line.hasEffects = true;
    this.line.plain = false;
  }

  #visit(node: SyntaxNode, depth: number): void {
    if (depth > MAX_DEPTH) {
      this.giveUp();
      return;
    }
    if (HARMLESS_SYNTAX.has(node.type)) this.line.plain = false;
    else if (node.type === 'Redirect' ? !onlyJoinsStreams(node) : !PLAIN_SYNTAX.has(node.type)) this.#noteEffect();

    if (node.type === 'Script' && node.errors?.length) this.giveUp();
    if ('script' in node && !this.#affords(node.text.length)) return;
    // The parser leaves out the script of a substitution that is nested beyond its own limit.
    if ('script' in node && !node.script) this.giveUp();
    // `${x@P}` runs whatever the variable holds.
    if (node.type === 'Transform' && node.operand.value === 'P') this.giveUp();
    if (node.type === 'Command' && node.name) {
      this.#readCommand([node.name, ...node.args].map(argumentOf), inlineInputOf(node), depth);
    }
    forEachChild(node, (child) => this.#visit(child, depth + 1));
  }

  #readCommand(words: readonly Argument[], input: readonly string[], depth: number): void {
    const [program, ...args] = words;
    if (!program) return;
    if (depth > MAX_DEPTH || this.line.commands.length >= MAX_COMMANDS) {
      this.giveUp();
      return;
    }
    if (program.computed) {
      this.giveUp();
      // Only the folder of `~/bin/tool` is computed, so its name can still be denied.
      if (!program.computed.suffix.includes('/')) return;
    }
    const name = programName(program.text);
    const indirections = indirectionsOf(name, args);
    const outer = this.#outermostWrapper;
    const behind = outer && placeBehind(outer, program);
    const command = { program: program.text, args, wraps: indirections.length > 0, behind };
    this.line.commands.push(command);
    if (args.some((arg) => arg.computed)) this.line.plain = false;

    if (touchesVariables(name, args)) {
      this.#noteEffect();
      // Bash evaluates the subscript in a variable's name, so the quoted text 'a[$(cmd)]' runs cmd.
      if (args.some((arg) => /^[^[]*\[.*[$`]/s.test(arg.text))) this.giveUp();
    }
    this.#outermostWrapper ??= command;
    for (const inner of indirections) {
      if (inner.runs === 'command') {
        const length = inner.words.reduce((sum, word) => sum + word.text.length + 1, 0);
        if (this.#affords(length)) this.#readCommand(inner.words, input, depth + 1);
      } else if (inner.runs === 'script') {
        if (inner.script.computed) this.giveUp();
        this.readScript(inner.script.text, depth + 1);
      } else {
        this.giveUp();
        if (inner.runs === 'input') for (const script of input) this.readScript(script, depth + 1);
      }
    }
    this.#outermostWrapper = outer;
  }
}

/** Finds out what a Bash command line would run, without running it. */
export function readCommandLine(source: string): CommandLine {
  const reader = new LineReader();
  try {
    reader.readScript(source, 0);
  } catch {
    // The parser can run out of stack. Whatever it fails on is for people to judge.
    reader.giveUp();
  }
  return reader.line;
}
