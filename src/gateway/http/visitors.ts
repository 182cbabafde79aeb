import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  type RequestId,
  SdkError,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { type JsonObject, member } from "../../common/json.ts";
import { RawJson } from "../../common/raw-json.ts";
import type { Agent } from "../agent.ts";
import { resourcesListenedTo } from "../messages.ts";
import type { Wire } from "../sdk-request.ts";
import { announceChanges, createServer } from "../server.ts";
import { delivered } from "./web.ts";

/** An agent that comes over HTTP, in either era. */
export interface Visitor {
  serve(request: Request, parsedBody: unknown): Promise<Response>;
  close(): Promise<void>;
}

const http: Omit<Wire, "cancelled"> = {
  fit: (value) => RawJson.of(value).toJSON() as JsonObject,
  sent: (context) => delivered(context.http?.req),
};

/** A client of the handshake era: one session, with one server for as long as it lasts. */
export function sessionVisitor(agent: Agent, onDelete: () => void): Visitor & { id: string } {
  const id = randomUUID();
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => id,
    onsessionclosed: onDelete,
  });
  const wire = { ...http, cancelled: (reason: unknown) => !(reason instanceof SdkError) };
  const ready = createServer(agent, wire).then((server) => {
    announceChanges(agent, () => server);
    return server.connect(transport);
  });
  return {
    id,
    async serve(request, parsedBody) {
      await ready;
      const response = await transport.handleRequest(request, { parsedBody });
      // A cancelled request gets no response, and the SDK would keep its stream open for one.
      if (member(parsedBody, "method") === "notifications/cancelled")
        transport.closeSSEStream(member(parsedBody, "params", "requestId") as RequestId);
      return response;
    },
    close: () => transport.close().then(() => agent.close()),
  };
}

/** A client of the stateless era: a server for each request, and closing a request cancels it. */
export function statelessVisitor(agent: Agent): Visitor {
  let closing = false;
  const wire = { ...http, cancelled: () => !closing };
  const handler = createMcpHandler(
    ({ requestInfo }) =>
      createServer(agent, wire, requestInfo?.headers.get("mcp-method") === "server/discover"),
    { legacy: "reject" },
  );
  agent.on("changed", (list) => handler.notify[`${list}Changed`]());
  agent.on("updated", (uri) => handler.notify.resourceUpdated(uri));
  return {
    serve(request, parsedBody) {
      agent.resources.follow(resourcesListenedTo(parsedBody));
      return handler.fetch(request, { parsedBody });
    },
    async close() {
      closing = true;
      await handler.close();
      await agent.close();
    },
  };
}
