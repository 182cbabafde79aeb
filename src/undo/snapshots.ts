import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../common/errors.ts";
import type { Home } from "../common/home.ts";
import type { Logger } from "../common/logger.ts";
import type { ResolvedServer } from "../config/model.ts";
import type { FileReport } from "../ipc/shapes/call.ts";
import { Blobs } from "./blobs.ts";
import { type Change, changesBetween, summaryOf, type Tree, unsavedIn } from "./entries.ts";
import { MAX_NAMED_PATHS, MAX_RECORDS, MAX_TOTAL_BYTES } from "./limits.ts";
import type { NamedPath } from "./named-paths.ts";
import { ancestorsOf, isWithin } from "./paths.ts";
import type { Stores } from "./plan.ts";
import { type ClosedRecord, type OpenRecord, Records } from "./records.ts";
import { rootsOf } from "./roots.ts";
import { Scanner, statsOf } from "./scanner.ts";

/** A comparison this soon after the reply has seen the call's work and nobody else's. */
const PROMPT_MS = 100;
const MAX_REMEMBERED_REPORTS = 10_000;
const SYSTEM_FOLDERS = ["/dev", "/proc", "/sys"];

const notCovered = (reason: string): FileReport => ({ covered: [], skipped: [{ reason }] });

/** Takes a snapshot before a call, and records afterwards what the call changed. */
export class Snapshots implements Stores {
  readonly blobs: Blobs;
  readonly records: Records;
  readonly scanner = new Scanner((path) => this.#whyOffLimits(path) !== undefined);

  readonly #homeDir: string;
  readonly #folders: string[];
  readonly #log: Logger;
  /** Why nothing was saved for a call that is still under way. */
  readonly #unrecorded = new Map<string, FileReport>();
  #pruning: Promise<void> | undefined;

  static async load(dir: string, home: Home, log: Logger): Promise<Snapshots> {
    return new Snapshots(dir, await realpath(home.dir), log);
  }

  private constructor(dir: string, homeDir: string, log: Logger) {
    this.blobs = new Blobs(join(dir, "blobs"));
    this.records = new Records(dir);
    this.#folders = [join(dir, "blobs"), ...this.records.folders];
    this.#homeDir = homeDir;
    this.#log = log;
  }

  take(callId: string, named: NamedPath[], server: ResolvedServer): Promise<FileReport> {
    return this.#take(callId, named, server).catch((error: unknown) =>
      this.#remember(callId, this.#failed(callId, "its files could not be saved", error)),
    );
  }

  async compare(callId: string, endedAt: number): Promise<FileReport> {
    const unrecorded = this.#unrecorded.get(callId);
    this.#unrecorded.delete(callId);
    try {
      return unrecorded ?? (await this.#compare(callId, endedAt));
    } catch (error) {
      return this.#failed(callId, "its changes could not be recorded", error);
    }
  }

  /** Never rejects. */
  prune(): Promise<void> {
    return (this.#pruning ??= this.blobs
      .sweep(() => this.records.prune())
      .catch((err: unknown) => this.#log.warn({ err }, "old snapshots could not be removed"))
      .finally(() => (this.#pruning = undefined)));
  }

  pruneIfDue(): void {
    const grown = Math.max(
      this.blobs.addedBytes / MAX_TOTAL_BYTES,
      this.records.added / MAX_RECORDS,
    );
    if (grown > 0.1) void this.prune();
  }

  async #take(callId: string, named: NamedPath[], server: ResolvedServer): Promise<FileReport> {
    const startedAt = Date.now();
    const roots: string[] = [];
    const skipped: FileReport["skipped"] = [];
    if (named.length > MAX_NAMED_PATHS)
      return this.#remember(callId, notCovered(`it names more than ${MAX_NAMED_PATHS} paths`));
    for (const path of await rootsOf(named, server)) {
      const reason = this.#whyOffLimits(path);
      if (reason) skipped.push({ path, reason });
      else roots.push(path);
    }
    if (roots.length === 0) {
      if (skipped.length === 0) skipped.push({ reason: "no file is named in its arguments" });
      return this.#remember(callId, { covered: [], skipped });
    }

    // Each time, because someone in need of room may have removed them.
    await Promise.all(this.#folders.map((dir) => mkdir(dir, { recursive: true, mode: 0o700 })));
    return this.blobs.saving(async (saver) => {
      const tree = await this.scanner.scan(roots, { saver });
      skipped.push(...unsavedIn(tree));
      const record = { callId, startedAt, roots, skipped, entries: [...tree] };
      await Promise.all([saver.sync(), this.records.open(record)]);
      return { covered: this.#covered(record, tree), skipped };
    });
  }

  #remember(callId: string, unrecorded: FileReport): FileReport {
    if (this.#unrecorded.size === MAX_REMEMBERED_REPORTS) this.#unrecorded.clear();
    this.#unrecorded.set(callId, unrecorded);
    return unrecorded;
  }

  async #compare(callId: string, endedAt: number): Promise<FileReport> {
    const open = await this.records.findOpen(callId);
    const record = open ? await this.#close(open, endedAt) : await this.records.findClosed(callId);
    if (!record) return notCovered("no snapshot was kept");
    const { covered, skipped, changes } = record;
    const wentOn = endedAt > record.endedAt && "what it did between its end and its late reply";
    return {
      covered,
      skipped: wentOn ? [...skipped, { reason: wentOn }] : skipped,
      changed: summaryOf(changes),
    };
  }

  async #close(open: OpenRecord, endedAt: number): Promise<ClosedRecord> {
    const { callId, startedAt, roots } = open;
    const before = new Map(open.entries);
    const after = await this.scanner.scan(roots, { earlier: before.values() });
    const changes = changesBetween(before, after);
    const closedAt = Date.now();
    if (closedAt - endedAt > PROMPT_MS)
      for (const change of changes) if ((await changedAt(change)) > endedAt) change.late = true;
    const known = new Set(open.skipped.map(({ path }) => path));
    const skipped = [...open.skipped, ...unsavedIn(after).filter(({ path }) => !known.has(path))];
    const acrossRestart = startedAt < performance.timeOrigin;
    const covered = this.#covered(open, before, after);
    const record = {
      callId,
      startedAt,
      endedAt,
      closedAt,
      acrossRestart,
      covered,
      skipped,
      changes,
    };
    await this.blobs.saving((saver) => {
      // A sweep can miss a record as it passes from open to closed.
      for (const { before: saved } of changes) if (saved?.kind === "file") saver.hold(saved.hash);
      return this.records.close(record);
    });
    this.pruneIfDue();
    return record;
  }

  /** A relative path is watched in the private folder too, which is rarely what it meant. */
  #covered({ roots, skipped }: OpenRecord, ...trees: Tree[]): string[] {
    const meant = roots.filter(
      (root) => !isWithin(root, this.#homeDir) || trees.some((tree) => tree.has(root)),
    );
    const left = new Set(skipped.map(({ path }) => path));
    return (meant.length > 0 ? meant : roots).filter((root) => !left.has(root));
  }

  /** The servers' private folders are the only part of the home that a call may be undone in. */
  #whyOffLimits(path: string): string | undefined {
    if (isWithin(path, this.#homeDir) && !isWithin(path, join(this.#homeDir, "data")))
      return "mcpkeep's own files are never saved or put back";
    return SYSTEM_FOLDERS.some((dir) => isWithin(path, dir)) ? "not a regular file" : undefined;
  }

  #failed(callId: string, what: string, err: unknown): FileReport {
    this.#log.error({ callId, err }, what);
    return notCovered(`${what}: ${messageOf(err)}`);
  }
}

/** For something that is gone, when the folder it was in last changed. */
async function changedAt({ path }: Change): Promise<number> {
  for (const each of [path, ...ancestorsOf(path)]) {
    const stats = await statsOf(each);
    if (stats) return Number(stats.ctimeMs);
  }
  return Infinity;
}
