import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { MIB } from "../common/limits.ts";
import { scalar } from "./sqlite.ts";

export interface Retention {
  maxAgeMs: number;
  maxBytes: number;
}

// One step is short, because calls that change things wait for the writer.
const STEP_ROWS = 2000;
const STEP_BYTES = 16 * MIB;

interface Candidate {
  seq: number;
  ended_at: number;
  bytes: number;
}

/** Drops some of the oldest ended calls, if they are too old or take too much room. False when done. */
export function pruneStep(db: DatabaseSyncInstance, retention: Retention): boolean {
  const cutoff = Date.now() - retention.maxAgeMs;
  let excess = Math.min(usedBytes(db) - retention.maxBytes, STEP_BYTES);
  const oldest = db.prepare(`
    SELECT seq, ended_at,
      100 + octet_length(detail) + octet_length(arguments) + ifnull(octet_length(result), 0) AS bytes
    FROM calls WHERE ended_at IS NOT NULL ORDER BY seq LIMIT ${STEP_ROWS}`);
  const doomed: number[] = [];
  for (const { seq, ended_at, bytes } of oldest.all() as Candidate[]) {
    if (excess <= 0 && ended_at >= cutoff) continue;
    doomed.push(seq);
    excess -= bytes;
  }
  if (doomed.length === 0) return false;
  const drop = db.prepare("DELETE FROM calls WHERE seq IN (SELECT value FROM json_each(?))");
  drop.run(JSON.stringify(doomed));
  return true;
}

/** Clears what no call refers to, and gives free pages back to the disk. */
export function tidy(db: DatabaseSyncInstance): void {
  db.exec(`
    DELETE FROM origins WHERE NOT EXISTS (SELECT 1 FROM calls WHERE origin = origins.id);
    DELETE FROM facts WHERE expires_at < ${Date.now()};
    PRAGMA incremental_vacuum(16384)`);
}

export function usedBytes(db: DatabaseSyncInstance): number {
  const pragma = (name: string): number => Number(scalar(db, `PRAGMA ${name}`));
  return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
}
