import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { every } from './foreground.ts';

/** An effect that is told of its end through a signal. */
export function useLifetime(start: (lifetime: AbortSignal) => void, inputs: unknown[]): void {
  useLayoutEffect(() => {
    const controller = new AbortController();
    start(controller.signal);
    return () => controller.abort();
  }, inputs);
}

export interface Query<Data> {
  data?: Data;
  error?: unknown;
  reload(): Promise<void>;
}

/** Loads whenever `inputs` change. What it had stays on show meanwhile, and only the latest answer counts. */
export function useQuery<Data>(load: () => Promise<Data>, inputs: unknown[], pollMs?: number): Query<Data> {
  const [state, setState] = useState<Omit<Query<Data>, 'reload'>>({});
  const latest = useRef(0);
  async function reload(): Promise<void> {
    const turn = ++latest.current;
    const result = await load().then(
      (data) => ({ data, error: undefined }),
      (error: unknown) => ({ error }),
    );
    if (turn === latest.current) setState((earlier) => ({ ...earlier, ...result }));
  }
  useLifetime((lifetime) => {
    void reload();
    if (pollMs) every(pollMs, lifetime, () => !document.hidden && reload());
  }, inputs);
  return { ...state, reload };
}

export interface Action {
  busy: boolean;
  error: unknown;
  /** Does nothing while an earlier task is under way. */
  run(task: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState({ busy: false, error: undefined as unknown });
  const running = useRef(false);
  async function run(task: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, error: undefined });
    const error = await task().then(
      () => undefined,
      (failure: unknown) => failure,
    );
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}

/** Draws the component again at this interval. */
export function useTick(ms: number): void {
  const [, setTime] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTime(Date.now()), ms);
    return () => clearInterval(timer);
  }, [ms]);
}

/** The path after `#/`, in parts. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useLifetime((signal) => addEventListener('hashchange', () => setHash(location.hash), { signal }), []);
  return hash.startsWith('#/') ? hash.slice(2).split('/') : [];
}

/** For a form's `onSubmit`. */
export const submitting =
  (handle: (fields: FormData, form: HTMLFormElement) => unknown) =>
  (event: SubmitEvent): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    handle(new FormData(form, event.submitter), form);
  };
