import { repoFile } from "./sandbox.ts";

/** An entry for a stdio server that is a Node script. */
export const nodeServer = (script, ...args) => ({
  command: process.execPath,
  args: [repoFile(script), ...args],
});

/** An entry for one of the `@modelcontextprotocol/server-*` packages. */
export const referenceServer = (name, ...args) =>
  nodeServer(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, ...args);
