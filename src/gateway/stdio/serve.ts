import { SdkError, type Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Agent } from "../agent.ts";
import { introductionIn, requestCancelledBy, resourcesListenedTo } from "../messages.ts";
import type { Wire } from "../sdk-request.ts";
import { announceChanges, createServer } from "../server.ts";
import type { Settings } from "../settings.ts";
import { Shortcut } from "../shortcut.ts";
import { StdioTransport } from "./transport.ts";

/** Serves the one agent on stdin and stdout, until it goes or `stop` resolves. */
export async function serveOnStdio(settings: Settings, stop: Promise<unknown>): Promise<void> {
  let agent: Agent | undefined;
  let server: Server | undefined;
  let shortcut: Shortcut | undefined;
  const agentOf = (firstMessage?: unknown): Agent => {
    if (agent) return agent;
    agent = new Agent(settings, introductionIn(firstMessage));
    announceChanges(agent, () => server);
    return agent;
  };
  const transport = new StdioTransport(process.stdin, process.stdout, (message): boolean => {
    if (shortcut?.take(message, transport)) return true;
    shortcut?.find(requestCancelledBy(message))?.abandon(true);
    agentOf(message).resources.follow(resourcesListenedTo(message));
    return false;
  });
  const wire: Wire = {
    fit: (value) => value,
    sent: ({ mcpReq }) => transport.sent(mcpReq.id),
    cancelled: (reason) => !(reason instanceof SdkError),
  };
  const serverFor = async ({ era }: { era: string }): Promise<Server> => {
    server = await createServer(agentOf(), wire);
    shortcut = new Shortcut(agentOf(), era === "modern" ? undefined : server);
    return server;
  };

  const serving = serveStdio(serverFor, { transport });
  await Promise.race([transport.closed, stop]);
  await serving.close();
  await agent?.close();
}
