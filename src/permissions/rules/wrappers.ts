import { ANY_ARGUMENTS, type Argument, isOption } from './argument.ts';

/** What a program does with its arguments, beyond being run. */
export type Indirection =
  | { runs: 'command'; words: readonly Argument[] }
  | { runs: 'script'; script: Argument }
  | { runs: 'input' }
  | { runs: 'unknown' };

type Unwrap = (args: readonly Argument[]) => Indirection[];

/** Each long option may or may not take the next word, so each adds a reading. */
const MAX_READINGS = 16;
const UNKNOWN: Indirection = { runs: 'unknown' };

/**
 * The commands that may follow a wrapper's own options.
 * @param valued the short options that take a value
 * @param operands how many words stand between the options and the command
 * @param assigns whether words with `=` set variables for the command
 */
function prefix(valued = '', { operands = 0, assigns = false } = {}): Unwrap {
  const endsInValuedOption = new RegExp(`^-[^-${valued}]*[${valued}]$`);
  return (args) => {
    const found: Indirection[] = [];
    let operandsLeft = operands;
    let role: 'value' | 'maybe value' | undefined;
    for (const [index, arg] of args.entries()) {
      const expected = role;
      role = undefined;
      if (found.length > MAX_READINGS) return [...found, UNKNOWN];
      if (arg.computed?.many) found.push(UNKNOWN);
      if (expected === 'value') continue;
      if (isOption(arg) || arg.text === '-') {
        if (endsInValuedOption.test(arg.text)) role = 'value';
        else if (/^--[^=]+$/.test(arg.text)) role = 'maybe value';
      } else if (assigns && arg.text.includes('=')) {
        // An environment variable for the command.
      } else if (expected === 'maybe value') {
        found.push({ runs: 'command', words: args.slice(index + operandsLeft) });
      } else if (operandsLeft > 0) {
        operandsLeft -= 1;
      } else {
        return [...found, { runs: 'command', words: args.slice(index) }];
      }
    }
    return found;
  };
}

function joined(words: readonly Argument[]): Argument {
  const text = words.map((word) => word.text).join(' ');
  return words.some((word) => word.computed) ? { ...ANY_ARGUMENTS, text } : { text };
}

function mapCommands(unwrap: Unwrap, change: (words: readonly Argument[]) => Indirection): Unwrap {
  return (args) => unwrap(args).map((found) => (found.runs === 'command' ? change(found.words) : found));
}

/** For programs that join their last arguments and give them to a shell. */
function throughShell(unwrap: Unwrap): Unwrap {
  return mapCommands(unwrap, (words) => ({ runs: 'script', script: joined(words) }));
}

/** For programs that take a command line as the value of an option, which `option` matches up to that value. */
function scriptOption(option: RegExp, otherwise: Unwrap): Unwrap {
  return (args) => {
    const index = args.findIndex((arg) => option.test(arg.text));
    const holder = args[index];
    if (!holder) return otherwise(args);
    const attached = holder.text.replace(option, '');
    const rest = args.slice(index + 1);
    const script = joined(attached ? [{ ...holder, text: attached }, ...rest] : rest);
    return [{ runs: 'script', script }, ...otherwise(args)];
  };
}

/** For programs that start a shell on their input when they are given no command. */
function orShell(unwrap: Unwrap): Unwrap {
  return (args) => {
    const found = unwrap(args);
    return found.length > 0 ? found : [{ runs: 'input' }];
  };
}

/** For programs that run a command only under one of their subcommands, as in `uv run`. */
function subcommand(name: string, unwrap: Unwrap): Unwrap {
  return (args) => {
    const index = args.findIndex((arg) => !isOption(arg));
    return args[index]?.text === name ? unwrap(args.slice(index + 1)) : [];
  };
}

function withPlaceholder(words: readonly Argument[], placeholder: string): Argument[] {
  return words.map((word) => (word.text.includes(placeholder) ? { ...ANY_ARGUMENTS, text: word.text } : word));
}

const xargs: Unwrap = (args) => {
  const [, placeholder = '{}'] = /(?:^| )(?:-\w*?[IJ] ?|-i|--replace=)(\S+)/.exec(joined(args).text) ?? [];
  const fill = (words: readonly Argument[]): Indirection => ({
    runs: 'command',
    words: [...withPlaceholder(words, placeholder), ANY_ARGUMENTS],
  });
  return mapCommands(prefix('adEIJLnPs'), fill)(args);
};

const find: Unwrap = (args) => {
  const commands: Argument[][] = [];
  let current: Argument[] | undefined;
  for (const arg of args) {
    if (current && (arg.text === ';' || (arg.text === '+' && current.at(-1)?.text === '{}'))) current = undefined;
    else if (current) current.push(arg);
    else if (/^-(exec|ok)(dir)?$/.test(arg.text)) {
      current = [];
      commands.push(current);
    }
  }
  return commands.map((words) => ({ runs: 'command', words: withPlaceholder(words, '{}') }));
};

/** The end of a path such as `~/.nvm/nvm.sh`, which is no stream whatever folder comes before it. */
const NAMED_SCRIPT = /\/(?!(stdin|stdout|stderr|tty|\d+)$)[^/]+$/;

/** A script file is a program like any other, unless it is really the input or is chosen at run time. */
function scriptFile(file: Argument | undefined): Indirection[] {
  if (file?.computed) return !file.computed.many && NAMED_SCRIPT.test(file.computed.suffix) ? [] : [UNKNOWN];
  return !file || /^-$|^\/(dev|proc)\//.test(file.text) ? [{ runs: 'input' }] : [];
}

const shell: Unwrap = (args) => {
  let flags = '';
  let index = 0;
  for (let arg = args[0]; arg && !arg.computed && /^[-+]/.test(arg.text); arg = args[index]) {
    if (arg.text === '--version' || arg.text === '--help') return [];
    if (/^-\w|^--command$/.test(arg.text)) flags += arg.text;
    index += /^[-+]\w*[oO]|^--(rcfile|init-file)$/.test(arg.text) ? 2 : 1;
  }
  const operand = args[index];
  if (flags.includes('c')) return [operand ? { runs: 'script', script: operand } : UNKNOWN];
  return scriptFile(flags.includes('s') ? undefined : operand);
};

const ONE_OPERAND = { operands: 1 };
const COMMAND_OPTION = /^(-[a-z]*c|--command=?)/;
const unknown: Unwrap = () => [UNKNOWN];

const npx = scriptOption(/^(-c$|--call=?)/, prefix('pw'));

type Table = readonly (readonly [names: string, unwrap: Unwrap])[];

/** These exist to run a project's tools, so a rule that allows one allows whichever tool it runs. */
const RUNNERS: Table = [
  ['npx bunx', npx],
  ['npm', subcommand('exec', npx)],
  ['pnpm yarn bundle', subcommand('exec', prefix())],
  ['uv poetry pipenv', subcommand('run', prefix('p'))],
];

const WRAPPERS: Table = [
  ...RUNNERS,
  ['sh bash rbash dash ash ksh mksh zsh fish csh tcsh', shell],
  ['source .', (args) => scriptFile(args.find((arg) => arg.text !== '--'))],
  ['eval trap alias fc enable compgen complete bind parallel', unknown],
  ['nohup setsid builtin busybox toybox unbuffer fakeroot setpriv prlimit', prefix()],
  ['noglob nocorrect', prefix('', { assigns: true })],
  ['command', (args) => (/^-p?[vV]$/.test(args[0]?.text ?? '') ? [] : prefix()(args))],
  ['jobs', (args) => (args.some((arg) => /^-\w*x/.test(arg.text)) ? prefix()(args) : [])],
  ['sudo doas pkexec', orShell(prefix('aCcDghpRrTtUu', { assigns: true }))],
  ['su sg runuser script', scriptOption(COMMAND_OPTION, unknown)],
  ['env', scriptOption(/^(-[iv]*S|--split-string=?)/, prefix('aCPSu', { assigns: true }))],
  ['exec', prefix('a')],
  ['time', prefix('fo', { assigns: true })],
  ['nice', prefix('n')],
  ['ionice', prefix('cn')],
  ['stdbuf', prefix('eio')],
  ['caffeinate', prefix('tw')],
  ['strace ltrace', prefix('abEeIOoPpSsUuX')],
  ['xvfb-run', prefix('efnpsw')],
  ['systemd-run', prefix('EHMpu')],
  ['nsenter', orShell(prefix('GSt'))],
  ['unshare', orShell(prefix('GRSw'))],
  ['timeout gtimeout', prefix('ks', ONE_OPERAND)],
  ['taskset chrt setarch', prefix('', ONE_OPERAND)],
  ['chroot', orShell(prefix('', ONE_OPERAND))],
  ['flock', scriptOption(COMMAND_OPTION, prefix('Ew', ONE_OPERAND))],
  ['watch', throughShell(prefix('nq'))],
  ['ssh', throughShell(prefix('BbcDEeFIiJLlmOoPpQRSWw', ONE_OPERAND))],
  ['xargs', xargs],
  ['find', find],
];

const byName = (table: Table): Map<string, Unwrap> =>
  new Map(table.flatMap(([names, unwrap]) => names.split(' ').map((name) => [name, unwrap])));
const UNWRAP_BY_NAME = byName(WRAPPERS);
const RUNNER_BY_NAME = byName(RUNNERS);

export const isRunner = (program: string): boolean => RUNNER_BY_NAME.has(program);

/** What else `program` would run, given these arguments. Empty for an ordinary program. */
export function indirectionsOf(program: string, args: readonly Argument[]): Indirection[] {
  return UNWRAP_BY_NAME.get(program)?.(args) ?? [];
}
