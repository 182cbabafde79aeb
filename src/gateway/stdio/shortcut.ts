// The SDK spends several times as long on a request as the rest of the gateway does. So once it has
// settled the era, an ordinary `tools/call` goes past it. Anything unusual still goes through it.
import {
  CLIENT_CAPABILITIES_META_KEY,
  INTERNAL_ERROR,
  LOG_LEVEL_META_KEY,
  type LoggingMessageNotification,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  type Server,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server";
import { messageOf } from "../../common/errors.ts";
import { isObject, type JsonObject, member } from "../../common/json.ts";
import { MAX_TIMER_MS } from "../../common/limits.ts";
import { jsonObject } from "../../ipc/shapes/call.ts";
import type { Agent } from "../agent.ts";
import type { OpenRequest } from "../request.ts";
import { callTool, SERVER_INFO } from "../server.ts";
import type { StdioTransport } from "./transport.ts";

/** The SDK's server for the connection, and the era that it serves. */
export interface Served {
  server: Server;
  stateless: boolean;
}

export class Shortcut {
  readonly #transport: StdioTransport;
  readonly #open = new Map<unknown, PlainRequest>();

  constructor(transport: StdioTransport) {
    this.#transport = transport;
  }

  /** Whether it has taken the message. */
  take(message: JsonObject, agent: Agent, served: Served): boolean {
    const { id, method, params } = message;
    if (method === "notifications/cancelled")
      return this.#open.get(member(params, "requestId"))?.cancel() ?? false;
    if (method !== "tools/call" || !isObject(params)) return false;
    const capabilities = capabilitiesIfOrdinary(params, served);
    if (!capabilities || (typeof id !== "string" && typeof id !== "number")) return false;

    const progressToken = member(params._meta, "progressToken");
    const request = new PlainRequest(served, capabilities, progressToken, () =>
      this.#transport.sent(id),
    );
    const respond = (outcome: JsonObject): void => {
      this.#open.delete(id);
      if (!request.abandoned) this.#transport.respond({ jsonrpc: "2.0", id, ...outcome });
    };
    this.#open.set(id, request);
    callTool(agent, served.server, params, request).then(
      (result) => respond({ result: served.stateless ? stamped(result) : result }),
      (error: unknown) => respond({ error: rpcError(error) }),
    );
    return true;
  }
}

class PlainRequest implements OpenRequest {
  readonly stateless: boolean;
  readonly capabilities: JsonObject;
  readonly progressToken: unknown;
  readonly sent: () => Promise<boolean>;
  abandoned = false;
  readonly #server: Server;
  readonly #listeners: ((cancelled: boolean) => void)[] = [];

  constructor(
    served: Served,
    capabilities: JsonObject,
    progressToken: unknown,
    sent: () => Promise<boolean>,
  ) {
    this.#server = served.server;
    this.stateless = served.stateless;
    this.capabilities = capabilities;
    this.progressToken = progressToken;
    this.sent = sent;
  }

  cancel(): true {
    this.abandoned = true;
    for (const listener of this.#listeners) listener(true);
    return true;
  }

  onAbandon(listener: (cancelled: boolean) => void): void {
    this.#listeners.push(listener);
  }

  notify(method: string, params: JsonObject): Promise<void> {
    return this.#server.notification({ method, params });
  }

  /** A stateless request that asks for log messages is no ordinary one. */
  async log(message: JsonObject): Promise<void> {
    if (!this.stateless)
      await this.#server.sendLoggingMessage(message as LoggingMessageNotification["params"]);
  }

  send(method: string, params: JsonObject): Promise<JsonObject> {
    const ended = new AbortController();
    this.onAbandon(() => ended.abort());
    const options = { signal: ended.signal, timeout: MAX_TIMER_MS };
    return this.#server.request({ method, params }, jsonObject, options);
  }
}

function capabilitiesIfOrdinary(
  params: JsonObject,
  { server, stateless }: Served,
): JsonObject | undefined {
  if ("requestState" in params || "inputResponses" in params) return undefined;
  if (!stateless) return server.getClientCapabilities();
  const meta = params._meta;
  if (!isObject(meta) || LOG_LEVEL_META_KEY in meta) return undefined;
  const capabilities = meta[CLIENT_CAPABILITIES_META_KEY];
  const sameVersion = meta[PROTOCOL_VERSION_META_KEY] === server.getNegotiatedProtocolVersion();
  return sameVersion && isObject(capabilities) ? capabilities : undefined;
}

function stamped(result: JsonObject): JsonObject {
  const _meta = { ...(result._meta as JsonObject), [SERVER_INFO_META_KEY]: SERVER_INFO };
  return { resultType: "complete", ...result, _meta };
}

function rpcError(error: unknown): JsonObject {
  const { code = INTERNAL_ERROR, data } = error instanceof ProtocolError ? error : {};
  return { code, message: messageOf(error), data };
}
