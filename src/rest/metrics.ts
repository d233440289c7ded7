import type { Sessions } from '../sessions/interface.ts';
import type { HttpServer } from './server.ts';

export function addMetrics(_server: HttpServer, _sessions: Sessions): void {}
