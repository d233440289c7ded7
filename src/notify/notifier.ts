import type * as z from 'zod';
import type { Core } from '../sessions/core.ts';
import type { notificationsSection } from './settings.ts';

/** Returns what stops it. */
export function startNotifier(_core: Core, _settings: () => z.output<typeof notificationsSection>): () => void {
  return () => {};
}
