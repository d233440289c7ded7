import type { Operation } from './define.ts';

export const notificationOperations = {} as const satisfies Record<string, Operation>;
