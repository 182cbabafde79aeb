// What is remembered of each call: an open record while it runs, and then a closed one.
import { createHash } from "node:crypto";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, UserError } from "../common/errors.ts";
import { isObject, tryParseJson } from "../common/json.ts";
import type { FileReport } from "../ipc/shapes/call.ts";
import { ifMissing, syncFolder, writeDurably } from "../common/files.ts";
import type { Change, Entry } from "./entries.ts";
import { MAX_AGE_MS, MAX_RECORDS, MAX_TOTAL_BYTES } from "./limits.ts";

const VERSION = 1;
const BLOCK_BYTES = 4096;
/** Holds the time up to which records have been dropped. */
const HORIZON_FILE = "dropped-until";

interface Basics {
  callId: string;
  startedAt: number;
  skipped: FileReport["skipped"];
}

export interface OpenRecord extends Basics {
  roots: string[];
  entries: [path: string, entry: Entry][];
}

export interface ClosedRecord extends Basics {
  endedAt: number;
  closedAt: number;
  /** Another daemon had opened it. */
  acrossRestart: boolean;
  covered: string[];
  changes: Change[];
}

export class Records {
  /** Since the last pruning. */
  added = 0;

  readonly #dir: string;
  readonly #open: string;
  /** Named START-CLOSE-CALL, so that a listing shows which ran at the same time. */
  readonly #closed: string;

  constructor(dir: string) {
    this.#dir = dir;
    this.#open = join(dir, "open");
    this.#closed = join(dir, "closed");
  }

  get folders(): string[] {
    return [this.#open, this.#closed];
  }

  async open(record: OpenRecord): Promise<void> {
    await this.#write(this.#open, nameOf(record.callId), record);
  }

  async close(record: ClosedRecord): Promise<void> {
    const { callId, startedAt, closedAt } = record;
    await this.#write(this.#closed, `${startedAt}-${closedAt}-${nameOf(callId)}`, record);
    await rm(join(this.#open, nameOf(callId)), { force: true });
  }

  findOpen(callId: string): Promise<OpenRecord | undefined> {
    return read(join(this.#open, nameOf(callId)));
  }

  async findClosed(callId: string): Promise<ClosedRecord | undefined> {
    const own = nameOf(callId);
    const name = (await namesIn(this.#closed)).findLast((each) => each.endsWith(own));
    return name === undefined ? undefined : read(join(this.#closed, name));
  }

  /** The other calls that ran at some moment when this one did. */
  async alongside({ callId, startedAt, closedAt }: ClosedRecord): Promise<ClosedRecord[]> {
    const others: ClosedRecord[] = [];
    for (const name of await namesIn(this.#closed)) {
      const [start = 0, close = 0] = name.split("-").map(Number);
      if (start >= closedAt || close <= startedAt) continue;
      const other = await read<ClosedRecord>(join(this.#closed, name));
      if (other && other.callId !== callId) others.push(other);
    }
    return others;
  }

  /** Of a call that began before this time, it is no longer known what ran alongside it. */
  async horizon(): Promise<number> {
    return Number(await readFile(join(this.#dir, HORIZON_FILE), "utf8").catch(() => 0));
  }

  /** Drops the oldest records that are past a limit. Gives the hashes that the others need. */
  async prune(): Promise<Set<string>> {
    this.added = 0;
    const needed = new Set<string>();
    const doomed: string[] = [];
    let [bytes, count, horizon] = [0, 0, 0];
    for (const { file, size, writtenAt } of await this.#newestFirst()) {
      const entries = await read<OpenRecord | ClosedRecord>(file).then(savedIn, (error) => {
        if (codeOf(error) !== "snapshot_damaged") throw error;
        return [];
      });
      const fresh = new Map<string, number>();
      for (const entry of entries)
        if (entry?.kind === "file" && !needed.has(entry.hash)) fresh.set(entry.hash, entry.size);
      for (const each of [size, ...fresh.values()])
        bytes += Math.ceil(each / BLOCK_BYTES) * BLOCK_BYTES;
      if (bytes > MAX_TOTAL_BYTES || ++count > MAX_RECORDS || Date.now() - writtenAt > MAX_AGE_MS) {
        doomed.push(file);
        horizon = Math.max(horizon, Number(/\/\d+-(\d+)-[^/]+$/.exec(file)?.[1] ?? 0));
      } else for (const hash of fresh.keys()) needed.add(hash);
    }
    if (horizon > (await this.horizon()))
      await writeDurably(join(this.#dir, HORIZON_FILE), String(horizon));
    for (const file of doomed) await rm(file, { force: true });
    return needed;
  }

  async #newestFirst(): Promise<{ file: string; size: number; writtenAt: number }[]> {
    const files = [];
    for (const folder of this.folders) {
      for (const name of await namesIn(folder)) {
        const stats = await stat(join(folder, name)).catch(() => undefined);
        if (stats)
          files.push({ file: join(folder, name), size: stats.size, writtenAt: stats.mtimeMs });
      }
    }
    return files.sort((a, b) => b.writtenAt - a.writtenAt);
  }

  async #write(folder: string, name: string, record: Basics): Promise<void> {
    await writeDurably(join(folder, name), JSON.stringify({ version: VERSION, ...record }));
    await syncFolder(folder);
    this.added++;
  }
}

const nameOf = (callId: string): string =>
  `${createHash("sha256").update(callId).digest("hex").slice(0, 32)}.json`;

const namesIn = async (folder: string): Promise<string[]> =>
  ((await readdir(folder).catch(ifMissing)) ?? []).filter((name) => name.endsWith(".json")).sort();

function savedIn(record: OpenRecord | ClosedRecord | undefined): (Entry | undefined)[] {
  if (!record) return [];
  return "changes" in record
    ? record.changes.map(({ before }) => before)
    : record.entries.map(([, entry]) => entry);
}

async function read<Kind extends Basics>(file: string): Promise<Kind | undefined> {
  const text = await readFile(file, "utf8").catch(ifMissing);
  if (text === undefined) return undefined;
  const record = tryParseJson(text);
  const version = isObject(record) ? Number(record.version) : NaN;
  if (version === VERSION) return record as Kind;
  if (version > VERSION) {
    throw new UserError("snapshot_too_new", `The snapshot ${file} is from a newer mcpkeep.`, {
      hint: "Upgrade mcpkeep. The file was left as it is.",
    });
  }
  throw new UserError("snapshot_damaged", `The snapshot ${file} is damaged.`, {
    hint: "Its call cannot be undone. Restore the files from a backup.",
  });
}
