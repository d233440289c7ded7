import type { JsonObject } from './acp.ts';

export type LogLevel = 'info' | 'warn' | 'error';

/** Where the daemon's parts speak to its operator. */
export type Log = (level: LogLevel, message: string, fields?: JsonObject) => void;
