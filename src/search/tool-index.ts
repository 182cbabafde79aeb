import MiniSearch from "minisearch";
import { summarize } from "./summary.ts";
import { termsOf, wordsOf } from "./words.ts";

export interface SearchableServer {
  id: string;
  displayName?: string;
  instructions?: string;
  tools: readonly {
    name: string;
    title?: string;
    description?: string;
    inputSchema: Record<string, unknown>;
  }[];
}

export interface FoundTool {
  server: string;
  name: string;
  description: string;
}

/** Ranked search over a fixed set of tools. */
export class ToolIndex {
  readonly #tools: FoundTool[];
  readonly #index = new MiniSearch({
    fields: ["server", "name", "description"],
    tokenize: wordsOf,
    processTerm: termsOf,
  });

  constructor(servers: readonly SearchableServer[]) {
    this.#tools = servers.flatMap(({ id, tools }) =>
      tools.map(({ name, description = "" }) => ({ server: id, name, description })),
    );
    this.#index.addAll(this.#tools.map((tool, id) => ({ id, ...tool })));
  }

  search(query: string, limit: number): FoundTool[] {
    return this.#index
      .search(query, { boost: { name: 3 }, fuzzy: 0.2 })
      .slice(0, limit)
      .map(({ id }) => {
        const tool = this.#tools[id]!;
        return { ...tool, description: summarize(tool.description) };
      });
  }
}
