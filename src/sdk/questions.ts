// Agents ask in two forms: an ACP elicitation's schema, and qwen's list inside a permission request. Both are read
// into fields here, for the console and the terminal. No text is yet safe to display.

import { isObject, type JsonObject, type ToolCall } from '../protocol/acp.ts';
import { listOf, wordsIn } from '../protocol/tool-call.ts';

export interface Choice {
  value: unknown;
  label: string;
  description: string;
}

export interface QuestionField {
  key: string;
  label: string;
  required: boolean;
  multiple: boolean;
  choices: Choice[];
  /** Its JSON Schema. A question of qwen's has none, and also takes an answer in one's own words. */
  schema?: JsonObject;
}

export const labelled = (...parts: unknown[]): string => parts.map(wordsIn).filter(Boolean).join(': ');

export const isNumeric = ({ schema }: QuestionField): boolean =>
  schema?.type === 'number' || schema?.type === 'integer';

const choice = (value: unknown, label: unknown, description?: unknown): Choice => ({
  value,
  label: wordsIn(label ?? value),
  description: wordsIn(description),
});

function choicesIn(schema: JsonObject): Choice[] {
  const { enum: values, oneOf, anyOf } = isObject(schema.items) ? schema.items : schema;
  const titled = listOf(oneOf ?? anyOf).filter(isObject);
  return [
    ...listOf(values).map((value) => choice(value, value)),
    ...titled.map((entry) => choice(entry.const, entry.title, entry.description)),
  ];
}

export function fieldsOfSchema(requestedSchema: unknown): QuestionField[] {
  const { properties, required } = isObject(requestedSchema) ? requestedSchema : ({} as JsonObject);
  return Object.entries(isObject(properties) ? properties : {}).map(([key, value]) => {
    const schema = isObject(value) ? value : {};
    return {
      key,
      label: labelled(schema.title ?? key, schema.description),
      required: listOf(required).includes(key),
      multiple: schema.type === 'array',
      choices: choicesIn(schema),
      schema,
    };
  });
}

/** qwen reads each answer under the index of its question. */
export function fieldsOfToolCall({ _meta }: ToolCall): QuestionField[] {
  return listOf(_meta?.qwenQuestions).flatMap((entry, index) => {
    if (!isObject(entry)) return [];
    const choices = listOf(entry.options)
      .filter(isObject)
      .map(({ label, description }) => choice(wordsIn(label), label, description));
    const multiple = entry.multiSelect === true;
    return [{ key: `${index}`, label: wordsIn(entry.question), required: true, multiple, choices }];
  });
}
