// An agent's JSON-RPC messages, as both transports read them.
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  INVALID_REQUEST,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import { type Bytes, fromBytes } from "../common/bytes.ts";
import { isObject, type JsonObject, member, tagIntegers } from "../common/json.ts";
import { MAX_MESSAGE_BYTES, MIB } from "../common/limits.ts";
import { excessOf, idWithin, replaceMember, type Scan, scan } from "../common/json-scan.ts";
import { Verbatim } from "./verbatim.ts";

/** What a client says of itself: in its handshake or, in the stateless era, in any request. */
export interface Introduction {
  name?: string;
  /** Whether it shows MCP Apps panels itself. */
  hostsPanels: boolean;
}

/** As many as the SDK takes. Only old revisions have batches, and only over HTTP. */
const MAX_BATCH = 100;
const ARGUMENTS = ["params", "arguments"];

/** The arguments of a `tools/call` come as a `Verbatim`. */
export function readMessage(line: Bytes): { message: unknown } | { refusal: JsonObject } {
  const found = scan(line, ARGUMENTS);
  const excess = excessOf(found);
  if (excess) {
    const words = `The message ${excess}. Send less at once, and flatter.`;
    return { refusal: refusal(words, idWithin(line)) };
  }
  const batch = new Verbatim(line.trim() as Bytes).items(MAX_BATCH + 1);
  if (batch.length > MAX_BATCH)
    return {
      refusal: refusal(`A batch holds at most ${MAX_BATCH} messages. Send them one by one.`),
    };
  try {
    const message = parseAround(line, found);
    if (!Array.isArray(message)) return { message };
    return { message: batch.map(({ bytes }) => parseAround(bytes, scan(bytes, ARGUMENTS))) };
  } catch {
    return { refusal: refusal("The message is not JSON.", null, PARSE_ERROR) };
  }
}

function parseAround(line: Bytes, found: Scan): unknown {
  const { start, end } = found;
  if (end === 0) return parseForSdk(line);
  const message = parseForSdk(replaceMember(line, found, "0")) as JsonObject;
  if (message.method !== "tools/call") return parseForSdk(line);
  (message.params as JsonObject).arguments = Verbatim.checked(line.slice(start, end) as Bytes);
  return message;
}

/** The SDK knows no bigint, so integers past 2^53 cross it as the strings of `tagIntegers`. */
const parseForSdk = (bytes: string): unknown => JSON.parse(tagIntegers(fromBytes(bytes)));

export function oversized(head = "", tail = ""): JsonObject {
  const words = `The message is over the limit of ${MAX_MESSAGE_BYTES / MIB} MiB. Send less at once, or a file's path in place of its contents.`;
  return refusal(words, idWithin(head, tail));
}

export function refusal(message: string, id: unknown = null, code = INVALID_REQUEST): JsonObject {
  return { jsonrpc: "2.0", id, error: { code, message } };
}

export function introductionIn(message: unknown): Introduction {
  const params = member(message, "params");
  const info = member(params, "clientInfo") ?? member(params, "_meta", CLIENT_INFO_META_KEY);
  const capabilities =
    member(params, "capabilities") ?? member(params, "_meta", CLIENT_CAPABILITIES_META_KEY);
  const name = member(info, "name");
  return {
    name: (typeof name === "string" && name.slice(0, 200)) || undefined,
    hostsPanels: isObject(member(capabilities, "extensions", "io.modelcontextprotocol/ui")),
  };
}

/** The id of the request that a message cancels, if it does. */
export function requestCancelledBy(message: unknown): unknown {
  const cancels = member(message, "method") === "notifications/cancelled";
  return cancels ? member(message, "params", "requestId") : undefined;
}

/** The resources that a `subscriptions/listen` asks about. The SDK serves it without telling us. */
export function resourcesListenedTo(message: unknown): string[] {
  if (member(message, "method") !== "subscriptions/listen") return [];
  const uris = member(message, "params", "notifications", "resourceSubscriptions");
  return Array.isArray(uris) ? uris.filter((uri) => typeof uri === "string") : [];
}
