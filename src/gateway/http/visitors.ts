import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import {
  createMcpHandler,
  isJsonContentType,
  type RequestId,
  SdkError,
  SUPPORTED_PROTOCOL_VERSIONS,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { type JsonObject, member } from "../../common/json.ts";
import type { Agent } from "../agent.ts";
import { requestCancelledBy, resourcesListenedTo } from "../messages.ts";
import { announceChanges, createServer } from "../server.ts";
import { Shortcut } from "../shortcut.ts";
import type { HttpReply } from "./reply.ts";
import { relay, WEB_WIRE, webRequest } from "./web.ts";

/** One HTTP request. */
export interface Visit {
  incoming: IncomingMessage;
  /** Parsed. Undefined unless it is a POST. */
  body: unknown;
  reply: HttpReply;
}

/** An agent that comes over HTTP, in either era. */
export interface Visitor {
  /** `wellFormed` says that the SDK has found the body to be JSON-RPC of this visitor's era. */
  serve(visit: Visit, wellFormed: boolean): Promise<void>;
  close(): Promise<void>;
}

/** A client of the handshake era: one session, with one server for as long as it lasts. */
export function sessionVisitor(agent: Agent, onDelete: () => void): Visitor & { id: string } {
  const id = randomUUID();
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => id,
    onsessionclosed: onDelete,
  });
  let shortcut: Shortcut | undefined;
  // A question that belongs to a request of the shortcut's goes out on that request's stream.
  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    const request = shortcut?.find(options?.relatedRequestId);
    return request ? request.wayBack.write(message) : send(message, options);
  };
  const wire = { ...WEB_WIRE, cancelled: (reason: unknown) => !(reason instanceof SdkError) };
  const ready = createServer(agent, wire).then((server) => {
    shortcut = new Shortcut(agent, server);
    announceChanges(agent, () => server);
    return server.connect(transport);
  });
  return {
    id,
    async serve(visit, wellFormed) {
      const { incoming, body: parsedBody, reply } = visit;
      if (wellFormed && suitsSession(incoming.headers) && takes(shortcut, visit)) return;
      await ready;
      const response = await transport.handleRequest(webRequest(incoming, reply), { parsedBody });
      for (const cancelled of response.ok ? [parsedBody].flat().map(requestCancelledBy) : []) {
        shortcut?.find(cancelled)?.abandon(true);
        // A cancelled request gets no response, and the SDK would keep its stream open for one.
        transport.closeSSEStream(cancelled as RequestId);
      }
      await relay(response, reply.outgoing);
    },
    async close() {
      shortcut?.close();
      await transport.close();
      await agent.close();
    },
  };
}

/** A client of the stateless era: a server for each request, and closing a request cancels it. */
export function statelessVisitor(agent: Agent): Visitor {
  let closing = false;
  const shortcut = new Shortcut(agent);
  const wire = { ...WEB_WIRE, cancelled: () => !closing };
  const handler = createMcpHandler(
    ({ requestInfo }) =>
      createServer(agent, wire, requestInfo?.headers.get("mcp-method") === "server/discover"),
    { legacy: "reject" },
  );
  agent.on("changed", (list) => handler.notify[`${list}Changed`]());
  agent.on("updated", (uri) => handler.notify.resourceUpdated(uri));
  return {
    async serve(visit, wellFormed) {
      const { incoming, body: parsedBody, reply } = visit;
      if (wellFormed && mirrorsBody(visit) && takes(shortcut, visit)) return;
      agent.resources.follow(resourcesListenedTo(parsedBody));
      await relay(await handler.fetch(webRequest(incoming, reply), { parsedBody }), reply.outgoing);
    },
    async close() {
      closing = true;
      shortcut.close();
      await handler.close();
      await agent.close();
    },
  };
}

/** A request with any other headers goes to the SDK, which says what is wrong with them. */
function takes(shortcut: Shortcut | undefined, { incoming, body, reply }: Visit): boolean {
  const { accept = "", "content-type": type } = incoming.headers;
  const acceptsBoth = accept.includes("application/json") && accept.includes("text/event-stream");
  if (!acceptsBoth || !isJsonContentType(type) || !shortcut?.take(body as JsonObject, reply))
    return false;
  reply.keepAlive();
  return true;
}

function suitsSession({ "mcp-protocol-version": version }: IncomingHttpHeaders): boolean {
  return version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version as string);
}

/** The SDK has compared the version and the method with the body, where they are there. */
function mirrorsBody({ incoming: { headers }, body }: Visit): boolean {
  const named = headers["mcp-name"] === member(body, "params", "name");
  return named && "mcp-protocol-version" in headers && "mcp-method" in headers;
}
