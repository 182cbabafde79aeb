// How each MCP client reads its file. locations.ts says where the files are.
import { UserError } from "../common/errors.ts";
import { didYouMean } from "../common/suggest.ts";
import { HOST_IDS, type HostId } from "../ipc/shapes/hosts.ts";

/** A way to write a variable. */
export type Form = "${X}" | "${env:X}" | "$X" | "$env:X" | "{env:X}" | "editor";

export interface Dialect {
  name: string;
  /** The key that holds its servers. */
  root: string;
  /** What it fills in. Anything else reached its servers as written. */
  forms: Form[];
  /** The only fields in which it does so, where that isn't all. */
  formsIn?: string[];
  /** What an unset variable becomes. Without this, it is an error. */
  unset?: "empty" | "literal";
  /** The unit of a bare `timeout`, if it has one. */
  timeout?: "s" | "ms";
  /** Where the servers of its user file run, if that is a place they can rely on. */
  runsIn?: "project" | "beside-file";
  /** Its servers got its whole environment. */
  inherits?: true;
  /** The field of an entry that switches it off. */
  off?: { enabled: false } | { disabled: true };
}

export const HOSTS: Record<HostId, Dialect> = {
  "claude-code": {
    name: "Claude Code",
    root: "mcpServers",
    forms: ["${X}"],
    unset: "literal",
    timeout: "ms",
    runsIn: "project",
    inherits: true,
  },
  "claude-desktop": { name: "Claude Desktop", root: "mcpServers", forms: [] },
  cursor: { name: "Cursor", root: "mcpServers", forms: ["${env:X}", "editor"], inherits: true },
  vscode: {
    name: "VS Code",
    root: "servers",
    forms: ["${env:X}", "editor"],
    unset: "empty",
    inherits: true,
  },
  codex: {
    name: "Codex",
    root: "mcp_servers",
    forms: [],
    runsIn: "project",
    off: { enabled: false },
  },
  // It withholds credentials from its servers, so they inherit nothing here.
  gemini: {
    name: "Gemini CLI",
    root: "mcpServers",
    forms: ["${X}", "$X"],
    unset: "empty",
    timeout: "ms",
    runsIn: "project",
  },
  windsurf: {
    name: "Windsurf",
    root: "mcpServers",
    forms: ["${env:X}"],
    inherits: true,
    off: { disabled: true },
  },
  zed: {
    name: "Zed",
    root: "context_servers",
    forms: [],
    timeout: "s",
    runsIn: "project",
    inherits: true,
    off: { enabled: false },
  },
  cline: {
    name: "Cline",
    root: "mcpServers",
    forms: ["${env:X}"],
    unset: "literal",
    timeout: "s",
    off: { disabled: true },
  },
  opencode: {
    name: "OpenCode",
    root: "mcp",
    // It makes "$value" of a pasted ${env:X}, which nobody can have meant.
    forms: ["{env:X}", "${env:X}"],
    unset: "empty",
    timeout: "ms",
    runsIn: "project",
    inherits: true,
    off: { enabled: false },
  },
  mcporter: {
    name: "mcporter",
    root: "mcpServers",
    forms: ["${X}", "$env:X"],
    runsIn: "beside-file",
    inherits: true,
  },
  spirit: {
    name: "Spirit",
    root: "servers",
    forms: ["${env:X}"],
    formsIn: ["env", "headers"],
    runsIn: "project",
    inherits: true,
    off: { enabled: false },
  },
};

const fold = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");

/** By its id or its name, in any spelling. */
export const hostNamed = (name: string): HostId | undefined =>
  /^[\w -]+$/.test(name)
    ? HOST_IDS.find((id) => [id, HOSTS[id].name].map(fold).includes(fold(name)))
    : undefined;

export const clientsHint = (typed: string): string =>
  `${didYouMean(typed, HOST_IDS)}The clients are ${HOST_IDS.join(", ")}.`;

export function requireHost(name: string): HostId {
  const host = hostNamed(name);
  if (host) return host;
  throw new UserError("unknown_client", `There is no client ${JSON.stringify(name)}.`, {
    hint: clientsHint(name),
  });
}
