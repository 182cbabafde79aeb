import { chmodSync, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { atTerminal } from "../cli/terminal.ts";
import { mock } from "../fixtures/servers/index.ts";
import { CLI, Sandbox, sandbox } from "../support/index.ts";
import { filesIn, HOST_FILES, install } from "./support.ts";

const read = (file) => readFileSync(file, "utf8");
const dataOf = (file, text = read(file)) => (file.endsWith("toml") ? parseToml : parseJsonc)(text);

function serversOf(data) {
  return data.mcpServers ?? data.servers ?? data.mcp_servers ?? data.context_servers ?? data.mcp;
}

function launchOf(entry) {
  const { command, args = [], env, environment } = entry.transport ?? entry;
  const [program, ...words] = [command, args].flat();
  return { command: program, args: words, env: env ?? environment };
}

/** Starts an entry as a desktop app would, and gives what its gateway finds. */
async function toolsThrough(box, { command, args, env }) {
  const { HOME, SHELL, LC_SANDBOX } = box.env;
  const bare = { HOME, SHELL, LC_SANDBOX, PATH: box.mkdir("empty"), ...env };
  const client = new Client({ name: "app", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env: bare, cwd: "/" }));
  try {
    const found = await client.callTool({ name: "search_tools", arguments: { query: "report" } });
    return JSON.stringify(found);
  } finally {
    await client.close();
  }
}

describe("each host", () => {
  let box, client;
  beforeAll(async () => (client = await (box = new Sandbox()).connect()));
  afterAll(() => box.dispose());

  test.each(Object.keys(HOST_FILES))("%s gets the gateway, and loses nothing", async (host) => {
    const servers = { [`of-${host}`]: { command: host } };
    install(box, host, servers);
    await client.request("config.import", { from: host });
    const file = install(box, host, { ...servers, later: { command: "x" } }, "my own note");
    chmodSync(file, 0o640);
    const original = read(file);
    const connect = (options) => client.request("config.connect", { client: host, ...options });

    const { snippet } = await connect({ print: true });
    expect(read(file)).toBe(original);
    const { changed, duplicates } = await connect();
    expect(read(changed[0].backup)).toBe(original);
    expect(duplicates.map(({ id }) => id)).toEqual([`of-${host}`]);
    const { mcpkeep, ...others } = serversOf(dataOf(file));
    expect(others).toEqual(serversOf(dataOf(file, original)));
    expect(mcpkeep).toEqual(serversOf(dataOf(file, snippet)).mcpkeep);
    expect(launchOf(mcpkeep)).toMatchObject({ args: ["mcp"], env: { MCPKEEP_HOME: box.home } });
    expect((await connect()).changed).toEqual([]);

    await connect({ switchOff: true });
    const { servers: left, skipped } = await client.request("config.import", {
      from: host,
      dryRun: true,
    });
    expect(left.filter(({ definition }) => definition.enabled).map(({ id }) => id)).toEqual([
      "later",
    ]);
    expect(left).toHaveLength(duplicates[0].means === "switch" ? 2 : 1);
    expect(skipped).toMatchObject([{ server: "mcpkeep" }]);
    expect((await connect({ switchOff: true })).changed).toEqual([]);
    expect([read(file), statSync(file).mode & 0o777]).toEqual([
      expect.stringContaining("my own note"),
      0o640,
    ]);
    expect(read(changed[0].backup)).toBe(original);
  });
});

test("the entry works from a bare PATH with its role and project, also after an upgrade", async () => {
  const box = sandbox().define({ allowed: mock(), hidden: mock() });
  box.write("home/mcp_roles/few.json", { servers: ["allowed", "local"] });
  box.write("project/.cursor/mcp.json", { mcpServers: { local: mock() } });
  await box.json(["import", "--yes"]);
  expect((await box.cli(["connect", "cursor", "--role", "typo"])).code).toBe(2);
  const { file } = await box.json(["connect", "cursor", "--role", "few"]);
  expect((await box.json(["connect", "cursor"])).changed).toEqual([]);
  const launch = launchOf(
    dataOf(file, read(file).replace("${workspaceFolder}", box.workspace)).mcpServers.mcpkeep,
  );
  const found = await toolsThrough(box, launch);
  expect(found).toContain("allowed__report");
  expect(found).toContain("local__report");
  expect(found).not.toContain("hidden__");

  const script = read(launch.command);
  writeFileSync(launch.command, script.replace(/^(node|cli)=.*/gm, "$1=/gone"));
  const bin = box.mkdir("new-bin");
  symlinkSync(process.execPath, join(bin, "node"));
  symlinkSync(CLI, join(bin, "mcpkeep"));
  box.write("user/.profile", `echo Welcome\nexport PATH=${bin}\n`);
  expect(await toolsThrough(box, launch)).toContain("allowed__report");
  await box.json(["restart"]);
  expect(read(launch.command)).toBe(script);
});

test("it offers to switch off only what works here, and leaves the team's file alone", async () => {
  const box = sandbox();
  const team = { trusted: mock(), pending: { command: "b" }, off: { command: "c" } };
  const shared = box.write("project/.mcp.json", { mcpServers: team });
  const projects = { [box.workspace]: { mcpServers: { local: { command: "d" } } } };
  const own = box.write("user/.claude.json", { projects });
  await box.json(["import"]);
  await box.json(["trust", "--yes", "trusted", "off"]);
  await box.json(["disable", "off"]);

  expect((await box.cli(["connect", "claude-code"])).stderr).toContain("--switch-off");
  const terminal = atTerminal(box, ["connect", "claude-code"]);
  await terminal.reply("Switch them off there?", "y");
  expect(await terminal.code).toBe(0);
  expect(dataOf(own).projects[box.workspace]).toMatchObject({
    disabledMcpjsonServers: ["trusted"],
    disabledMcpServers: ["local"],
  });
  expect(dataOf(shared).mcpServers).toEqual(team);
  expect((await box.json(["connect", "claude-code"])).duplicates).toEqual([]);
});

test("a broken file, a list of servers, or another server of our name, is left as it is", async () => {
  const box = sandbox();
  box.write("user/.codex/config.toml", "[mcp_servers.a\n");
  install(box, "cursor", { mcpkeep: { command: "something-else" } });
  box.write("user/.gemini/settings.json", { mcpServers: [{ name: "a", command: "a" }] });
  const before = filesIn(box.userHome);
  expect((await box.cli(["connect", "gemini"])).stderr).toContain('"mcpServers" must be an object');
  expect(await box.cli(["connect", "codex"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("line 1"),
  });
  expect((await box.cli(["connect", "cursor"])).stderr).toContain("another server named mcpkeep");
  expect((await box.cli(["connect", "zed", "--print"])).stdout).toMatch(
    /^\{\n {2}"context_servers"/,
  );
  expect(existsSync(join(box.userHome, ".config"))).toBe(false);
  expect(filesIn(box.userHome)).toEqual(before);
});
