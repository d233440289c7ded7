// Agents list modes and models under their own keys, as config options, or both. This reads and updates either form.

import { isObject, type JsonObject, stringOf } from '../protocol/acp.ts';
import type { AgentState, Choice } from '../protocol/operations/sessions.ts';

export type ControlKind = 'mode' | 'model';

export interface Control {
  current: string | undefined;
  choices: Choice[];
  /** Set if the agent offers this only as a config option. */
  configId?: string | undefined;
}

const KEYS = {
  mode: { group: 'modes', current: 'currentModeId', choices: 'availableModes', id: 'id' },
  model: { group: 'models', current: 'currentModelId', choices: 'availableModels', id: 'modelId' },
} as const;

const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);
const stringIn = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
const choiceOf = (id: unknown, name: unknown): Choice => ({ id: stringOf(id), name: stringOf(name ?? id) });

/** A config option's category, or its id where the agent gives none. */
export const categoryOf = (option: JsonObject): unknown => option.category ?? option.id;

const optionFor = (state: AgentState, kind: ControlKind): JsonObject | undefined =>
  state.configOptions?.find((option) => categoryOf(option) === kind);

export function stateOf({ modes, models, configOptions }: JsonObject): AgentState {
  return {
    modes: isObject(modes) ? modes : undefined,
    models: isObject(models) ? models : undefined,
    configOptions: Array.isArray(configOptions) ? objectsIn(configOptions) : undefined,
  };
}

export function controlOf(state: AgentState, kind: ControlKind): Control {
  const keys = KEYS[kind];
  const group = state[keys.group];
  if (group) {
    const choices = objectsIn(group[keys.choices]).map((choice) => choiceOf(choice[keys.id], choice.name));
    return { current: stringIn(group[keys.current]), choices };
  }
  const option = optionFor(state, kind);
  const values = objectsIn(option?.options).flatMap((entry) => (entry.options ? objectsIn(entry.options) : [entry]));
  const choices = values.map(({ value, name }) => choiceOf(value, name));
  return { current: stringIn(option?.currentValue), choices, configId: stringIn(option?.id) };
}

/** The state with `value` current, in each form that the agent uses. */
export function withCurrent(state: AgentState, kind: ControlKind, value: string): AgentState {
  const { group, current } = KEYS[kind];
  const option = optionFor(state, kind);
  return {
    ...state,
    [group]: state[group] || !option ? { ...state[group], [current]: value } : undefined,
    configOptions: state.configOptions?.map((other) => (other === option ? { ...other, currentValue: value } : other)),
  };
}

/** The state after the agent sent a new list of config options. */
export function withConfigOptions(state: AgentState, configOptions: unknown): AgentState {
  if (!Array.isArray(configOptions)) return state;
  let next: AgentState = { ...state, configOptions: objectsIn(configOptions) };
  for (const kind of ['mode', 'model'] as const) {
    const value = stringIn(optionFor(next, kind)?.currentValue);
    if (value !== undefined) next = withCurrent(next, kind, value);
  }
  return next;
}
