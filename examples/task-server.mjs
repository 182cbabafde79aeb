// An MCP server whose one tool runs as a 2026-07-28 task: the call returns a handle at once, and
// the work goes on in the server. Try it:
//
//   mcpkeep add reports -- node ./examples/task-server.mjs
//   mcpkeep call reports.build_report topic=sales seconds=20
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const STEPS = ["Collecting figures", "Checking totals", "Drawing charts", "Writing the summary"];

// Tasks live in memory, so they last only as long as this process does.
const store = new InMemoryTaskStore();
let reportsStarted = 0;

async function buildReport(task, { topic, seconds }) {
  const number = ++reportsStarted;
  for (const step of STEPS) {
    await task.status(step);
    await sleep((seconds * 1000) / STEPS.length, undefined, { signal: task.signal });
  }
  const text = `Report ${number} on ${topic} is ready, built by process ${process.pid}.`;
  await task.complete({ content: [{ type: "text", text }] });
}

serveStdio(() => {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 250 });
  const server = new McpServer({ name: "reports", version: "1.0.0" }, { extensions: [tasks] });
  server.registerTool(
    "build_report",
    {
      description: "Builds a report on a topic. It takes a while.",
      inputSchema: z.object({ topic: z.string(), seconds: z.number().min(0).default(4) }),
    },
    async (input, context) => {
      const handle = await tasks.create(context);
      const task = store.handle(handle.taskId);
      buildReport(task, input).catch(({ message }) => task.fail({ code: -32603, message }));
      return handle;
    },
  );
  return server;
});
