// Which of a call's arguments are paths. Every call that changes things comes through here, so this
// reads the JSON text without parsing it, steps over long values, and touches no file.
import { isAbsolute } from "node:path";
import { fromBytes } from "../common/bytes.ts";
import { endOfString } from "../common/json.ts";
import type { RawJson } from "../common/raw-json.ts";
import type { ResolvedServer, StdioLaunch } from "../config/model.ts";
import { MAX_NAMED_PATHS } from "./limits.ts";

export interface NamedPath {
  text: string;
  /** It only looks like a path, so it counts where the disk bears that out. */
  guessed: boolean;
}

type KeyKind = "path" | "place" | "name" | "content" | "other";

const MAX_PATH_LENGTH = 4096;
const MAX_REMEMBERED_KEYS = 1000;

/** By the last word of a key. A place is a path only to a server that works in folders. */
const KEY_KINDS: [KeyKind, RegExp][] = [
  [
    "path",
    /(^| )((file|dir|folder) ?(name|path)?|path(name)?|director(y|ie)|cwd|(work|out)dir)s?$/,
  ],
  ["place", /(^| )(source|src|destination|dest|dst|target|from|to|output|out|location|root)s?$/],
  ["name", /(^| )names?$/],
  ["content", /(^| )(content|text|body|message|query|pattern|code|description|str|string)s?$/],
];
const EXPLICIT = /^(\/|~(\/|$)|\.\.?\/|file:)/;
const NO_PATH = /^(?!file:)[a-z][\w+.-]*:\/\/|^data:|[\0\n]|^$/i;
const LIKE_A_FILE = /^[^\s@:]*(\/|\.[a-z]\w{0,9}$)/i;
const INTERPRETER = /(^|\/)(node(js)?|bun|deno|tsx|uv|python[\d.]*)$/;
const SCRIPT = /\.([cm]?[jt]s|py)$/;
const COLON_NEXT = /\s*:/y;

/** server-memory keeps its whole state in the file that this variable names. */
const STATE_FILE_VARIABLE = "MEMORY_FILE_PATH";

const keyKinds = new Map<string, KeyKind>();

/** At most one more than MAX_NAMED_PATHS. */
export function namedPaths({ bytes: json }: RawJson, server: ResolvedServer): NamedPath[] {
  const named = declaredPaths(server).map((text) => ({ text, guessed: false }));
  let key: KeyKind = "other";
  for (let at = json.indexOf('"'); at !== -1 && named.length <= MAX_NAMED_PATHS;) {
    const end = (COLON_NEXT.lastIndex = endOfString(json, at));
    const isKey = COLON_NEXT.test(json);
    if (end - at <= MAX_PATH_LENGTH && (isKey || key !== "content")) {
      const literal = fromBytes(json.slice(at + 1, end - 1));
      const text = literal.includes("\\") ? (JSON.parse(`"${literal}"`) as string) : literal;
      const path = asPath(text, isKey ? "other" : key, server);
      if (path) named.push(path);
      if (isKey) key = path ? "content" : kindOfKey(text);
    }
    at = json.indexOf('"', end);
  }
  return named;
}

/** The values on its command line. Any of them may be a folder that it was given to work in. */
export const argumentValues = ({ args }: StdioLaunch): string[] =>
  args.map((word) => word.replace(/^--?[\w-]+=/, ""));

function declaredPaths({ launch, undoPaths }: ResolvedServer): string[] {
  const stateFile = launch.type === "stdio" ? launch.env[STATE_FILE_VARIABLE] : undefined;
  return stateFile && isAbsolute(stateFile) ? [...undoPaths, stateFile] : undoPaths;
}

function asPath(text: string, key: KeyKind, server: ResolvedServer): NamedPath | undefined {
  const explicit = EXPLICIT.test(text);
  const plausible = explicit || key === "path" || key === "place" || LIKE_A_FILE.test(text);
  if (!plausible || NO_PATH.test(text)) return undefined;
  if (!explicit && key !== "path" && !worksInFolders(server)) return undefined;
  return { text, guessed: key === "other" };
}

function worksInFolders({ launch, root }: ResolvedServer): boolean {
  if (launch.type !== "stdio") return false;
  if (root !== undefined || launch.cwd !== launch.privateDir) return true;
  const values = argumentValues(launch);
  // Folders have names such as three.js too, so only what an interpreter runs is a script.
  const interpreted = [launch.command, ...values].some((word) => INTERPRETER.test(word));
  const script = interpreted && values.find((word) => SCRIPT.test(word));
  return values.some((word) => word !== script && EXPLICIT.test(word));
}

function kindOfKey(key: string): KeyKind {
  let kind = keyKinds.get(key);
  if (kind === undefined) {
    const words = key.replace(/(?<=[a-z])(?=[A-Z])|[_.-]/g, " ").toLowerCase();
    kind = KEY_KINDS.find(([, pattern]) => pattern.test(words))?.[0] ?? "other";
    if (keyKinds.size === MAX_REMEMBERED_KEYS) keyKinds.clear();
    keyKinds.set(key, kind);
  }
  return kind;
}
