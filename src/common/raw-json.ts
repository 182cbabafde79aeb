import { type Bytes, fromBytes, toBytes } from "./bytes.ts";
import { parseJson, stringifyJson, tagIntegers } from "./json.ts";

/** A JSON value kept as the bytes it came in: exact, and free to pass on. It holds no line break. */
export class RawJson {
  readonly bytes: Bytes;

  constructor(bytes: Bytes) {
    this.bytes = bytes;
  }

  static of(value: unknown): RawJson {
    return RawJson.fromText(stringifyJson(value));
  }

  static fromText(text: string): RawJson {
    return new RawJson(toBytes(text));
  }

  /** For a part of a line. A CR in it is mere spacing, but some readers would end the line there. */
  static within(bytes: Bytes): RawJson {
    return new RawJson(bytes.includes("\r") ? (bytes.replaceAll("\r", " ") as Bytes) : bytes);
  }

  get text(): string {
    return fromBytes(this.bytes);
  }

  parse(): unknown {
    return parseJson(this.text);
  }

  /** Lets `stringifyJson` write a RawJson that lies inside another value. */
  toJSON(): unknown {
    return JSON.parse(tagIntegers(this.text));
  }
}
