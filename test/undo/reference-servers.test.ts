import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { referenceServer, sandbox, textOf } from "../support/index.ts";
import { contentsOf } from "./support.ts";

test("server-filesystem's changes are undone byte for byte, across a crash and a stop", async () => {
  const box = sandbox();
  const notes = box.mkdir("user/my notes");
  chmodSync(box.write("user/my notes/run.sh", "#!/bin/sh\r\necho old\r\n"), 0o751);
  box.write("user/my notes/photo.bin", Buffer.from([0, 255, 254, 10, 128]));
  box.write("user/my notes/cafe\u0301.txt", "decomposed");
  box.write("user/my notes/drafts/deep/one.md", "one\n");
  chmodSync(join(notes, "drafts/deep"), 0o710);
  symlinkSync("deep/one.md", join(notes, "drafts/latest"));
  symlinkSync("photo.bin", join(notes, "alias"));
  box.define({ files: referenceServer("filesystem", "~/my notes") });
  const client = await box.connect();

  const history = [];
  for (const [tool, args] of [
    ["write_file", { path: join(notes, "photo.bin"), content: "text now" }],
    ["write_file", { path: "alias", content: "through a link" }],
    ["write_file", { path: "caf\u00e9.txt", content: "composed" }],
    ["write_file", { path: "new.txt", content: "/etc/hostname" }],
    ["edit_file", { path: "~/my notes/run.sh", edits: [{ oldText: "old", newText: "new" }] }],
    ["create_directory", { path: "archive" }],
    ["create_directory", { path: "archive/2026/march" }],
    ["move_file", { source: "run.sh", destination: "archive/run.sh" }],
    ["move_file", { source: "drafts", destination: "archive/2026/drafts" }],
  ]) {
    const before = contentsOf(notes);
    const call = await client.request("tools.call", { server: "files", tool, arguments: args });
    expect(contentsOf(notes), textOf(call)).not.toEqual(before);
    history.push({ call, before });
  }
  const end = contentsOf(notes);
  expect(history[3].call.files).toEqual({
    covered: [join(notes, "new.txt")],
    skipped: [],
    changed: [{ path: join(notes, "new.txt"), change: "created" }],
  });

  await box.killDaemon();
  await box.json(["stop"]);
  const undos = [];
  for (const { call, before } of history.toReversed()) {
    undos.push(await box.json(["undo", call.callId]));
    expect(contentsOf(notes)).toEqual(before);
  }
  for (const { callId } of undos.toReversed()) await box.json(["undo", callId]);
  expect(contentsOf(notes)).toEqual(end);
  const { calls } = await box.json(["calls", "--tool", "undo"]);
  expect(calls.map(({ state }) => state)).toEqual(Array(2 * history.length).fill("completed"));
});

test("server-memory's file is covered wherever its entry keeps it, with no setting", async () => {
  const box = sandbox();
  const env = { MEMORY_FILE_PATH: "${privateDir}/memory.jsonl" };
  box.define({ memory: { ...referenceServer("memory"), env } });
  const client = await box.connect();
  const call = (tool, args) =>
    client.request("tools.call", { server: "memory", tool, arguments: args });
  const undo = ({ callId }) => client.request("calls.undo", { target: callId });

  const entities = [{ name: "Ada", entityType: "person", observations: ["likes engines"] }];
  const created = await call("create_entities", { entities });
  const [{ path }] = created.files.changed;
  const bytes = readFileSync(path);
  const deleted = await call("delete_entities", { entityNames: ["Ada"] });
  await box.killDaemon();

  await undo(deleted);
  expect(readFileSync(path)).toEqual(bytes);
  expect(textOf(await call("read_graph", {}))).toContain("likes engines");
  expect((await undo(created)).files.changed).toEqual([{ path, change: "deleted" }]);
  expect(textOf(await call("read_graph", {}))).not.toContain("Ada");
});

test("a dry run shows the diff without secrets, and a refusal names the file", async () => {
  const token = "sk-0123456789abcdef";
  const box = sandbox({ API_TOKEN: token });
  const file = box.write("project/.env", `TOKEN=${token}\nMODE=safe\n`);
  const env = { API_TOKEN: "${env:API_TOKEN}" };
  box.define({ files: { ...referenceServer("filesystem", box.workspace), env } });
  const { callId } = await box.json(["call", "files.write_file", "path=.env", "content=MODE=wild"]);
  await box.killDaemon();

  const dry = await box.cli(["undo", "--dry-run", callId]);
  expect(dry.code).toBe(0);
  expect(dry.stdout).toContain(`restore file ${file}`);
  expect(dry.stdout).toMatch(/^-MODE=wild\n.*\n\+TOKEN=\*+\n\+MODE=safe$/m);
  expect(readFileSync(file, "utf8")).toBe("MODE=wild");

  box.write("project/.env", "MODE=mine");
  for (const options of [[], ["--dry-run"]]) {
    const { code, stdout, stderr } = await box.cli(["undo", ...options, callId]);
    expect([code, stdout + stderr]).toEqual([
      1,
      expect.stringContaining(`${file}: it has been changed since`),
    ]);
  }
  expect(readFileSync(file, "utf8")).toBe("MODE=mine");

  const agent = await box.connect({ agent: true });
  for (const method of ["calls.undo", "calls.previewUndo"])
    await expect(agent.request(method, { target: callId })).rejects.toMatchObject({
      code: "forbidden",
    });
});

test("relative paths are covered however the server's folder is named in its entry", async () => {
  const box = sandbox();
  box.define({
    bare: { ...referenceServer("filesystem", "bare"), cwd: box.workspace },
    "three-js": referenceServer("filesystem", join(box.workspace, "three.js")),
  });
  const client = await box.connect();
  for (const [server, folder] of Object.entries({ bare: "bare", "three-js": "three.js" })) {
    const file = box.write(`project/${folder}/a.md`, "mine");
    const { callId } = await client.request("tools.call", {
      server,
      tool: "move_file",
      arguments: { source: "a.md", destination: "b.md" },
    });
    expect((await client.request("calls.undo", { target: callId })).state).toBe("completed");
    expect(readFileSync(file, "utf8")).toBe("mine");
  }
});
