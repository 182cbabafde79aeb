import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { repoFile } from "../support/index.ts";

export const SAMPLES = repoFile("test/fixtures/configs");
export const APP = process.platform === "darwin" ? "Library/Application Support" : ".config";

/** Every file below a folder, with its bytes as text. */
export function filesIn(dir) {
  const files = readdirSync(dir, { recursive: true }).map((path) => join(dir, path));
  return Object.fromEntries(
    files
      .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
      .map((file) => [file, readFileSync(file, "latin1")]),
  );
}

export const byId = (servers) => Object.fromEntries(servers.map((server) => [server.id, server]));

/** What the mock says of its arguments, folder, environment and headers. */
export async function reportOf(box, id, options) {
  const { result } = await box.json(["call-tool", id, "report"], options);
  return result.structuredContent;
}

const usual = (servers) => JSON.stringify({ mcpServers: servers }, null, 2);
const mapped = (servers, change) =>
  Object.fromEntries(Object.entries(servers).map(([id, entry]) => [id, change(entry)]));
const under = (root, change) => (servers) =>
  JSON.stringify({ [root]: mapped(servers, change) }, null, 2);
const toml = (servers) =>
  Object.entries(servers)
    .map(([id, { command, args = [], env = {} }]) => {
      const lines = Object.entries(env).map((pair) => pair.map((s) => JSON.stringify(s)).join("="));
      const table = `mcp_servers.${JSON.stringify(id)}`;
      return `[${table}]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\n[${table}.env]\n${lines.join("\n")}\n`;
    })
    .join("\n");

/** Each host's file below the user's home, and how it writes `{id: {command, args, env}}`. */
export const HOST_FILES = {
  "claude-code": [".claude.json", usual],
  "claude-desktop": [`${APP}/Claude/claude_desktop_config.json`, usual],
  cursor: [".cursor/mcp.json", usual],
  vscode: [`${APP}/Code/User/mcp.json`, under("servers", (entry) => entry)],
  codex: [".codex/config.toml", toml],
  gemini: [".gemini/settings.json", usual],
  windsurf: [".codeium/windsurf/mcp_config.json", usual],
  zed: [".config/zed/settings.json", under("context_servers", (entry) => entry)],
  cline: [".cline/data/settings/cline_mcp_settings.json", usual],
  opencode: [
    ".config/opencode/opencode.jsonc",
    under("mcp", ({ command, args = [], env }) => ({
      type: "local",
      command: [command, ...args],
      environment: env,
    })),
  ],
  mcporter: [".mcporter/mcporter.json", usual],
  spirit: [
    ".spirit/mcp.json",
    under("servers", (entry) => ({ transport: { type: "stdio", ...entry } })),
  ],
};

export function install(box, host, servers, comment = "") {
  const [path, write] = HOST_FILES[host];
  const lead = comment && `${host === "codex" ? "#" : "//"} ${comment}\n`;
  return box.write(`user/${path}`, lead + write(servers));
}
