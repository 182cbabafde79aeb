import { isUtf8 } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import { MAX_MESSAGE_BYTES } from "./limits.ts";

const LF = 0x0a;
const EDGE_BYTES = 1024;

/** With "bytes", lines are `Bytes`: for a side that only passes most of them on. */
export type LineEncoding = "utf8" | "bytes";

export interface LineOptions {
  encoding?: LineEncoding;
  maxBytes?: number;
  /** Gets the two ends of a line that was skipped for its size. */
  onOversized?: (head: string, tail: string) => void;
}

function decode(buffer: Buffer, encoding: LineEncoding): string {
  if (encoding === "utf8") return buffer.toString();
  // What we pass on undecoded must still be UTF-8 for the next reader.
  return (isUtf8(buffer) ? buffer : Buffer.from(buffer.toString())).toString("latin1");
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
    if (total <= maxBytes) return onLine(decode(Buffer.concat(held, total), encoding));
    const [head = "", tail = ""] = held.map((end) => decode(end, encoding));
    onOversized?.(head, tail);
  };

  stream.on("data", (chunk: Buffer) => {
    const last = chunk.lastIndexOf(LF);
    let start = 0;
    // A line that began earlier, or may be too long, is taken alone. The others are decoded together.
    while (start <= last && (size > 0 || last - start > maxBytes)) {
      const end = chunk.indexOf(LF, start);
      hold(chunk.subarray(start, end));
      finishHeld();
      start = end + 1;
    }
    if (start <= last) {
      for (const line of decode(chunk.subarray(start, last), encoding).split("\n")) onLine(line);
    }
    if (last + 1 < chunk.length) hold(chunk.subarray(last + 1));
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

  constructor(stream: Writable, encoding: LineEncoding = "utf8") {
    this.#stream = stream;
    this.#encoding = encoding === "bytes" ? "latin1" : encoding;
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
