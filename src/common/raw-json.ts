import { endOfString, parseJson, stringifyJson, tagIntegers } from "./json.ts";

/** A JSON value kept as the text it came in: exact, and free to pass on. It holds no line break. */
export class RawJson {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  static of(value: unknown): RawJson {
    return new RawJson(stringifyJson(value));
  }

  /** For a part of a line. A CR in it is mere spacing, but some readers would end the line there. */
  static within(text: string): RawJson {
    return new RawJson(text.includes("\r") ? text.replaceAll("\r", " ") : text);
  }

  parse(): unknown {
    return parseJson(this.text);
  }

  /** Lets `stringifyJson` write a RawJson that lies inside another value. */
  toJSON(): unknown {
    return JSON.parse(tagIntegers(this.text));
  }
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const isOpener = (code: number): boolean => (code | 0x20) === 0x7b;
const isCloser = (code: number): boolean => (code | 0x20) === 0x7d;

/**
 * The text of an object's member, found without building any value. Like JSON.parse it takes the
 * last of two members with one name. It doesn't validate: on broken JSON it finds anything or nothing.
 */
export function memberText(object: string, name: string): string | undefined {
  let found: string | undefined;
  let depth = 0;
  let keyStart = -1;
  let keyEnd = -1;
  let valueStart = -1;
  for (let at = 0; at < object.length; at++) {
    const code = object.charCodeAt(at);
    if (code === QUOTE) {
      const end = endOfString(object, at);
      if (depth === 1 && valueStart === -1) {
        keyStart = at;
        keyEnd = end;
      }
      at = end - 1;
    } else if (isOpener(code)) {
      depth++;
    } else if (depth > 1) {
      if (isCloser(code)) depth--;
    } else if (code === COLON) {
      valueStart = at + 1;
    } else if (code === COMMA || isCloser(code)) {
      if (valueStart !== -1 && isKey(object, keyStart, keyEnd, name)) {
        found = object.slice(valueStart, at).trim();
      }
      valueStart = -1;
    }
  }
  return found;
}

function isKey(text: string, start: number, end: number, name: string): boolean {
  const length = end - start - 2;
  if (length <= name.length) return length === name.length && text.startsWith(name, start + 1);
  const literal = text.slice(start + 1, end - 1);
  if (!literal.includes("\\u")) return false;
  const decode = (_escape: string, hex: string): string => String.fromCharCode(parseInt(hex, 16));
  return literal.replace(/\\u([\da-f]{4})/gi, decode) === name;
}

/** Whether arrays and objects nest deeper than `limit`. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  if (text.length <= limit) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at) - 1;
    else if (isCloser(code)) depth--;
    else if (isOpener(code) && ++depth > limit) return true;
  }
  return false;
}

const ID = String.raw`"id"\s*:\s*("[ !#-[\]-~]*"|0|[1-9]\d*)`;
const ENVELOPE = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"`;
const ID_AT_START = new RegExp(String.raw`^\s*\{\s*(?:${ENVELOPE}\s*,\s*)*${ID}`);
const ID_AT_END = new RegExp(String.raw`${ID}\s*(?:,\s*${ENVELOPE}\s*)*\}\s*$`);

/** The id, as JSON text, of a JSON-RPC message of which only the two ends can be looked at. */
export function idAtTheEnds(head: string, tail: string): string | undefined {
  return (ID_AT_START.exec(head) ?? ID_AT_END.exec(tail))?.[1];
}
