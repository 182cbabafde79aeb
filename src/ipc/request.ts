// A client's line as a JSON-RPC request.
import { type Bytes, fromBytes } from "../common/bytes.ts";
import { UserError } from "../common/errors.ts";
import { isObject, type JsonObject, parseJson } from "../common/json.ts";
import { excessOf, idWithin, replaceMember, scan } from "../common/json-scan.ts";
import { RawJson } from "../common/raw-json.ts";

export type Id = string | number | bigint | null;

export type Incoming =
  /** Without an id it is a notification. `args` is `params.arguments` as it was sent. */
  | { kind: "request"; id?: Id; method: string; params: unknown; args: RawJson | undefined }
  | { kind: "batch"; members: unknown[] }
  | { kind: "unreadable"; id: Id; error: UserError };

const LARGE_ARGUMENTS = 1024;
const ARGUMENTS = ["params", "arguments"];
/** What JSON.parse gets wrong in `Bytes`: text beyond ASCII, and large integers. */
const MISREAD_UNDECODED = /[\x80-\xff]|\d{16}/;
const FORMAT_HINT =
  'Send one JSON-RPC 2.0 message a line, such as {"jsonrpc":"2.0","id":1,"method":"servers.list"}.';

export function readRequest(line: Bytes): Incoming {
  const found = scan(line, ARGUMENTS);
  const excess = excessOf(found);
  if (excess) {
    const hint = "Send less at once, and flatter.";
    return unreadable(idWithin(line), "too_large", `The request ${excess}.`, hint);
  }
  const { start, end } = found;
  const args = end === 0 ? undefined : RawJson.within(line.slice(start, end).trim() as Bytes);
  let value: unknown;
  try {
    value = JSON.parse(line);
    // A tool call's arguments have now been checked. They are passed on as they are, however large.
    const large = end - start > LARGE_ARGUMENTS && args?.bytes[0] === "{";
    const passedOn = large && isObject(value) && value.method === "tools.call";
    const rest = passedOn ? replaceMember(line, found, "{}") : line;
    if (MISREAD_UNDECODED.test(rest)) value = parseJson(fromBytes(rest));
  } catch {
    return unreadable(null, "parse_error", "The line is not JSON.", FORMAT_HINT);
  }
  if (Array.isArray(value) && value.length > 0) return { kind: "batch", members: value };
  const { jsonrpc, id, method, params, result, error }: JsonObject = isObject(value) ? value : {};
  if (!isId(id)) return notARequest(null);
  const isResponse = result !== undefined || error !== undefined;
  if (jsonrpc !== "2.0" || typeof method !== "string" || isResponse) return notARequest(id ?? null);
  return { kind: "request", id, method, params, args };
}

const notARequest = (id: Id): Incoming =>
  unreadable(id, "invalid_request", "That is no JSON-RPC 2.0 request.", FORMAT_HINT);

function isId(id: unknown): id is Id | undefined {
  return id === null || (typeof id !== "object" && typeof id !== "boolean");
}

function unreadable(id: Id, code: string, message: string, hint: string): Incoming {
  return { kind: "unreadable", id, error: new UserError(code, message, { hint }) };
}
