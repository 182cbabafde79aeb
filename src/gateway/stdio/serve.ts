import { SdkError, type Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Agent } from "../agent.ts";
import { introductionIn, resourcesListenedTo } from "../messages.ts";
import type { Wire } from "../sdk-request.ts";
import { announceChanges, createServer } from "../server.ts";
import type { Settings } from "../settings.ts";
import { type Served, Shortcut } from "./shortcut.ts";
import { StdioTransport } from "./transport.ts";

/** Serves the one agent on stdin and stdout, until it goes or `stop` resolves. */
export async function serveOnStdio(settings: Settings, stop: Promise<unknown>): Promise<void> {
  let agent: Agent | undefined;
  let served: Served | undefined;
  const agentOf = (firstMessage?: unknown): Agent => {
    if (agent) return agent;
    agent = new Agent(settings, introductionIn(firstMessage));
    announceChanges(agent, () => served?.server);
    return agent;
  };
  const transport = new StdioTransport(process.stdin, process.stdout, (message): boolean => {
    if (served && shortcut.take(message, agentOf(), served)) return true;
    agentOf(message).resources.follow(resourcesListenedTo(message));
    return false;
  });
  const shortcut = new Shortcut(transport);
  const wire: Wire = {
    fit: (value) => value,
    sent: ({ mcpReq }) => transport.sent(mcpReq.id),
    cancelled: (reason) => !(reason instanceof SdkError),
  };
  const serverFor = async ({ era }: { era: string }): Promise<Server> => {
    served = { server: await createServer(agentOf(), wire), stateless: era === "modern" };
    return served.server;
  };

  const serving = serveStdio(serverFor, { transport });
  await Promise.race([transport.closed, stop]);
  await serving.close();
  await agent?.close();
}
