// Usage: tsx bench/search.ts [FOLDER]. docs/search.md describes the folder.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { type SearchableServer, ToolIndex } from "../src/search/tool-index.ts";
import { rounded, timed } from "./measure.ts";
import { Baseline } from "./search-baseline.ts";
import { generated, type Query, readFolder, repeated, type Workload } from "./search-data.ts";

const LARGE = 10_000;
const ROUNDS = 3;

const folder = process.argv[2];
const speeds: Record<string, object> = {};
if (folder) {
  const { servers, files, queries } = readFolder(folder);
  speeds["the folder's"] = await speed({ servers, queries });
  speeds["the folder's, repeated"] = await speed({ servers: repeated(servers, LARGE), queries });
  console.log("Quality: hit@1 / hit@5 / MRR");
  console.table(await quality(servers, files));
}
speeds.generated = await speed(generated(LARGE));
console.log("Speed, in milliseconds. A rebuild is an index of servers that were indexed before.");
console.table(speeds);

async function quality(
  servers: SearchableServer[],
  files: Map<string, Query[]>,
): Promise<Record<string, object>> {
  const index = await ToolIndex.build(servers);
  const baseline = new Baseline(servers);
  const rows: Record<string, object> = {};
  const addRow = (label: string, queries: Query[]): void => {
    rows[label] = {
      queries: queries.length,
      mcpkeep: figures(index, queries),
      baseline: figures(baseline, queries),
    };
  };
  for (const [file, queries] of files) {
    addRow(file, queries);
    for (const kind of new Set(queries.map((query) => query.kind))) {
      addRow(
        `${file}: ${kind}`,
        queries.filter((query) => query.kind === kind),
      );
    }
  }
  return rows;
}

function figures(index: ToolIndex | Baseline, queries: Query[]): string {
  const ranks = queries.map(({ query, relevant }) => {
    const found = index.search(query, LARGE);
    return (
      found.findIndex(({ server, name }) => relevant.includes(`${server}/${name}`)) + 1 || Infinity
    );
  });
  const mean = (value: (rank: number) => number | boolean): string =>
    (ranks.reduce((sum, rank) => sum + Number(value(rank)), 0) / ranks.length).toFixed(3);
  return [mean((rank) => rank === 1), mean((rank) => rank <= 5), mean((rank) => 1 / rank)].join(
    " / ",
  );
}

async function speed({ servers, queries }: Workload): Promise<object> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  const build = rounded(await timed(() => ToolIndex.build(servers)));
  const rebuild = rounded(await timed(() => ToolIndex.build(servers)));
  delays.disable();
  const index = await ToolIndex.build(servers);
  const times = Array.from({ length: ROUNDS }, () => queries)
    .flat()
    .map((query) => time(() => index.search(query, 10)))
    .sort((a, b) => a - b);
  const percentile = (share: number) => times[Math.floor(times.length * share)];
  const tools = servers.reduce((sum, server) => sum + server.tools.length, 0);
  return {
    tools,
    build,
    rebuild,
    "longest hold": rounded(delays.max / 1e6),
    "search p50": percentile(0.5),
    "search p95": percentile(0.95),
  };
}

function time(work: () => unknown): number {
  const start = performance.now();
  work();
  return Number((performance.now() - start).toFixed(2));
}
