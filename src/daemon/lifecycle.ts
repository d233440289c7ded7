export type OnClose = (step: () => unknown) => void;

/** Runs `start`, which registers how to undo each of its steps. They are undone, last first, on failure or on `close`. */
export async function withClose<Started extends object>(
  start: (onClose: OnClose) => Promise<Started>,
): Promise<Started & { close(): Promise<void> }> {
  const steps: (() => unknown)[] = [];
  let closing: Promise<void> | undefined;
  const undoAll = async (): Promise<void> => {
    for (const step of steps.reverse()) await step();
  };
  const close = (): Promise<void> => {
    closing ??= undoAll();
    return closing;
  };
  try {
    return { ...(await start((step) => steps.push(step))), close };
  } catch (error) {
    await close();
    throw error;
  }
}
