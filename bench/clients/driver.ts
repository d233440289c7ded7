import type { ContentBlock, SessionUpdate } from '../../src/protocol/acp.ts';
import type { Step } from '../../test/support/steps.ts';

export const ALLOW = { outcome: { outcome: 'selected', optionId: 'allow' } } as const;

interface Turn {
  chunks: number;
  report?: { answers: string[]; ms: number[] };
  end(error?: unknown): void;
}

/** Runs turns through any interface, and fails one that loses, repeats or reorders a chunk or an approval. */
export class Driver {
  #turn: Turn | undefined;

  /** The interface's client allows every request, and calls `hear` and `end` with what arrives. */
  constructor(private readonly sendPrompt: (prompt: ContentBlock[]) => Promise<unknown>) {}

  hear({ sessionUpdate, content }: SessionUpdate): void {
    const turn = this.#turn;
    if (!turn || sessionUpdate !== 'agent_message_chunk') return;
    const { text } = content as { text: string };
    const index = Number.parseInt(text, 10);
    if (text.startsWith('{')) turn.report = JSON.parse(text);
    else if (index >= 0 && index !== turn.chunks++) turn.end(new Error('Chunks were lost or reordered.'));
  }

  readonly end = (error?: unknown): void => this.#turn?.end(error);

  readonly hangUp = (): void => this.end(new Error('The connection closed during a turn.'));

  async stream(count: number, perSecond?: number): Promise<void> {
    const { chunks } = await this.#run({ stream: count, perSecond });
    if (chunks !== count) throw new Error(`${chunks} of ${count} chunks arrived.`);
  }

  /** Returns how many milliseconds the agent waited for each approval. */
  async approve(count: number): Promise<number[]> {
    const { report } = await this.#run({ ask: 'npm test', times: count });
    if (report?.answers.filter((answer) => answer === 'allow').length !== count)
      throw new Error('Approvals were lost.');
    return report.ms;
  }

  #run(step: Step): Promise<Turn> {
    return new Promise((resolve, reject) => {
      const turn: Turn = { chunks: 0, end: (error) => (error ? reject(error) : resolve(turn)) };
      this.#turn = turn;
      this.sendPrompt([{ type: 'text', text: JSON.stringify([step]) }]).catch(reject);
    });
  }
}
