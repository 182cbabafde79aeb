// The journal's writer thread. Commits, syncs and retention wait for the disk here, so that the
// daemon's event loop never does.
import { parentPort, workerData } from "node:worker_threads";
import { type ErrorInfo, errorInfo } from "../common/errors.ts";
import { releaseMemoryWhenIdle } from "../common/idle-memory.ts";
import { MIB } from "../common/limits.ts";
import { Bulk } from "./bulk.ts";
import { pruneStep, type Retention, tidy, usedBytes } from "./retention.ts";
import { SCHEMA_VERSION, type Writes, WRITES } from "./schema.ts";
import { connect, isDamage, journalError } from "./sqlite.ts";

export interface WriterSetup {
  file: string;
  retention: Retention;
}
export type WriterRequest = { writes: Writes; sync: boolean } | "close";
/** One for each batch: what went wrong, or null. */
export type WriterReply = ErrorInfo | null;

const PRUNE_EVERY_MS = 3_600_000;
const SIZE_CHECK_MS = 2000;

const { file, retention } = workerData as WriterSetup;
const db = connect(file);
db.exec(`
  PRAGMA fullfsync = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA wal_autocheckpoint = 4000;
  PRAGMA journal_size_limit = ${64 * MIB}`);
const bulks = new Map(Object.entries(WRITES).map(([name, write]) => [name, new Bulk(db, write)]));
const begin = db.prepare("BEGIN IMMEDIATE");
const end = db.prepare("COMMIT");

let syncing: boolean | undefined;
let damage: ErrorInfo | undefined;
let sizeCheckedAt = 0;
let pruning = false;

function commit(writes: Writes, sync: boolean): void {
  if (sync !== syncing) db.exec(`PRAGMA synchronous = ${sync ? "FULL" : "NORMAL"}`);
  begin.run();
  // A commit that changes no page syncs nothing, not even the unsynced commits before it.
  if (sync && !syncing) db.exec(`PRAGMA user_version = ${SCHEMA_VERSION}`);
  syncing = sync;
  for (const [name, values] of Object.entries(writes)) bulks.get(name)?.run(values);
  end.run();
}

/** Runs `work` unless the file is known to be damaged: nothing more is written into such a file. */
function attempt(work: () => void): WriterReply {
  if (damage) return damage;
  try {
    work();
    return null;
  } catch (error) {
    if (db.isTransaction) db.exec("ROLLBACK");
    syncing = undefined;
    const info = errorInfo(journalError(file, error));
    if (isDamage(error)) damage = info;
    return info;
  }
}

function prune(): void {
  pruning = false;
  if (!db.isOpen) return;
  attempt(() => {
    pruning = pruneStep(db, retention);
    if (pruning) setImmediate(prune);
    else tidy(db);
  });
}

function pruneIfTooLarge(): void {
  if (pruning || performance.now() - sizeCheckedAt < SIZE_CHECK_MS) return;
  sizeCheckedAt = performance.now();
  if (usedBytes(db) > retention.maxBytes) prune();
}

parentPort?.on("message", (request: WriterRequest) => {
  if (request === "close") {
    // So that the one file is a whole backup.
    attempt(() => db.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
    db.close();
    return parentPort?.close();
  }
  parentPort?.postMessage(attempt(() => commit(request.writes, request.sync)));
  attempt(pruneIfTooLarge);
});
setTimeout(prune, 1000).unref();
setInterval(() => pruning || prune(), PRUNE_EVERY_MS).unref();
releaseMemoryWhenIdle();
