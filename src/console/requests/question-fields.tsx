// The two forms in which agents ask: an ACP elicitation's schema, and qwen's list inside a permission request.

import type { VNode } from 'preact';
import { isObject, type JsonObject, type ToolCall } from '../../protocol/acp.ts';
import { listOf } from '../../protocol/tool-call.ts';
import { Field } from '../ui/parts.tsx';
import { asText, line } from '../ui/text.tsx';

interface Choice {
  value: string;
  label: unknown;
  description?: unknown;
}

interface ChoicesProps {
  name: string;
  legend: string;
  choices: Choice[];
  multiple: boolean;
  required?: boolean;
  preset?: readonly unknown[];
}

function Choices({ name, legend, choices, multiple, required, preset = [] }: ChoicesProps): VNode {
  return (
    <fieldset class="stack">
      <legend>{legend}</legend>
      {choices.map(({ value, label, description }) => (
        <label key={value} class="check">
          <input
            type={multiple ? 'checkbox' : 'radio'}
            name={name}
            value={value}
            required={required && !multiple}
            defaultChecked={preset.includes(value)}
          />
          <span>
            {line(label)} <span class="muted">{line(description ?? '')}</span>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function InlineQuestions({ call }: { call: ToolCall }): VNode {
  const fields = listOf(call._meta?.qwenQuestions).map((question, index) => {
    if (!isObject(question)) return null;
    const choices = listOf(question.options)
      .filter(isObject)
      .map(({ label, description }) => ({ value: asText(label), label, description }));
    return (
      <div key={index} class="stack">
        <Choices
          name={`${index}`}
          legend={line(question.question)}
          choices={choices}
          multiple={question.multiSelect === true}
        />
        <Field label="In your own words">
          <input name={`${index}`} />
        </Field>
      </div>
    );
  });
  return <>{fields}</>;
}

/** qwen reads each answer under the index of its question. */
export function answersIn(fields: FormData): Record<string, string> {
  const answers = [...fields.keys()].map((name) => [name, fields.getAll(name).filter(Boolean).join(', ')]);
  return Object.fromEntries(answers.filter(([, answer]) => answer));
}

function propertiesOf(schema: unknown): [string, JsonObject][] {
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  return Object.entries(properties).filter((entry): entry is [string, JsonObject] => isObject(entry[1]));
}

function choicesOf(property: JsonObject): Choice[] {
  const { enum: values, oneOf, anyOf } = isObject(property.items) ? property.items : property;
  const titled = listOf(oneOf ?? anyOf).filter(isObject);
  return [
    ...listOf(values).map((value) => ({ value: asText(value), label: value })),
    ...titled.map(({ const: value, title, description }) => ({
      value: asText(value),
      label: title ?? value,
      description,
    })),
  ];
}

const isNumeric = ({ type }: JsonObject): boolean => type === 'number' || type === 'integer';
const numberIn = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

export function SchemaFields({ schema }: { schema: unknown }): VNode {
  const fields = propertiesOf(schema).map(([name, property]) => {
    const { type, title, description, default: preset } = property;
    const label = [title ?? name, description].filter(Boolean).map(line).join(': ');
    const required = listOf((schema as JsonObject).required).includes(name);
    const choices = choicesOf(property);
    if (choices.length > 0) {
      const props = { name, choices, required, preset: listOf(preset) };
      return <Choices key={name} {...props} legend={label} multiple={type === 'array'} />;
    }
    if (type === 'boolean') {
      return (
        <label key={name} class="check">
          <input type="checkbox" name={name} defaultChecked={preset === true} />
          {label}
        </label>
      );
    }
    const common = { name, required, defaultValue: asText(preset ?? '') };
    const [min, max] = [property.minimum ?? property.minLength, property.maximum ?? property.maxLength].map(numberIn);
    return (
      <Field key={name} label={label}>
        {isNumeric(property) ? (
          <input {...common} type="number" step={type === 'integer' ? 1 : 'any'} min={min} max={max} />
        ) : (
          <input {...common} minLength={min} maxLength={max} />
        )}
      </Field>
    );
  });
  return <>{fields}</>;
}

/** The form's values, typed as the schema asks. */
export function contentIn(fields: FormData, schema: unknown): JsonObject {
  const entries = propertiesOf(schema).flatMap(([name, property]): [string, unknown][] => {
    const value = fields.get(name);
    if (property.type === 'boolean') return [[name, value !== null]];
    if (!value) return [];
    return [[name, property.type === 'array' ? fields.getAll(name) : isNumeric(property) ? Number(value) : value]];
  });
  return Object.fromEntries(entries);
}
