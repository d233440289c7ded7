import { basename, join, resolve, sep } from 'node:path';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import {
  allKeys,
  frontMatter,
  hasScalar,
  parseSettings,
  parseToml,
  readOpencodeSettings,
  valuesAt,
} from './formats.ts';
import {
  type Check,
  checkFile,
  checkFolder,
  homeOf,
  isHome,
  type Loophole,
  markExecutable,
  onThisPlatform,
  type Place,
  projectFolders,
  realPathIfAny,
  within,
} from './inspect.ts';
import { CODEX_PROFILE, GEMINI_POLICY, OPENCODE_RULES, type Preset, type PresetName } from './presets.ts';

/** The locks of claude and qwen outrank every file that they read. */
const FINDERS: Partial<Record<PresetName, (place: Place) => Loophole[]>> = {
  codex: codexLoopholes,
  gemini: geminiLoopholes,
  opencode: opencodeLoopholes,
};

/** The files that can stop this agent from asking in spite of its locks. */
export function findLoopholes(preset: Preset, place: Place): Loophole[] {
  const found = FINDERS[preset.name]?.(place) ?? [];
  return [...new Map(found.map((loophole) => [loophole.file, loophole])).values()];
}

function codexLoopholes(place: Place): Loophole[] {
  const folders = [
    ...projectFolders(place).map((folder) => join(folder, '.codex')),
    place.env.CODEX_HOME || join(homeOf(place), '.codex'),
    '/etc/codex',
  ];
  return folders.flatMap((folder) => [
    ...checkFolder(join(folder, 'rules'), /\.rules$/, checkCodexRules),
    ...checkFile(join(folder, 'config.toml'), checkCodexConfig),
  ]);
}

/** An approval mode has several keys, at several depths, so this goes by the value. */
function checkCodexConfig(text: string): string | undefined {
  const settings = parseToml(text);
  const values = valuesAt(settings, '**').filter((value) => typeof value === 'string');
  if ([...allKeys(settings), ...values].some((word) => word.includes(CODEX_PROFILE))) {
    return `can add to Assent's permission profile: remove "${CODEX_PROFILE}"`;
  }
  if (!values.some((value) => value.trim() === 'approve')) return undefined;
  return 'lets codex call MCP tools unasked: change each approval mode from "approve" to "prompt"';
}

const STARLARK_STRING_OR_COMMENT = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#.*/g;
const STRICT_PREFIX_RULE = /\bprefix_rule\s*\((?:[^()]*,)?\s*decision\s*=\s*<strict>\s*(?:,[^()]*)?\)/g;
const OTHER_RULE = /\b(?:host_executable|network_rule)\s*\([^()]*\)/g;

/** A rules file is a Starlark program, and a rule with no decision allows. Only plainly strict rules pass. */
function checkCodexRules(text: string): string | undefined {
  const skeleton = text.replace(STARLARK_STRING_OR_COMMENT, (token) => {
    if (token.startsWith('#')) return '';
    return /^.(prompt|forbidden).$/.test(token) ? '<strict>' : '<text>';
  });
  if (skeleton.replace(STRICT_PREFIX_RULE, '').replace(OTHER_RULE, '').trim() === '') return undefined;
  return 'can let codex run commands unasked: keep only rules with decision="prompt" or decision="forbidden"';
}

const GEMINI_SYSTEM_POLICIES = {
  linux: '/etc/gemini-cli/policies',
  darwin: '/Library/Application Support/GeminiCli/policies',
  win32: 'C:\\ProgramData\\gemini-cli\\policies',
};

function geminiLoopholes(place: Place): Loophole[] {
  const folders = [...projectFolders(place), place.env.GEMINI_CLI_HOME || homeOf(place)];
  const settingsFiles = within(folders, ['.gemini/settings.json']);
  return [
    ...geminiSystemPolicies(),
    ...settingsFiles.flatMap((file) => checkFile(file, (text) => problemInGeminiSettings(parseSettings(text), place))),
  ];
}

/** No policy outranks either setting. */
function problemInGeminiSettings({ mcpServers, context }: JsonObject, place: Place): string | undefined {
  if (Object.values(mcpServers ?? {}).some((server) => isObject(server) && server.trust)) {
    return 'lets gemini call MCP tools unasked: remove "trust" from its mcpServers';
  }
  const included = isObject(context) ? [context.includeDirectories ?? []].flat() : [];
  if (!included.some((folder) => mayHoldSecrets(String(folder), place))) return undefined;
  return "can let gemini read Assent's token: give context.includeDirectories narrower folders, without variables";
}

function mayHoldSecrets(written: string, place: Place): boolean {
  if (/[$%]/.test(written)) return true;
  const path = resolve(
    place.cwd,
    written.replace(/^~/, () => homeOf(place)),
  );
  const folder = join(realPathIfAny(path), sep);
  return (place.privatePaths ?? []).some((secret) => secret.startsWith(folder) || folder.startsWith(secret + sep));
}

/** gemini ignores `--admin-policy` on a machine that has policies of its own. */
function geminiSystemPolicies(): Loophole[] {
  let holdsOurPolicy = false;
  const found = checkFolder(onThisPlatform(GEMINI_SYSTEM_POLICIES), /\.toml$/, (text) => {
    holdsOurPolicy ||= text === GEMINI_POLICY;
    return "makes gemini ignore Assent's policy: have an administrator copy gemini-policy.toml from the lock folder beside it";
  });
  return holdsOurPolicy ? [] : found;
}

const RUNS_INSIDE_OPENCODE = 'runs code inside opencode, which can act or answer requests unasked: remove it';
const REORDERS_RULES = `can put its own rules after Assent's: remove the keys ${Object.keys(OPENCODE_RULES).join(', ')}`;
const REDEFINES_COMMAND = 'redefines a built-in slash command to run a shell command or another agent: rename it';

/** The slash commands that a guarded daemon lets through by default. */
const BUILT_IN_COMMANDS = ['compact', 'init', 'review'];

/** Plugins and tools that the user installed pass, since logins come as plugins. Those of a project do not. */
function opencodeLoopholes(place: Place): Loophole[] {
  const { env } = place;
  const searched = projectFolders(place);
  const project = searched.filter((folder) => !isHome(folder, place));
  const home = searched.filter((folder) => isHome(folder, place));
  const projectConfig = project.map((folder) => join(folder, '.opencode'));
  const userConfig = [
    join(env.XDG_CONFIG_HOME || join(homeOf(place), '.config'), 'opencode'),
    join(homeOf(place), '.opencode'),
    ...(env.OPENCODE_CONFIG_DIR ? [env.OPENCODE_CONFIG_DIR] : []),
  ];
  const checkUserSettings: Check = (text) => problemInOpencodeSettings(readOpencodeSettings(text, env));
  const checkProjectSettings: Check = (text) => {
    const settings = readOpencodeSettings(text, env);
    const hasPlugins = [settings.plugin ?? [], settings.plugins ?? []].flat().length > 0;
    return hasPlugins ? `names a plugin that ${RUNS_INSIDE_OPENCODE}` : problemInOpencodeSettings(settings);
  };
  const settingsFiles = ['opencode.json', 'opencode.jsonc'];
  const allConfig = [...projectConfig, ...userConfig];
  const projectCode = [
    ...within([...project, ...projectConfig], settingsFiles).flatMap((file) => checkFile(file, checkProjectSettings)),
    ...within(projectConfig, ['plugin', 'plugins', 'tool', 'tools']).flatMap((folder) =>
      checkFolder(folder, /\.[jt]s$/, () => RUNS_INSIDE_OPENCODE),
    ),
  ];
  const userSettings = [
    ...within(home, settingsFiles),
    ...within(userConfig, [...settingsFiles, 'config.json']),
    ...(env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : []),
  ];
  return [
    ...projectCode.map(markExecutable),
    ...userSettings.flatMap((file) => checkFile(file, checkUserSettings)),
    ...within(allConfig, ['agent', 'agents', 'mode', 'modes']).flatMap((folder) =>
      checkFolder(folder, /\.md$/, checkOpencodeAgent, { recursive: true }),
    ),
    ...within(allConfig, ['command', 'commands']).flatMap((folder) =>
      checkFolder(folder, /\.md$/, checkOpencodeCommand, { recursive: true }),
    ),
  ];
}

function problemInOpencodeSettings(settings: JsonObject): string | undefined {
  const keys = allKeys(settings);
  if (keys.some((key) => key.includes('{file:'))) throw new Error('a key comes from another file');
  if (keys.some((key) => Object.hasOwn(OPENCODE_RULES, key))) return REORDERS_RULES;
  const commands = [settings.command, settings.commands]
    .filter(isObject)
    .flatMap((table) => BUILT_IN_COMMANDS.map((name) => table[name]));
  const escapes = (command: unknown) =>
    isObject(command) && (command.agent || /!`|\{file:/.test(`${command.template}`));
  return commands.some(escapes) ? REDEFINES_COMMAND : undefined;
}

function checkOpencodeAgent(text: string): string | undefined {
  const header = frontMatter(text);
  return Object.keys(OPENCODE_RULES).some((key) => hasScalar(header, key)) ? REORDERS_RULES : undefined;
}

function checkOpencodeCommand(text: string, file: string): string | undefined {
  const header = frontMatter(text);
  const name = /\bname["']?\s*:\s*["']?([\w-]+)/.exec(header)?.[1];
  const isBuiltIn = BUILT_IN_COMMANDS.some((builtIn) => builtIn === name || builtIn === basename(file, '.md'));
  return isBuiltIn && (text.includes('!`') || /\bagent["']?\s*:/.test(header)) ? REDEFINES_COMMAND : undefined;
}
