import { SdkError, type Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Agent } from "../agent.ts";
import { introductionIn, resourcesListenedTo } from "../messages.ts";
import type { Wire } from "../sdk-exchange.ts";
import { announceChanges, createServer } from "../server.ts";
import type { Settings } from "../settings.ts";
import { StdioTransport } from "./transport.ts";

/** Serves the one agent on stdin and stdout, until it goes or `stop` resolves. */
export async function serveOnStdio(settings: Settings, stop: Promise<unknown>): Promise<void> {
  let agent: Agent | undefined;
  let server: Server | undefined;
  const agentOf = (firstMessage?: unknown): Agent => {
    if (agent) return agent;
    agent = new Agent(settings, introductionIn(firstMessage));
    announceChanges(agent, () => server);
    return agent;
  };
  const transport = new StdioTransport(process.stdin, process.stdout, (message) =>
    agentOf(message).resources.follow(resourcesListenedTo(message)),
  );
  const wire: Wire = {
    fit: (value) => value,
    sent: ({ mcpReq }) => transport.sent(mcpReq.id),
    cancelled: (reason) => !(reason instanceof SdkError),
  };

  const serving = serveStdio(async () => (server = await createServer(agentOf(), wire)), {
    transport,
  });
  await Promise.race([transport.closed, stop]);
  await serving.close();
  await agent?.close();
}
