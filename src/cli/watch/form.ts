import { isObject, type JsonObject, type ToolCall } from '../../protocol/acp.ts';
import { listOf, wordsIn } from '../../protocol/tool-call.ts';
import type { Line } from '../display/evidence.ts';

interface Field {
  key: string;
  label: string;
  type: unknown;
  required: boolean;
  choices: { value: unknown; label: string }[];
}

const YES_OR_NO = [
  { value: true, label: 'yes' },
  { value: false, label: 'no' },
];

const labelled = (...parts: unknown[]): string => parts.map(wordsIn).filter(Boolean).join(': ');

function choicesIn(schema: JsonObject): Field['choices'] {
  if (schema.type === 'boolean') return YES_OR_NO;
  if (isObject(schema.items)) return choicesIn(schema.items);
  const titled = listOf(schema.oneOf ?? schema.anyOf).filter(isObject);
  return [
    ...listOf(schema.enum).map((value) => ({ value, label: wordsIn(value) })),
    ...titled.map((choice) => ({
      value: choice.const,
      label: labelled(choice.title ?? choice.const, choice.description),
    })),
  ];
}

function parse({ type, choices }: Field, text: string): unknown {
  const choose = (word: string): unknown => {
    const named = choices.find(({ value, label }) => [wordsIn(value), label].includes(word));
    const choice = choices[Number(word) - 1] ?? named;
    if (choice || type === 'free') return choice ? choice.value : word;
    throw new Error(`Type a number from 1 to ${choices.length}.`);
  };
  if (type === 'array') return text.split(',').map((word) => (choices.length > 0 ? choose(word.trim()) : word.trim()));
  if (choices.length > 0) return choose(text);
  if (type !== 'number' && type !== 'integer') return text;
  if ((type === 'integer' ? Number.isInteger : Number.isFinite)(Number(text))) return Number(text);
  throw new Error(type === 'integer' ? 'Type a whole number.' : 'Type a number.');
}

/** An agent's question, asked one field at a time. */
export class Form {
  readonly #answers = new Map<string, unknown>();
  #position = 0;

  private constructor(
    private readonly heading: string[],
    private readonly fields: Field[],
  ) {}

  static ofElicitation({ message, url, requestedSchema }: JsonObject): Form {
    const { properties, required } = isObject(requestedSchema) ? requestedSchema : ({} as JsonObject);
    const fields = Object.entries(isObject(properties) ? properties : {}).map(([key, value]): Field => {
      const schema = isObject(value) ? value : {};
      const label = labelled(schema.title ?? key, schema.description);
      return { key, label, type: schema.type, required: listOf(required).includes(key), choices: choicesIn(schema) };
    });
    return new Form([message, url].map(wordsIn).filter(Boolean), fields);
  }

  /** qwen asks in the form of a permission request, and takes the answers by position. */
  static ofToolCall({ _meta }: ToolCall): Form {
    const fields = listOf(_meta?.qwenQuestions)
      .filter(isObject)
      .map(({ question, options }, index): Field => {
        const choices = listOf(options)
          .filter(isObject)
          .map(({ label, description }) => ({ value: wordsIn(label), label: labelled(label, description) }));
        return { key: `${index}`, label: wordsIn(question), type: 'free', required: true, choices };
      });
    return new Form([], fields);
  }

  get isComplete(): boolean {
    return this.#position >= this.fields.length;
  }

  get content(): JsonObject {
    return Object.fromEntries(this.#answers);
  }

  /** Answers the field that is being asked, or throws with what is wrong. */
  fill(typed: string): void {
    const [field, text] = [this.fields[this.#position], typed.trim()];
    if (!field) return;
    if (text !== '') this.#answers.set(field.key, parse(field, text));
    else if (field.required) throw new Error('This needs an answer.');
    this.#position++;
  }

  lines(): Line[] {
    const lines = this.heading.flatMap((text) => text.split('\n')).map((text): Line => ({ text, style: 'bold' }));
    const field = this.fields[this.#position];
    if (!field) return lines;
    const hints = [
      this.fields.length > 1 && `${this.#position + 1} of ${this.fields.length}`,
      !field.required && 'optional',
      field.type === 'array' && 'several, with commas',
    ].filter(Boolean);
    const choices = field.choices.map(({ label }, index) => ({ text: `  ${index + 1}. ${label}` }));
    return [...lines, { text: field.label + (hints.length > 0 ? ` (${hints.join('; ')})` : '') }, ...choices];
  }
}
