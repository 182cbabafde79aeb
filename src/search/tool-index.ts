import { type AnalyzedTool, Analyzer, type SearchableTool } from "./analysis.ts";
import { NameIndex } from "./names.ts";
import { conceptsOf } from "./query.ts";
import { type AnalyzedServer, Ranker } from "./ranker.ts";

export interface SearchableServer {
  id: string;
  displayName?: string;
  instructions?: string;
  /** Analysed once per array: pass a new one when the tools change. */
  tools: readonly SearchableTool[];
}

export interface FoundTool {
  server: string;
  name: string;
  /** The opening sentence or two. */
  description: string;
}

const MAX_QUERY_LENGTH = 2000;
/** How many tools get the closer look that can still change their order. */
const SHORTLIST = 100;
/** A tool that scores under this share of the best one is noise. */
const MIN_SHARE_OF_BEST = 0.2;

const analyses = new WeakMap<readonly SearchableTool[], AnalyzedTool[]>();

/** Ranked search over a fixed set of tools. */
export class ToolIndex {
  readonly #tools: FoundTool[] = [];
  readonly #names: NameIndex;
  readonly #ranker: Ranker;

  constructor(servers: readonly SearchableServer[]) {
    const analyzer = new Analyzer();
    const analyzed = servers.map((server) => analyzeServer(server, analyzer));
    servers.forEach(({ id }, at) => {
      for (const { name, summary } of analyzed[at]!.tools) {
        this.#tools.push({ server: id, name, description: summary });
      }
    });
    this.#names = new NameIndex(this.#tools);
    this.#ranker = new Ranker(analyzed);
  }

  /** The best tools first: those that the query names, then those that it describes. */
  search(query: string, limit: number): FoundTool[] {
    const text = query.trim().slice(0, MAX_QUERY_LENGTH);
    const { lexicon } = this.#ranker;
    const concepts = conceptsOf(text, lexicon);
    const named = this.#names.find(
      text,
      concepts.some(({ term }) => !lexicon.has(term)),
    );
    const scores = this.#ranker.score(concepts, Math.max(limit, SHORTLIST), named.keys());
    const best = [...scores.values()].reduce((a, b) => Math.max(a, b), 0);
    return Array.from(scores, ([tool, score]) => ({ tool, score, rank: named.get(tool) ?? 0 }))
      .filter(({ score, rank }) => rank > 0 || score >= best * MIN_SHARE_OF_BEST)
      .sort((a, b) => b.rank - a.rank || b.score - a.score)
      .slice(0, limit)
      .map(({ tool }) => ({ ...this.#tools[tool]! }));
  }
}

function analyzeServer(server: SearchableServer, analyzer: Analyzer): AnalyzedServer {
  const { id, displayName = "", instructions = "" } = server;
  const tools = analyses.get(server.tools) ?? server.tools.map((tool) => analyzer.analyze(tool));
  analyses.set(server.tools, tools);
  return {
    nameTerms: new Set(analyzer.terms(`${id} ${displayName}`)),
    instructionTerms: new Set(analyzer.terms(instructions)),
    tools,
  };
}
