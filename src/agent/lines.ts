const LINE_FEED = 0x0a;

/** Splits bytes into lines at LF only. `readline` would also split at separators that are legal inside JSON strings. */
export class LineSplitter {
  #partial: Buffer[] = [];
  #partialBytes = 0;

  constructor(private readonly maxLineBytes: number) {}

  /** Returns the lines that `chunk` completes, or undefined if the line under way has passed the limit. */
  push(chunk: Buffer): string[] | undefined {
    const first = chunk.indexOf(LINE_FEED);
    if (this.#partialBytes + (first < 0 ? chunk.length : first) > this.maxLineBytes) return undefined;
    if (first < 0) {
      this.#partial.push(chunk);
      this.#partialBytes += chunk.length;
      return [];
    }
    const last = chunk.lastIndexOf(LINE_FEED);
    const complete = chunk.subarray(0, last);
    const bytes = this.#partialBytes === 0 ? complete : Buffer.concat([...this.#partial, complete]);
    this.#partial = [chunk.subarray(last + 1)];
    this.#partialBytes = chunk.length - last - 1;
    return bytes.toString().split('\n');
  }
}
