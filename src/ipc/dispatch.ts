import {
  createJSONRPCErrorResponse,
  JSONRPCErrorCode,
  type JSONRPCID,
  type JSONRPCRequest,
  type JSONRPCResponse,
  JSONRPCServer,
} from "json-rpc-2.0";
import type * as z from "zod";
import { type Bytes, fromBytes, toBytes } from "../common/bytes.ts";
import { type ErrorInfo, UserError } from "../common/errors.ts";
import { isObject, parseJson, stringifyJson } from "../common/json.ts";
import { MAX_JSON_DEPTH, MAX_MESSAGE_BYTES, MIB } from "../common/limits.ts";
import { idWithin, scan } from "../common/json-scan.ts";
import { RawJson } from "../common/raw-json.ts";
import { didYouMean } from "../common/suggest.ts";
import type { Method, Methods } from "./methods/define.ts";

type Outcome<M extends Method> = z.input<M["result"]> | RawJson;

/** A method without a handler is a type error. Handlers see params with defaults filled in. */
export type Handlers<Api extends Methods, Session> = {
  [Name in keyof Api]: (
    params: z.output<Api[Name]["params"]>,
    session: Session,
    /** `params.arguments` as the client sent it. In `tools.call` only this one is reliable. */
    args: RawJson | undefined,
  ) => Outcome<Api[Name]> | Promise<Outcome<Api[Name]>>;
};

export interface DispatchHooks<Session> {
  /** Throws if the session may not use the method. */
  admit(name: string, method: Method, session: Session): void;
  /** Words a failure for the client, and logs one that was not expected. */
  explain(error: unknown): ErrorInfo;
}

const APPLICATION_ERROR = -32000;
const MAX_BATCH = 100;
const LARGE_ARGUMENTS = 1024;
const ARGUMENTS = ["params", "arguments"];
/** What JSON.parse gets wrong in `Bytes`: text beyond ASCII, and large integers. */
const MISREAD_UNDECODED = /[\x80-\xff]|\d{16}/;
const RPC_CODES: Record<string, number> = {
  parse_error: JSONRPCErrorCode.ParseError,
  invalid_request: JSONRPCErrorCode.InvalidRequest,
  too_large: JSONRPCErrorCode.InvalidRequest,
  too_deep: JSONRPCErrorCode.InvalidRequest,
  unknown_method: JSONRPCErrorCode.MethodNotFound,
  invalid_params: JSONRPCErrorCode.InvalidParams,
  internal: JSONRPCErrorCode.InternalError,
};
const FORMAT_HINT =
  'Send one JSON-RPC 2.0 message a line, such as {"jsonrpc":"2.0","id":1,"method":"servers.list"}.';

/** Turns one line of a client's into the line that answers it. */
export class Dispatcher<Api extends Methods, Session> {
  readonly #rpc = new JSONRPCServer<{ session: Session; args: RawJson | undefined }>({
    errorListener: () => {},
  });

  constructor(api: Api, handlers: Handlers<Api, Session>, hooks: DispatchHooks<Session>) {
    for (const [name, method] of Object.entries(api)) {
      const handler = handlers[name] as Handlers<Methods, Session>[string];
      this.#rpc.addMethodAdvanced(name, async ({ id, params }, { session, args }) => {
        hooks.admit(name, method, session);
        const parsed = method.params.safeParse(params ?? {});
        if (!parsed.success) throw invalidParams(name, method, parsed.error);
        const result = await handler(parsed.data, session, args);
        return id === undefined ? null : { jsonrpc: "2.0", id, result };
      });
    }
    this.#rpc.mapErrorToJSONRPCErrorResponse = (id, error) => failure(id, hooks.explain(error));
    this.#rpc.handleMethodNotFound = async ({ method }) => {
      const hint = `${didYouMean(method, Object.keys(api))}rpc.discover lists the methods.`;
      throw new UserError(
        "unknown_method",
        `There is no method ${JSON.stringify(method.slice(0, 200))}.`,
        { hint },
      );
    };
  }

  /** Gives undefined for a notification. Never rejects. */
  answer(line: Bytes, session: Session): PromiseLike<Bytes | undefined> {
    const { start, end, depth } = scan(line, ARGUMENTS);
    if (depth > MAX_JSON_DEPTH) {
      const message = `The request nests deeper than the limit of ${MAX_JSON_DEPTH}.`;
      return Promise.resolve(
        refusal(idWithin(line), "too_deep", message, "Flatten its arguments."),
      );
    }
    const args = end === 0 ? undefined : RawJson.within(line.slice(start, end).trim() as Bytes);
    let request: unknown;
    try {
      request = JSON.parse(line);
      // A tool call's arguments have now been checked. They are passed on as they are, however large.
      const large = end - start > LARGE_ARGUMENTS && args?.bytes[0] === "{";
      const passedOn = large && isObject(request) && request.method === "tools.call";
      const rest = passedOn ? `${line.slice(0, start)}{}${line.slice(end)}` : line;
      if (MISREAD_UNDECODED.test(rest)) request = parseJson(fromBytes(rest));
    } catch {
      return Promise.resolve(refusal(null, "parse_error", "The line is not JSON.", FORMAT_HINT));
    }
    if (Array.isArray(request) && request.length > 0) return this.#answerBatch(request, session);
    if (!isRequest(request)) {
      const id = isObject(request) && isId(request.id) ? request.id : null;
      return Promise.resolve(
        refusal(id ?? null, "invalid_request", "That is no JSON-RPC 2.0 request.", FORMAT_HINT),
      );
    }
    return this.#rpc.receive(request, { session, args }).then(serialise);
  }

  async #answerBatch(requests: unknown[], session: Session): Promise<Bytes | undefined> {
    if (requests.length > MAX_BATCH) {
      return refusal(
        null,
        "too_large",
        `A batch holds at most ${MAX_BATCH} requests.`,
        "Send them a line each.",
      );
    }
    const lines = requests.map((request) =>
      toBytes(stringifyJson(Array.isArray(request) ? null : request)),
    );
    const answers = await Promise.all(lines.map((line) => this.answer(line, session)));
    const given = answers.filter((answer) => answer !== undefined);
    return given.length > 0 ? (`[${given.join(",")}]` as Bytes) : undefined;
  }
}

/** The answer to a line that was too long to read, of which the two ends are known. */
export function refuseOversized(head: string, tail: string): Bytes {
  const message = `The request is over the limit of ${MAX_MESSAGE_BYTES / MIB} MiB.`;
  return refusal(
    idWithin(head, tail),
    "too_large",
    message,
    "Send less at once, or a file's path in place of its contents.",
  );
}

function serialise(response: JSONRPCResponse | null): Bytes | undefined {
  if (!response) return undefined;
  const { id, result } = response as { id: unknown; result: unknown };
  if (!(result instanceof RawJson)) return toBytes(stringifyJson(response));
  return `{"jsonrpc":"2.0","id":${typeof id === "number" ? id : toBytes(stringifyJson(id))},"result":${result.bytes}}` as Bytes;
}

function isId(id: unknown): id is JSONRPCID | undefined {
  return id === undefined || id === null || ["string", "number", "bigint"].includes(typeof id);
}

function isRequest(value: unknown): value is JSONRPCRequest {
  if (!isObject(value) || "result" in value || "error" in value) return false;
  return value.jsonrpc === "2.0" && typeof value.method === "string" && isId(value.id);
}

function failure(
  id: JSONRPCID,
  { code, message, hint }: ErrorInfo,
): ReturnType<typeof createJSONRPCErrorResponse> {
  return createJSONRPCErrorResponse(id, RPC_CODES[code] ?? APPLICATION_ERROR, message, {
    code,
    hint,
  });
}

function refusal(id: JSONRPCID, code: string, message: string, hint: string): Bytes {
  return toBytes(stringifyJson(failure(id, { code, message, hint })));
}

function invalidParams(name: string, method: Method, { issues }: z.ZodError): UserError {
  const problems = issues
    .slice(0, 5)
    .map(({ path, message }) => [...path.slice(0, 8), ` ${message}`].join(":").trim());
  const known = Object.keys(method.params.shape).join(", ") || "none";
  return new UserError(
    "invalid_params",
    `Bad params for ${name}: ${problems.join("; ").slice(0, 1000)}`,
    {
      hint: `Its params are: ${known}.`,
    },
  );
}
