import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { httpMock, mock } from "../fixtures/servers/index.ts";
import { sandbox } from "../support/index.ts";
import { filesIn, reportOf } from "./support.ts";

test("an export works as someone else's workspace once they have filled in what it lists", async () => {
  const [sender, receiver] = [sandbox(), sandbox()];
  const { url } = await httpMock(receiver, { token: "theirs-for-web" });
  const env = {
    API_KEY: "sk-sender-0001",
    B: "${secret:named}",
    C: "${env:REGION}",
    D: "${env:OPT:-d}",
  };
  sender.define({
    local: { ...mock(), env: { ...env, NOTES: `${sender.userHome}/notes` }, denyTools: ["write"] },
    "org%2Fweb": { url, headers: { Authorization: "Bearer sk-sender-0002" } },
    broken: { command: "" },
  });
  sender.write("home/mcp_roles/reader.json", { servers: ["local"] });
  sender.write("project/mcp_servers/cloned.json", mock());

  const report = await sender.json(["export", "../out"]);
  expect(report).toMatchObject({ servers: ["local", "org/web"], roles: ["reader"] });
  expect(report.problems.map(({ server }) => server)).toEqual(["broken", "cloned"]);
  expect(report.variables).toEqual([{ name: "REGION", servers: ["local"] }]);
  expect(report.paths).toContainEqual({ name: "~/notes", servers: ["local"] });
  expect(JSON.stringify([report, filesIn(report.dir)])).not.toContain("sk-sender");

  cpSync(report.dir, receiver.workspace, { recursive: true });
  const setup = readFileSync(join(receiver.workspace, "SETUP.txt"), "utf8");
  const asked = [...setup.matchAll(/secret set (\S+) {2}# for (?:org\/)?(\w+)/g)];
  expect(asked).toHaveLength(3);
  for (const [, name, id] of asked)
    await receiver.json(["secret", "set", name], { input: `theirs-for-${id}` });
  await receiver.json(["trust", "--yes"]);
  expect((await reportOf(receiver, "local", { env: { REGION: "eu" } })).env).toMatchObject({
    API_KEY: "theirs-for-local",
    B: "theirs-for-local",
    C: "eu",
    NOTES: `${receiver.userHome}/notes`,
  });
  expect((await reportOf(receiver, "org/web")).headers.authorization).toBe("Bearer theirs-for-web");
  expect((await receiver.json(["list", "--role", "reader"])).servers).toMatchObject([
    { id: "local" },
  ]);
});

test("undo paths are made portable, and their variables are listed", async () => {
  const box = sandbox();
  box.define({ a: { command: "a", undoPaths: [`${box.userHome}/notes`, "${env:VAULT}"] } });
  const { dir, variables } = await box.json(["export", "../out"]);
  const { undoPaths } = JSON.parse(readFileSync(join(dir, "mcp_servers/a.json"), "utf8"));
  expect(undoPaths).toEqual(["~/notes", "${env:VAULT}"]);
  expect(variables).toEqual([{ name: "VAULT", servers: ["a"] }]);
});

test("an export overwrites nothing unasked, and never its own source", async () => {
  const box = sandbox().define({ a: { command: "a" }, b: { command: "b" } });
  const { dir } = await box.json(["export", "../out"]);
  await box.json(["export", dir]);
  box.define({ a: { command: "changed" }, c: { command: "c" } });
  const before = filesIn(dir);
  expect(await box.cli(["export", dir])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--force"),
  });
  expect(filesIn(dir)).toEqual(before);
  expect((await box.json(["export", dir, "--force"])).servers).toEqual(["a", "b", "c"]);

  box.write("project/mcp_servers/own.json", { command: "x", env: { TOKEN: "only-copy-1" } });
  await box.json(["trust", "--yes"]);
  for (const source of [".", box.home])
    expect((await box.cli(["export", source, "--force"])).code).toBe(2);
  expect((await box.json(["export", "../own", "--space", "workspace"])).servers).toEqual(["own"]);
});
