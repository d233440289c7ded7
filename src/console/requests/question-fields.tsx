import type { VNode } from 'preact';
import type { JsonObject, ToolCall } from '../../protocol/acp.ts';
import { listOf } from '../../protocol/tool-call.ts';
import { fieldsOfSchema, fieldsOfToolCall, isNumeric, type QuestionField } from '../../sdk/questions.ts';
import { Field } from '../ui/parts.tsx';
import { asText, line } from '../ui/text.tsx';

function Choices({ field: { key, label, choices, multiple, required, schema } }: { field: QuestionField }): VNode {
  return (
    <fieldset class="stack">
      <legend>{line(label)}</legend>
      {choices.map((choice) => (
        <label key={asText(choice.value)} class="check">
          <input
            type={multiple ? 'checkbox' : 'radio'}
            name={key}
            value={asText(choice.value)}
            required={required && !multiple && schema !== undefined}
            defaultChecked={listOf(schema?.default).includes(choice.value)}
          />
          <span>
            {line(choice.label)} <span class="muted">{line(choice.description)}</span>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function InlineQuestions({ call }: { call: ToolCall }): VNode {
  const fields = fieldsOfToolCall(call).map((field) => (
    <div key={field.key} class="stack">
      <Choices field={field} />
      <Field label="In your own words">
        <input name={field.key} />
      </Field>
    </div>
  ));
  return <>{fields}</>;
}

export function answersIn(fields: FormData): Record<string, string> {
  const answers = [...fields.keys()].map((name) => [name, fields.getAll(name).filter(Boolean).join(', ')]);
  return Object.fromEntries(answers.filter(([, answer]) => answer));
}

const numberIn = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

function SchemaField({ field }: { field: QuestionField }): VNode {
  const { key: name, label, required, choices, schema = {} } = field;
  if (choices.length > 0) return <Choices field={field} />;
  if (schema.type === 'boolean') {
    return (
      <label class="check">
        <input type="checkbox" name={name} defaultChecked={schema.default === true} />
        {line(label)}
      </label>
    );
  }
  const common = { name, required, defaultValue: asText(schema.default ?? '') };
  const [min, max] = [schema.minimum ?? schema.minLength, schema.maximum ?? schema.maxLength].map(numberIn);
  return (
    <Field label={line(label)}>
      {isNumeric(field) ? (
        <input {...common} type="number" step={schema.type === 'integer' ? 1 : 'any'} min={min} max={max} />
      ) : (
        <input {...common} minLength={min} maxLength={max} />
      )}
    </Field>
  );
}

export function SchemaFields({ schema }: { schema: unknown }): VNode {
  const fields = fieldsOfSchema(schema).map((field) => <SchemaField key={field.key} field={field} />);
  return <>{fields}</>;
}

/** The form's values, typed as the schema asks. */
export function contentIn(form: FormData, schema: unknown): JsonObject {
  const entries = fieldsOfSchema(schema).flatMap((field): [string, unknown][] => {
    const [{ key }, value] = [field, form.get(field.key)];
    if (field.schema?.type === 'boolean') return [[key, value !== null]];
    if (!value) return [];
    return [[key, field.multiple ? form.getAll(key) : isNumeric(field) ? Number(value) : value]];
  });
  return Object.fromEntries(entries);
}
