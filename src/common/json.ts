// JSON that keeps integers past 2^53 exact, as bigints. Node 20's JSON cannot see a number's source
// text, so such integers travel through it as strings behind a tag that no peer can know.
const TAG = `bigint-${Math.random().toString(36).slice(2)}:`;
const TAGGED = new RegExp(`"${TAG}(-?\\d+)"`, "g");
const LONG_NUMBER = /\d{16}/;
const QUOTE_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?[1-9]\d{15,1000}$/;

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What lies at a path of members. Undefined where the path meets anything but an object. */
export function member(value: unknown, ...path: string[]): unknown {
  return path.reduce((at, key) => (isObject(at) ? at[key] : undefined), value);
}

export function parseJson(text: string): unknown {
  const tagged = tagIntegers(text);
  if (tagged === text) return JSON.parse(text);
  return JSON.parse(tagged, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(TAG) ? BigInt(value.slice(TAG.length)) : value,
  );
}

/** What should have been a string, as text. `String()` throws on an object with a `toString` member. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value ?? null);
}

/** Undefined where the text is no JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function stringifyJson(value: unknown, indent?: number): string {
  let text: string;
  try {
    text = JSON.stringify(value, undefined, indent);
  } catch {
    // A replacer makes every value several times slower, so it runs only once a bigint was met.
    const tagBigint = (_key: string, item: unknown): unknown =>
      typeof item === "bigint" ? TAG + item.toString() : item;
    text = JSON.stringify(value, tagBigint, indent);
  }
  return untagIntegers(text);
}

/** Makes JSON text safe for a library that parses it itself. `untagIntegers` is the way back. */
export function tagIntegers(text: string): string {
  if (!LONG_NUMBER.test(text)) return text;
  let tagged = "";
  let copied = 0;
  QUOTE_OR_NUMBER.lastIndex = 0;
  for (let match; (match = QUOTE_OR_NUMBER.exec(text));) {
    const [token] = match;
    if (token === '"') {
      QUOTE_OR_NUMBER.lastIndex = endOfString(text, match.index);
    } else if (INTEGER.test(token) && !Number.isSafeInteger(Number(token))) {
      tagged += `${text.slice(copied, match.index)}"${TAG}${token}"`;
      copied = match.index + token.length;
    }
  }
  return copied === 0 ? text : tagged + text.slice(copied);
}

export function untagIntegers(text: string): string {
  return text.includes(TAG) ? text.replace(TAGGED, "$1") : text;
}

/** The index just past the string literal that opens at `start`. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === 0x5c) backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return text.length;
}
