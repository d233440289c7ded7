import { type Command, Option } from 'commander';
import type { LogFormat } from '../../daemon/log.ts';
import { DEFAULT_HOSTNAME, DEFAULT_PORT, type ServeOptions } from '../../daemon/options.ts';
import { repeatable, wholeNumber } from '../arguments.ts';

const SERVE_EXAMPLES = `
Examples:
  assent serve --agent claude
  assent serve --agent qwen --settings ~/team.json --enable-session-shell
  assent serve -- node my-acp-agent.js

The policy is set in the settings file, for example:
  { "policy": { "permissionStrategy": "consensus", "consensusQuorum": 2 } }
Strategies: first-responder (default), designated, consensus, local-only.`;

/** The flags that say which agent runs, where and under which settings. */
export const withSetUp = (command: Command): Command =>
  command
    .usage('[options] [--agent NAME | -- COMMAND...]')
    .argument('[command...]', 'any ACP agent, after --')
    .option('--agent <name>', 'claude, codex, gemini, qwen or opencode (default: the one that is installed)')
    .option('--workspace <dir>', 'the folder that the agent works in (default: this one)')
    .option('--settings <file>', 'policy and other settings (default: ~/.config/assent/settings.json)')
    .option('--state-dir <dir>', 'history, audit trail and token (default: under ~/.local/state/assent)')
    .option('--lock-dir <dir>', 'lock files, for an agent that runs as another user (default: in the state folder)');

/** The flags of a daemon and of a hub that say how it is reached. */
export const withListening = (command: Command): Command =>
  command
    .addOption(new Option('--log-format <format>', 'of the lines on stderr').choices(['text', 'json']).default('text'))
    .optionsGroup('Network:')
    .option('--port <n>', `0 takes any free port (default: ${DEFAULT_PORT})`, wholeNumber)
    .option('--hostname <host>', `the address to listen on (default: ${DEFAULT_HOSTNAME})`)
    .option('--public-url <url>', 'where people reach the daemon through a proxy')
    .option('--allow-origin <origin>', 'let web pages of this origin call the daemon; repeatable', repeatable)
    .option('--tls-cert <file>', 'serve HTTPS with this PEM certificate')
    .option('--tls-key <file>', 'the key of that certificate');

export function addDaemonCommands(program: Command): void {
  withListening(withSetUp(program.command('serve')))
    .description('Run the daemon for a workspace.')
    .optionsGroup('Access:')
    .option('--token <token>', 'the owner token (default: $ASSENT_TOKEN, $QWEN_SERVER_TOKEN, or a generated one)')
    .option('--no-auth', 'need no credential; on loopback only')
    .addOption(
      new Option('--require-auth', 'as in qwen serve, and the default here; /health stays open').conflicts('auth'),
    )
    .option('--enable-session-shell', 'let the owner run commands directly, without a vote')
    .optionsGroup('Fleet:')
    .option('--node <name>', 'join a fleet under this name')
    .option('--nats <url>', 'nats://NAME:PASSWORD@HOST:4222, more servers after commas (default: $ASSENT_NATS)')
    .optionsGroup('Limits:')
    .option(
      '--permission-response-timeout-ms <ms>',
      'cancel a request after this long; 0 never (default: 300000)',
      wholeNumber,
    )
    .option('--max-sessions <n>', 'sessions open at once; 0 for any number (default: 256)', wholeNumber)
    .option('--max-pending-prompts-per-session <n>', 'prompts running or queued (default: 5)', wholeNumber)
    .option(
      '--session-idle-timeout-ms <ms>',
      'release idle sessions and clients; 0 never (default: 1800000)',
      wholeNumber,
    )
    .addHelpText('after', SERVE_EXAMPLES)
    .action(async (agentCommand: string[], options: ServeOptions & { logFormat: LogFormat }) => {
      const { runDaemon } = await import('../serving/daemon.ts');
      await runDaemon({ ...options, agentCommand });
    });

  program
    .command('demo')
    .description('Try Assent on a scratch folder, with a bundled agent that needs no key.')
    .option('--port <n>', 'the port to listen on (default: 4170, or any free one if that is taken)', wholeNumber)
    .action(async (options: { port?: number }) => {
      const { runDemo } = await import('../../demo/run.ts');
      await runDemo(options);
    });
}
