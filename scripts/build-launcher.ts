// Builds the `mcpkeep` command and its precompiled `call`; src/cli/launcher.ts says why.
import { readFileSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";

const common = {
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  logLevel: "warning",
};

export async function buildLauncher() {
  await Promise.all([
    build({ ...common, entryPoints: ["src/cli/launcher.ts"], outfile: "dist/mcpkeep.cjs" }),
    build({
      ...common,
      entryPoints: ["src/cli/call-main.ts"],
      outfile: "dist/call.js",
      minifyWhitespace: true,
      supported: { "dynamic-import": false },
      define: { "import.meta.url": "bundleUrl" },
      banner: { js: "(function (require, bundleUrl) {" },
      footer: { js: "})" },
    }),
  ]);
  // V8 compiles a function on its first call, and would cache none of them.
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync("dist/call.js", "utf8"));
  setFlagsFromString("--lazy");
  writeFileSync("dist/call.cache", script.createCachedData());
}
