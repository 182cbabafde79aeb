import type { Readable, Writable } from "node:stream";
import { MAX_MESSAGE_BYTES } from "./limits.ts";

const LF = 0x0a;
const EDGE_BYTES = 1024;

export interface LineOptions {
  /** "latin1" carries any bytes through unchanged, for a reader that only passes them on. */
  encoding?: "utf8" | "latin1";
  maxBytes?: number;
  /** Gets the two ends of a line that was skipped for its size. */
  onOversized?: (head: string, tail: string) => void;
}

/** Calls `onLine` for each line. Only LF ends one, so U+2028 and split characters stay intact. */
export function readLines(
  stream: Readable,
  onLine: (line: string) => void,
  { encoding = "utf8", maxBytes = MAX_MESSAGE_BYTES, onOversized }: LineOptions = {},
): void {
  let parts: Buffer[] = [];
  let size = 0;

  const hold = (part: Buffer): void => {
    parts.push(part);
    size += part.length;
    if (size <= maxBytes) return;
    const head = Buffer.concat(parts, Math.min(EDGE_BYTES, maxBytes));
    parts = [head, Buffer.concat(parts.slice(-2)).subarray(-EDGE_BYTES)];
  };

  const finishHeld = (): void => {
    const [held, total] = [parts, size];
    parts = [];
    size = 0;
    if (total <= maxBytes) onLine(Buffer.concat(held, total).toString(encoding));
    else onOversized?.(held[0]?.toString(encoding) ?? "", held[1]?.toString(encoding) ?? "");
  };

  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, start)) {
      if (size === 0 && end - start <= maxBytes) {
        onLine(chunk.toString(encoding, start, end));
      } else {
        hold(chunk.subarray(start, end));
        finishHeld();
      }
      start = end + 1;
      if (start === chunk.length) return;
    }
    hold(chunk.subarray(start));
  });
  stream.on("end", () => {
    if (size > 0) finishHeld();
  });
}

/** Sends the lines of one event-loop turn in a single write. */
export class LineWriter {
  readonly #stream: Writable;
  readonly #encoding: BufferEncoding;
  #pending = "";

  constructor(stream: Writable, encoding: "utf8" | "latin1" = "utf8") {
    this.#stream = stream;
    this.#encoding = encoding;
  }

  /** Bytes that the other side hasn't read yet. */
  get backlog(): number {
    return this.#stream.writableLength + this.#pending.length;
  }

  write(line: string): void {
    if (this.#pending === "") process.nextTick(this.flush);
    this.#pending += `${line}\n`;
    if (this.#pending.length > 65_536) this.flush();
  }

  readonly flush = (): void => {
    const text = this.#pending;
    this.#pending = "";
    if (text !== "" && this.#stream.writable) this.#stream.write(text, this.#encoding);
  };
}
