// jsonc-parser builds its whole tree at once, which takes seconds for a client's file full of
// history. This gives the same nodes, and looks inside one only when its children are asked for.
import type { Node, NodeType } from "jsonc-parser";
import { endOfString } from "./json.ts";

const FILLER = /[\s,:]+|\/\/[^\r\n]*|\/\*[^]*?\*\//y;
const LITERAL = /[\w.+-]+/y;
const TYPES: Record<string, NodeType> = {
  "{": "object",
  "[": "array",
  '"': "string",
  t: "boolean",
  f: "boolean",
  n: "null",
};

/** `text` must be valid. Undefined if it is blank. */
export function outlineOf(text: string): Node | undefined {
  const offset = pastFiller(text, 0);
  return offset < text.length ? new LazyNode(text, offset, undefined) : undefined;
}

class LazyNode implements Node {
  readonly type: NodeType;
  readonly offset: number;
  readonly parent: Node | undefined;
  readonly #text: string;
  #end: number | undefined;
  #children: Node[] | undefined;

  constructor(text: string, offset: number, parent: Node | undefined) {
    this.type = TYPES[text.charAt(offset)] ?? "number";
    this.offset = offset;
    this.parent = parent;
    this.#text = text;
  }

  get length(): number {
    return (this.#end ??= endOfValue(this.#text, this.offset)) - this.offset;
  }

  get value(): unknown {
    return JSON.parse(this.#text.slice(this.offset, this.offset + this.length));
  }

  get children(): Node[] | undefined {
    if (this.#children || (this.type !== "object" && this.type !== "array")) return this.#children;
    const text = this.#text;
    const children: Node[] = [];
    let at = pastFiller(text, this.offset + 1);
    while (at < text.length && text[at] !== "}" && text[at] !== "]") {
      const child =
        this.type === "array" ? new LazyNode(text, at, this) : propertyAt(text, at, this);
      children.push(child);
      at = pastFiller(text, at + child.length);
    }
    this.#end = at + 1;
    return (this.#children = children);
  }
}

function propertyAt(text: string, offset: number, parent: Node): Node {
  const property = { type: "property" as const, offset, length: 0, parent, children: [] as Node[] };
  const key = new LazyNode(text, offset, property);
  const value = new LazyNode(text, pastFiller(text, offset + key.length), property);
  return Object.assign(property, {
    length: value.offset + value.length - offset,
    children: [key, value],
  });
}

function endOfValue(text: string, start: number): number {
  LITERAL.lastIndex = start;
  if (LITERAL.test(text)) return LITERAL.lastIndex;
  let [at, depth] = [start, 0];
  do {
    const char = text[at];
    if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
    if (char === '"') at = endOfString(text, at);
    else at = char === "/" ? Math.max(pastFiller(text, at), at + 1) : at + 1;
  } while (depth > 0 && at < text.length);
  return at;
}

function pastFiller(text: string, start: number): number {
  let at = (FILLER.lastIndex = start);
  while (FILLER.test(text)) at = FILLER.lastIndex;
  return at;
}
