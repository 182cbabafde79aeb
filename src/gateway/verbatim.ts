// A call's arguments and its result cross the gateway as the bytes they came in. No number is
// rounded, and a large payload costs little more than a copy.
import { randomUUID } from "node:crypto";
import { type Bytes, toBytes } from "../common/bytes.ts";
import { endOfString, stringifyJson } from "../common/json.ts";
import { RawJson } from "../common/raw-json.ts";

/** Marks the string that stands in for a `Verbatim` while JSON is being written. No peer sees it. */
const TAG = `verbatim-${randomUUID()}:`;
const STAND_IN = new RegExp(`"${TAG}([^"]*)"`, "g");

/** Those met so far, while `lineOf` is at work. */
let met: Bytes[] | undefined;

/** JSON that is written as it stands, wherever in a value it lies. */
export class Verbatim extends RawJson {
  /** Throws if the bytes are no JSON. */
  static checked(bytes: Bytes): Verbatim {
    JSON.parse(bytes);
    const broken = bytes.includes("\n") || bytes.includes("\r");
    return new Verbatim((broken ? bytes.replace(/[\n\r]/g, " ") : bytes).trim() as Bytes);
  }

  get isObject(): boolean {
    return this.bytes.startsWith("{");
  }

  get isNull(): boolean {
    return this.bytes === "null";
  }

  /** None, unless it is an object. */
  members(): Record<string, Verbatim> {
    const parts = this.isObject ? this.#parts(Infinity) : [];
    const members: [string, Verbatim][] = [];
    for (let at = 0; at < parts.length; at += 2)
      members.push([JSON.parse(parts[at]!.text) as string, parts[at + 1]!]);
    return Object.fromEntries(members);
  }

  /** None, unless it is an array. */
  items(limit = Infinity): Verbatim[] {
    return this.bytes.startsWith("[") ? this.#parts(limit) : [];
  }

  /** Where the SDK writes the JSON, the stand-in carries the bytes along for `restoreVerbatim`. */
  override toJSON(): string {
    if (met) return TAG + (met.push(this.bytes) - 1);
    return TAG + Buffer.from(this.bytes, "latin1").toString("base64");
  }

  /** What lies between the outermost brackets, commas and colons. */
  #parts(limit: number): Verbatim[] {
    const { bytes } = this;
    const parts: Verbatim[] = [];
    for (let at = 1, from = 1, depth = 0; at < bytes.length && parts.length < limit; at++) {
      const sign = bytes[at];
      if (sign === '"') at = endOfString(bytes, at) - 1;
      else if (sign === "{" || sign === "[") depth++;
      else if (depth > 0) depth -= Number(sign === "}" || sign === "]");
      else if (sign === "," || sign === ":" || at === bytes.length - 1) {
        const part = bytes.slice(from, at).trim();
        if (part !== "") parts.push(new Verbatim(part as Bytes));
        from = at + 1;
      }
    }
    return parts;
  }
}

export function lineOf(message: unknown): Bytes {
  const found: Bytes[] = (met = []);
  try {
    // Every other piece is a stand-in's number. Adding strings, unlike joining them, copies nothing.
    return toBytes(stringifyJson(message))
      .split(STAND_IN)
      .reduce((line, piece, at) => line + (at % 2 ? found[Number(piece)] : piece)) as Bytes;
  } finally {
    met = undefined;
  }
}

/** For JSON text that the SDK has written. */
export function restoreVerbatim(text: string): string {
  return text.replace(STAND_IN, (_standIn, data: string) => Buffer.from(data, "base64").toString());
}
