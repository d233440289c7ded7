/**
 * Runs `task` while the tab is in view, since a browser allows only six connections to a host over all its tabs. It
 * starts afresh whenever the network changes, as a stream would take many seconds to notice that.
 */
export function whileInView(lifetime: AbortSignal, task: (signal: AbortSignal) => unknown): void {
  let run: AbortController | undefined;
  const restart = (): void => {
    run?.abort();
    if (lifetime.aborted || document.hidden) return;
    run = new AbortController();
    task(run.signal);
  };
  lifetime.addEventListener('abort', restart);
  document.addEventListener('visibilitychange', restart, { signal: lifetime });
  for (const type of ['online', 'offline']) addEventListener(type, restart, { signal: lifetime });
  restart();
}

/** Failures are dropped: the next round tries again, and the streams show the state of the connection. */
export function every(ms: number, lifetime: AbortSignal, task: () => Promise<unknown> | false): void {
  const timer = setInterval(() => Promise.resolve(task()).catch(() => {}), ms);
  lifetime.addEventListener('abort', () => clearInterval(timer));
}

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as { code?: string } | undefined)?.code ?? '');
