import type { Origin } from '../protocol/events.ts';
import type { CastVote } from '../protocol/permissions.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

export interface Work {
  kind: 'request' | 'question' | 'shell' | 'prompt';
  id: string;
  sessionId: string;
  origin: Origin;
  title?: unknown;
  votes?: CastVote[];
}

/** What clients have seen begin and not yet end, so that a start after a crash can end it. */
export class OpenWorkTable {
  #count = 0;

  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
    private readonly serialize: (value: unknown) => string,
  ) {}

  put(work: Work): void {
    const row = this.serialize({ order: this.#count++, ...work });
    this.journal.run('now', 'REPLACE INTO open_work VALUES (?, ?)', work.id, row);
  }

  end(id: string): void {
    this.journal.run('now', 'DELETE FROM open_work WHERE id = ?', id);
  }

  /** In the order in which a live session would end them: prompts last, oldest first. */
  all(): Work[] {
    const sql = "SELECT work FROM open_work ORDER BY work ->> 'kind' = 'prompt', work ->> 'order'";
    return this.database.all<{ work: string }>(sql).map(({ work }) => JSON.parse(work));
  }
}
