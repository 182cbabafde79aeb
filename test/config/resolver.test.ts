import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { normaliseEntry } from "../../src/config/normalise.ts";
import { Resolver } from "../../src/config/resolver.ts";

// An HTTP entry needs no login shell, so nothing here starts a process or touches a file.
function resolve(fields, { secrets = {}, ...caller } = {}) {
  const resolver = new Resolver({
    home: { dir: "/home" },
    log: { debug() {} },
    key: Buffer.from("key"),
    secret: async (name) => secrets[name],
  });
  const { entry } = normaliseEntry({ url: "https://docs.example/mcp", ...fields });
  const server = { id: "docs", space: "user", file: "/home/docs.json", launchDigest: "", entry };
  return resolver.resolve(server, { env: {}, ...caller });
}

test("a secret is filled in once, is marked for masking, and decides the identity", async () => {
  const fields = { headers: { "X-Plain": "${env:UNSET:-${secret:a}}/${secret:b}" } };
  const using = (a) => resolve(fields, { env: { UNSET: "" }, secrets: { a, b: "$&${secret:a}" } });
  const { launch, secrets, identity } = await using("one");
  expect(launch.headers).toEqual({ "X-Plain": "one/$&${secret:a}" });
  expect(secrets).toEqual(expect.arrayContaining(["one", "$&${secret:a}"]));
  expect((await using("one")).identity).toBe(identity);
  expect((await using("two")).identity).not.toBe(identity);
});

test("a secret that is not stored is named, with its field and the command to run", async () => {
  await expect(resolve({ headers: { "X-Key": "${secret:a}" } })).rejects.toMatchObject({
    code: "secret_unset",
    message: expect.stringContaining('"headers.X-Key" needs the secret a'),
    hint: expect.stringContaining("mcpkeep secret set a"),
  });
});

test("undo paths are made absolute, and those in a workspace need a caller that has one", async () => {
  const fields = { undoPaths: ["src", "${workspace}/../docs", "~/notes", "${env:DATA}/"] };
  const env = { DATA: "/data" };
  const anywhere = [join(homedir(), "notes"), "/data"];
  const { undoPaths } = await resolve(fields, { env, workspace: "/work/shop" });
  expect(undoPaths).toEqual(["/work/shop/src", "/work/docs", ...anywhere]);
  expect((await resolve(fields, { env })).undoPaths).toEqual(anywhere);
});
