import type { JsonObject, ToolCall } from '../../protocol/acp.ts';
import { wordsIn } from '../../protocol/tool-call.ts';
import {
  type Choice,
  fieldsOfSchema,
  fieldsOfToolCall,
  isNumeric,
  labelled,
  type QuestionField,
} from '../../sdk/questions.ts';
import type { Line } from '../display/evidence.ts';

const YES_OR_NO: Choice[] = [
  { value: true, label: 'yes', description: '' },
  { value: false, label: 'no', description: '' },
];

const choicesOf = ({ schema, choices }: QuestionField): Choice[] => (schema?.type === 'boolean' ? YES_OR_NO : choices);

function parse(field: QuestionField, text: string): unknown {
  const [{ schema, multiple }, choices] = [field, choicesOf(field)];
  const choose = (word: string): unknown => {
    const named = choices.find(({ value, label }) => [wordsIn(value), label].includes(word));
    const choice = choices[Number(word) - 1] ?? named;
    if (choice) return choice.value;
    if (!schema || choices.length === 0) return word;
    throw new Error(`Type a number from 1 to ${choices.length}.`);
  };
  if (multiple) {
    const chosen = text.split(',').map((word) => choose(word.trim()));
    return schema ? chosen : chosen.join(', ');
  }
  if (choices.length > 0 || !isNumeric(field)) return choose(text);
  const isWhole = schema?.type === 'integer';
  if ((isWhole ? Number.isInteger : Number.isFinite)(Number(text))) return Number(text);
  throw new Error(isWhole ? 'Type a whole number.' : 'Type a number.');
}

/** An agent's question, asked one field at a time. */
export class Form {
  readonly #answers = new Map<string, unknown>();
  #position = 0;

  private constructor(
    private readonly heading: string[],
    private readonly fields: QuestionField[],
  ) {}

  static ofElicitation({ message, url, requestedSchema }: JsonObject): Form {
    return new Form([message, url].map(wordsIn).filter(Boolean), fieldsOfSchema(requestedSchema));
  }

  static ofToolCall(call: ToolCall): Form {
    return new Form([], fieldsOfToolCall(call));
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
      field.multiple && 'several, with commas',
    ].filter(Boolean);
    const choices = choicesOf(field).map(({ label, description }, index) => ({
      text: `  ${index + 1}. ${labelled(label, description)}`,
    }));
    return [...lines, { text: field.label + (hints.length > 0 ? ` (${hints.join('; ')})` : '') }, ...choices];
  }
}
