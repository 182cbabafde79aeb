// Finds things in JSON text without building any value. Nothing here validates: in broken JSON it
// finds anything or nothing.
import { endOfString, parseJson } from "./json.ts";
import { MAX_JSON_DEPTH, MAX_JSON_VALUES } from "./limits.ts";

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const isOpener = (code: number): boolean => (code | 0x20) === 0x7b;
const isCloser = (code: number): boolean => (code | 0x20) === 0x7d;

export interface Scan {
  /** Where the member's value lies. Both are 0 if there is none. */
  start: number;
  end: number;
  /** How deep the whole text nests. */
  depth: number;
  /** How many members and elements it holds. An empty array or object counts as holding one. */
  values: number;
}

/** Looks for the member at `path`. Like JSON.parse, it takes the last of two with one name. */
export function scan(text: string, path: readonly string[]): Scan {
  const found: Scan = { start: 0, end: 0, depth: 0, values: 0 };
  let depth = 0;
  let entered = 0; // How many members of the path we are inside of.
  let keyStart = 0;
  let keyEnd = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      keyStart = at;
      keyEnd = endOfString(text, at);
      at = keyEnd - 1;
    } else if (code === COLON) {
      if (depth !== entered + 1 || entered === path.length) continue;
      if (!isKey(text, keyStart, keyEnd, path[entered] as string)) continue;
      entered++;
      found.start = at + 1;
      found.end = 0;
    } else if (isOpener(code)) {
      found.values++;
      if (++depth > found.depth) found.depth = depth;
    } else if (code === COMMA || isCloser(code)) {
      if (depth === entered && entered > 0 && entered-- === path.length) found.end = at;
      if (code === COMMA) found.values++;
      else depth--;
    }
  }
  if (found.end === 0) found.start = 0;
  return found;
}

export function memberText<Text extends string>(text: Text, ...path: string[]): Text | undefined {
  const { start, end } = scan(text, path);
  return end === 0 ? undefined : (text.slice(start, end).trim() as Text);
}

/** The text with `standIn` in place of the member that a scan of it found. */
export function replaceMember(text: string, { start, end }: Scan, standIn: string): string {
  return text.slice(0, start) + standIn + text.slice(end);
}

export function nestsDeeperThan(text: string, limit: number): boolean {
  return text.length > limit && scan(text, []).depth > limit;
}

/** The limit that a message is past, as words that follow "it". Ask before building the message. */
export function excessOf({ depth, values }: Scan): string | undefined {
  if (depth > MAX_JSON_DEPTH) return `nests deeper than the limit of ${MAX_JSON_DEPTH} levels`;
  if (values > MAX_JSON_VALUES) return `holds more than the limit of ${MAX_JSON_VALUES} values`;
  return undefined;
}

export const excessIn = (text: string): string | undefined => excessOf(scan(text, []));

function isKey(text: string, start: number, end: number, name: string): boolean {
  const length = end - start - 2;
  if (length <= name.length) return length === name.length && text.startsWith(name, start + 1);
  // A key can spell its letters as escapes, each five characters longer.
  if ((length - name.length) % 5 !== 0) return false;
  const decode = (_escape: string, hex: string): string => String.fromCharCode(parseInt(hex, 16));
  return text.slice(start + 1, end - 1).replace(/\\u([\da-f]{4})/gi, decode) === name;
}

const ID = String.raw`"id"\s*:\s*("[ !#-[\]-~]*"|0|[1-9]\d*)`;
const ENVELOPE = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"`;
const ID_AT_START = new RegExp(String.raw`^\s*\{\s*(?:${ENVELOPE}\s*,\s*)*${ID}`);
const ID_AT_END = new RegExp(String.raw`${ID}\s*(?:,\s*${ENVELOPE}\s*)*\}\s*$`);

const EDGE = 1024;

/** A JSON-RPC message's id as JSON text, if it stands at the start or the end. */
export function idAtTheEnds(head: string, tail = head): string | undefined {
  return (ID_AT_START.exec(head.slice(0, EDGE)) ?? ID_AT_END.exec(tail.slice(-EDGE)))?.[1];
}

/** The id with which to refuse a request that is too large or too deep to be parsed. */
export function idWithin(head: string, tail = head): string | number | null {
  return parseJson(idAtTheEnds(head, tail) ?? "null") as string | number | null;
}
