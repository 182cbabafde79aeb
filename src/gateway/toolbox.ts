import { errorInfo, UserError } from "../common/errors.ts";
import type { Client } from "../ipc/client.ts";
import type { Result } from "../ipc/methods/index.ts";
import type { Tool } from "../ipc/shapes/server.ts";
import { directory, type Outage, outageLines } from "./directory.ts";
import { type Address, Names } from "./names.ts";
import type { Settings } from "./settings.ts";

type Listed = Result<"tools.list">["tools"][number];

/** Some model APIs refuse a request with more than 128 tools. The oldest loaded one makes way. */
const MAX_LOADED = 100;

/** The servers' tools as one agent has them: their names, and which are in its list. */
export class Toolbox {
  readonly names: Names;
  readonly #daemon: Client;
  readonly #settings: Settings;
  readonly #loaded = new Map<string, Address>();
  /** Names that don't spell out their address, as of the last listing. */
  #lookup = new Map<string, Address>();
  #shown = new Map<string, Tool>();

  constructor(daemon: Client, settings: Settings, reserved: ReadonlySet<string>) {
    this.#daemon = daemon;
    this.#settings = settings;
    this.names = new Names(settings.server, reserved);
  }

  /** The definitions for the agent's list, and words about the tools that aren't in it. */
  async list(): Promise<{ tools: Tool[]; others: string }> {
    const direct = this.#settings.expose === "direct";
    const { all, outages } = await this.#catalogue(direct).catch((error: unknown) => {
      if (this.#settings.server !== undefined) throw error;
      return { all: [], outages: [{ error: errorInfo(error) }] };
    });
    const tools = direct
      ? all.flatMap((tool) => (tool.definition ? this.#present(tool, tool.definition) : []))
      : await this.#loadedAmong(all);
    this.#shown = new Map(tools.map((tool) => [tool.name, tool]));
    const index = direct ? [] : [directory(all, this.names)];
    return { tools, others: [...index, ...outageLines(outages)].join("\n") };
  }

  /** The definition that the agent's list has under this name. */
  shown(name: string): Tool | undefined {
    return this.#shown.get(name);
  }

  /** Undefined where it takes a listing to tell. Calls keep their order by not waiting for one. */
  known(name: string): Address | undefined {
    return this.#lookup.get(name) ?? this.names.read(name);
  }

  async find(name: string): Promise<Address> {
    if (!this.known(name)) await this.#catalogue(false);
    const address = this.known(name);
    if (address) return address;
    throw await this.unknown(name);
  }

  async unknown(name: string): Promise<UserError> {
    const { all } = await this.#catalogue(false);
    const where = this.#settings.expose === "search" ? "search_tools finds" : "Your list has";
    return new UserError(
      "unknown_tool",
      `There is no tool ${JSON.stringify(name.slice(0, 200))}.`,
      {
        hint: `${this.names.suggest(name, all)}${where} the tools that you can use.`,
      },
    );
  }

  async describe(address: Address): Promise<{ tool: Tool; instructions?: string }> {
    const { server, name } = address;
    const { tool, instructions } = await this.#daemon.request("tools.load", { server, tool: name });
    return { tool: this.#present(address, tool), instructions };
  }

  keep(address: Address): void {
    const name = this.names.of(address);
    this.#loaded.delete(name);
    this.#loaded.set(name, address);
    const [oldest = ""] = this.#loaded.keys();
    if (this.#loaded.size > MAX_LOADED) this.#loaded.delete(oldest);
  }

  /** The instructions of each server that has tools and gives any. */
  async instructions(): Promise<Map<string, string>> {
    const { all } = await this.#catalogue(false);
    const oneEach = new Map(all.map((tool) => [tool.server, tool]));
    const entries = [...oneEach].map(async ([server, tool]) => {
      const { instructions } = await this.describe(tool);
      return instructions ? [[server, instructions] as const] : [];
    });
    return new Map((await Promise.all(entries)).flat());
  }

  async #catalogue(full: boolean): Promise<{ all: Listed[]; outages: Outage[] }> {
    const { server } = this.#settings;
    const { tools, unavailable } = await this.#daemon.request("tools.list", { server, full });
    const named = tools.map((tool) => [this.names.of(tool), tool] as const);
    this.#lookup = new Map(
      named
        .filter(([name]) => !this.names.read(name))
        .map(([name, tool]) => [name, { server: tool.server, name: tool.name }]),
    );
    return { all: tools, outages: unavailable };
  }

  async #loadedAmong(all: Address[]): Promise<Tool[]> {
    if (this.#loaded.size === 0) return [];
    const loaded = all.filter((tool) => this.#loaded.has(this.names.of(tool)));
    const described = await Promise.allSettled(loaded.map((tool) => this.describe(tool)));
    return described.flatMap((each) => (each.status === "fulfilled" ? each.value.tool : []));
  }

  /** Without `execution`: the daemon runs tasks, so to the agent every tool is an ordinary one. */
  #present(address: Address, { execution: _tasks, ...definition }: Tool): Tool {
    return { ...definition, name: this.names.of(address) };
  }
}
