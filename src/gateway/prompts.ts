import { UserError } from "../common/errors.ts";
import type { Client } from "../ipc/client.ts";
import type { Params, Result } from "../ipc/methods/index.ts";
import type { Prompt } from "../ipc/shapes/server.ts";
import { type Address, Names } from "./names.ts";

/** The servers' prompts in one list, named as tools are. */
export class Prompts {
  readonly #daemon: Client;
  readonly #soleServer: string | undefined;
  readonly #names: Names;

  constructor(daemon: Client, soleServer: string | undefined) {
    this.#daemon = daemon;
    this.#soleServer = soleServer;
    this.#names = new Names(soleServer);
  }

  async list(): Promise<Prompt[]> {
    return (await this.#all()).map(({ server, ...prompt }) => ({
      ...prompt,
      name: this.#names.of({ server, name: prompt.name }),
    }));
  }

  async get(
    name: string,
    asked: Pick<Params<"prompts.get">, "arguments" | "input">,
  ): Promise<Result<"prompts.get">> {
    return this.#daemon.request("prompts.get", { ...(await this.find(name)), ...asked });
  }

  async find(name: string): Promise<Address> {
    const all = await this.#all();
    const prompt = all.find((each) => this.#names.of(each) === name);
    if (prompt) return { server: prompt.server, name: prompt.name };
    throw new UserError("unknown_prompt", `There is no prompt ${JSON.stringify(name)}.`, {
      hint: `${this.#names.suggest(name, all)}List the prompts to see their names.`,
    });
  }

  async #all(): Promise<Result<"prompts.list">["prompts"]> {
    return (await this.#daemon.request("prompts.list", { server: this.#soleServer })).prompts;
  }
}
