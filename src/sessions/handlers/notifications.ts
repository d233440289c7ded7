import type { Handlers } from './types.ts';

export const notificationHandlers = {} satisfies Partial<Handlers>;
