import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox } from "../support/index.ts";
import { cappedClient, fileText, hugeFile, listed } from "./support.ts";

test("files past each limit are reported under a small heap, and the others still load", async () => {
  const box = sandbox().define({ good: { command: "x" } });
  hugeFile(box, "home/mcp_servers/huge.json");
  box.write("home/mcp_servers/deep.json", "[".repeat(4e6));
  box.write("home/mcp.json", { servers: { ["x".repeat(1e6)]: { command: "x" } } });

  const { servers, problems } = await listed(await cappedClient(box));
  expect(Object.keys(servers)).toEqual(["good"]);
  expect(problems).toMatchObject([
    { server: `${"x".repeat(200)}…`, message: expect.stringContaining("at most 200 characters") },
    { server: "deep", message: expect.stringContaining("more than 64 levels") },
    { server: "huge", message: "It is over 8 MiB." },
  ]);
});

test("an edit that would make a file too large to read is refused, and changes nothing", async () => {
  const box = sandbox();
  box.write("home/mcp.json", { servers: { a: { command: "a" }, b: { command: "b" } } });
  const before = fileText(box, "home/mcp.json");
  const client = await box.connect();
  const definition = { command: "a", displayName: "x".repeat(2 ** 23) };

  for (const [method, id] of [
    ["servers.update", "a"],
    ["servers.add", "new"],
  ]) {
    await expect(client.request(method, { id, definition })).rejects.toThrow("grow past 8 MiB");
  }
  expect(fileText(box, "home/mcp.json")).toBe(before);
  expect(existsSync(join(box.home, "mcp_servers/new.json"))).toBe(false);
});
