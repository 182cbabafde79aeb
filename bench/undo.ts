// What undo adds to a call that changes things, by what the call names.
import { randomBytes } from "node:crypto";
import { RawJson } from "../src/common/raw-json.ts";
import type { ResolvedServer } from "../src/config/model.ts";
import { namedPaths } from "../src/undo/named-paths.ts";
import { Sandbox } from "../test/support/sandbox.ts";
import { nodeServer } from "../test/support/servers.ts";
import { p50, rounded } from "./measure.ts";

const WORDS = { message: "hello", title: "Plans for March", labels: ["a", "b"], draft: true };

/** All that undo does for a call that names no file. */
function lookingMicroseconds(args: object, times: number): number {
  const launch = { type: "stdio", args: [], env: {}, cwd: "/", privateDir: "/" };
  const server = { launch, undoPaths: [] } as unknown as ResolvedServer;
  const json = RawJson.of(args);
  const began = performance.now();
  for (let n = 0; n < times; n++)
    if (namedPaths(json, server).length > 0) throw new Error("a path");
  return rounded(((performance.now() - began) / times) * 1000);
}

console.table({
  "looking for paths among a few words, µs": lookingMicroseconds(WORDS, 200_000),
  "looking for paths in 1 MB of text, µs": lookingMicroseconds(
    { text: "word ".repeat(200_000) },
    200,
  ),
});

const box = new Sandbox();
try {
  const client = await box.define({ s: nodeServer("bench/echo-server.mjs") }).connect();
  const callMs = async (times: number, path: () => string | undefined): Promise<number> =>
    rounded(
      await p50(times, () =>
        client.request("tools.call", {
          server: "s",
          tool: "store",
          arguments: { ...WORDS, path: path() },
        }),
      ),
    );
  const folderOf = (files: number): string => {
    for (let n = 0; n < files; n++) box.write(`${files}/${n % 50}/${n}`, randomBytes(4096));
    return box.mkdir(String(files));
  };
  const [usual, huge] = [folderOf(1000), folderOf(20_000)];
  await callMs(500, () => undefined);
  console.table({
    "a call that names no file, ms": await callMs(1000, () => undefined),
    "one that names a file of 4 KB, ms": await callMs(200, () => box.write("a", randomBytes(4096))),
    "a folder of 1,000 files, the first time, ms": await callMs(1, () => usual),
    "the same folder again, ms": await callMs(15, () => usual),
    "a folder of 20,000 files, which is not covered, ms": await callMs(15, () => huge),
  });
} finally {
  await box.dispose();
}
