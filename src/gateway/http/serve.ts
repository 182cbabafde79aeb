import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import {
  hostHeaderValidationResponse,
  INTERNAL_ERROR,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import { messageOf, UserError } from "../../common/errors.ts";
import { oversized, readMessage, refusal } from "../messages.ts";
import type { Settings } from "../settings.ts";
import { Reception } from "./reception.ts";
import type { Token } from "./token.ts";
import { jsonResponse, readBody, respond, webRequest } from "./web.ts";

export interface HttpGateway {
  url: string;
  close(): Promise<void>;
}

const LOOPBACK = "127.0.0.1";
const PATH = "/mcp";
const NO_TOKEN =
  "Send the header `Authorization: Bearer TOKEN`. `mcpkeep mcp --print-token`, with this gateway's --role, prints it.";

/** Serves any number of agents on loopback. Port 0 takes a free one. */
export async function serveOnHttp(
  settings: Settings,
  port: number,
  token: Token,
): Promise<HttpGateway> {
  token.read();
  const reception = new Reception(settings);

  const answer = async (incoming: IncomingMessage, request: Request): Promise<Response> => {
    const foreign =
      hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
      originValidationResponse(request, localhostAllowedOrigins());
    if (foreign) return foreign;
    if (new URL(request.url).pathname !== PATH)
      return jsonResponse(404, refusal(`The gateway is at ${PATH}.`));
    if (!token.admits(incoming.headers.authorization))
      return jsonResponse(401, refusal(NO_TOKEN), { "www-authenticate": 'Bearer realm="mcpkeep"' });
    if (request.method !== "POST") return reception.serve(request, undefined);

    const body = await readBody(incoming);
    if (body === undefined) {
      incoming.resume(); // A client that is still sending would never read the refusal.
      return jsonResponse(413, oversized());
    }
    const read = readMessage(body);
    return "refusal" in read
      ? jsonResponse(400, read.refusal)
      : reception.serve(request, read.message);
  };

  const server = createServer((incoming, outgoing) => {
    (async () => answer(incoming, webRequest(incoming, outgoing)))()
      .catch((error) => jsonResponse(500, refusal(messageOf(error), null, INTERNAL_ERROR)))
      .then((response) => respond(response, outgoing))
      .catch(() => outgoing.destroy());
  });
  await once(server.listen(port, LOOPBACK), "listening").catch((cause: unknown) => {
    throw new UserError("port_unavailable", `Cannot listen on port ${port}: ${messageOf(cause)}`, {
      hint: "Give --http another port, or 0 for any free one.",
      cause,
    });
  });
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close();
      // First, so that a dropped request is not taken for the agent's cancellation.
      const closed = reception.close();
      server.closeAllConnections();
      await closed;
    },
  };
}
