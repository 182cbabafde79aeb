// The least that a stdio MCP server can do, so that a benchmark measures the host.
// `echo` is read-only and `store` is not; both return their `message`. `--tools=N` adds N more.
import { createInterface } from "node:readline";

const extra = Number(/--tools=(\d+)/.exec(process.argv.join(" "))?.[1] ?? 0);
const inputSchema = { type: "object", properties: { message: { type: "string" } } };
const tools = [
  { name: "echo", inputSchema, annotations: { readOnlyHint: true } },
  { name: "store", inputSchema },
  ...Array.from({ length: extra }, (_, n) => ({
    name: `tool_${n}`,
    description: `Finds record ${n} of the collection, and returns it with its history and its owner.`,
    inputSchema,
  })),
];
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": (params) => ({ content: [{ type: "text", text: params.arguments.message }] }),
};

let output = "";
function flush() {
  process.stdout.write(output);
  output = "";
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const outcome = methods[method]
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  if (output === "") process.nextTick(flush);
  output += `${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\n`;
});
