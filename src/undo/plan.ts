// Decides what an undo would do, and whether it may. It changes none of the user's files.
import { type BigIntStats, constants } from "node:fs";
import { access, readdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { UndoPreview } from "../ipc/methods/undo.ts";
import type { Blobs, Saver } from "./blobs.ts";
import { type Change, type Entry, isSame } from "./entries.ts";
import { isWithin } from "./paths.ts";
import type { ClosedRecord, Records } from "./records.ts";
import { fingerprintOf, type Scanner, statsOf, statsOfAll } from "./scanner.ts";

/** The call to undo, as the daemon knows it. */
export interface Subject {
  callId: string;
  outcomeUnknown: boolean;
  /** The other calls that have not ended. */
  underWay: string[];
}

/** From what is there now (`before`) to what the call had found (`after`). */
export interface Step extends Change {
  /** The very thing is at this path now, and only has to be moved back. */
  movedFrom?: string;
  /** Another step takes away what is here. */
  movedTo?: string;
  /** Of what was there when the step was planned. */
  fingerprint: string;
}

export interface Plan extends Pick<UndoPreview, "conflicts" | "skipped"> {
  /** Folders come before what they hold. */
  steps: Step[];
}

export interface Stores {
  blobs: Blobs;
  records: Records;
  scanner: Scanner;
}

export async function planUndo(
  stores: Stores,
  record: ClosedRecord,
  subject: Subject,
  saver?: Saver,
): Promise<Plan> {
  const restorable = record.changes.filter(
    ({ before, after }) => before?.kind !== "unsaved" || after?.kind !== "unsaved",
  );
  // With nothing else to put back, the undo must be refused and not pass for done.
  const changes = restorable.length > 0 ? restorable : record.changes;
  const found = await presentAt(changes.map(({ path }) => path));
  const earlier = changes.flatMap(({ before, after }) => [before, after]);
  const now = await stores.scanner.look(found, { saver, earlier });
  // What is back as it was needs nothing, so an undo that was cut short can be run again.
  const pending = changes.filter(({ path, before }) => !isSame(now.get(path), before));
  const steps = pending.map(({ path, before }): Step => {
    const fingerprint = fingerprintOf(found.get(path));
    return { path, before: now.get(path), after: before, fingerprint };
  });
  pairMoves(steps);

  const laterWork = await laterWorkCheck(stores.records, record, subject);
  const planned = new Set(steps.map(({ path }) => path));
  const conflicts = twinsIn(found);
  for (const [index, step] of steps.entries()) {
    const { path } = step;
    const reason =
      laterWork(pending[index] as Change, step.before) ??
      (await obstacleTo(step, stores.blobs)) ??
      (planned.has(dirname(path)) ? undefined : await obstacleInFolder(dirname(path)));
    if (reason) conflicts.push({ path, reason });
    else conflicts.push(...(await strangersIn(step, planned)));
  }
  const moved = new Set(
    steps.flatMap(({ path, movedFrom }) => (movedFrom ? [path, movedFrom] : [])),
  );
  return { steps, conflicts, skipped: record.skipped.filter(({ path = "" }) => !moved.has(path)) };
}

/** What is at these very paths. Something that is reached through a link is somewhere else. */
export async function presentAt(paths: string[]): Promise<Map<string, BigIntStats>> {
  const folders = new Set(paths.map((path) => dirname(path)));
  for (const folder of folders) if (!(await isRealFolder(folder))) folders.delete(folder);
  return statsOfAll(paths.filter((path) => folders.has(dirname(path))));
}

const isRealFolder = async (path: string): Promise<boolean> =>
  (await realpath(`${path}/`).catch(() => undefined)) === path;

/** Where case doesn't count, a file renamed to another case is at both paths: removing one is fatal. */
function twinsIn(found: Map<string, BigIntStats>): Plan["conflicts"] {
  const firsts = new Map<string, string>();
  return [...found].flatMap(([path, { ino }]) => {
    const key = `${ino} ${path.normalize().toLowerCase()}`;
    const twin = firsts.get(key);
    firsts.set(key, twin ?? path);
    return twin ? [{ path, reason: `it is the same file as ${twin}` }] : [];
  });
}

/** Moving back keeps a file's times and attributes, and works for what was too large to save. */
function pairMoves(steps: Step[]): void {
  const inodeOf = (entry: Entry | undefined): string | undefined =>
    entry && "inode" in entry ? entry.inode : undefined;
  const leaving = steps.filter(({ before, after }) => inodeOf(before) && after?.kind !== "folder");
  const sources = new Map(leaving.map((step) => [inodeOf(step.before), step]));
  for (const step of steps) {
    const source = step.before ? undefined : sources.get(inodeOf(step.after));
    if (!source || source.movedTo || !isSame(source.before, step.after)) continue;
    step.movedFrom = source.path;
    source.movedTo = step.path;
  }
}

/** Gives a check that says why a path may hold work which is not the call's. */
async function laterWorkCheck(
  records: Records,
  record: ClosedRecord,
  subject: Subject,
): Promise<(change: Change, now: Entry | undefined) => string | undefined> {
  const running = await Promise.all(subject.underWay.map((callId) => records.findOpen(callId)));
  const overlaps = new Map<string, string>();
  for (const { callId, changes } of await records.alongside(record))
    for (const { path } of changes) overlaps.set(path, callId);

  return ({ path, after, late }, now) => {
    const rival = running.find((other) => other?.roots.some((root) => isWithin(path, root)));
    if (rival) return `call ${rival.callId} is working on it`;
    if (overlaps.has(path)) return `call ${overlaps.get(path)} worked on it at the same time`;
    if (!isSame(now, after)) return `it has been ${now ? "changed" : "removed"} since`;
    if (late) return "it was changed after the call had ended";
    if (subject.outcomeUnknown && record.acrossRestart)
      return "no daemon saw the call end, so the change may be someone else's";
    return undefined;
  };
}

async function obstacleTo(step: Step, blobs: Blobs): Promise<string | undefined> {
  const { path, before, after, movedFrom, movedTo } = step;
  if (movedFrom) return undefined;
  if (after?.kind === "unsaved") return `it was not saved (${after.reason})`;
  if (before?.kind === "unsaved" && !movedTo)
    return `what is there now cannot be saved (${before.reason})`;
  if (after?.kind === "file" && !(await blobs.read(after.hash)))
    return "its saved copy is missing or damaged";
  if (before?.kind === "file" && after && (await statsOf(`${path}-wal`)))
    return "it is a database that a program has open";
  return undefined;
}

async function obstacleInFolder(folder: string): Promise<string | undefined> {
  if (!(await isRealFolder(folder))) return "its folder has been removed or replaced since";
  return access(folder, constants.W_OK | constants.X_OK).then(
    () => undefined,
    () => "its folder cannot be written",
  );
}

/** What others have put into a folder that has to go. */
async function strangersIn(step: Step, planned: Set<string>): Promise<Plan["conflicts"]> {
  if (step.before?.kind !== "folder" || step.after?.kind === "folder") return [];
  const names = await readdir(step.path).catch(() => undefined);
  if (!names) return [{ path: step.path, reason: "it cannot be read" }];
  return names
    .map((name) => join(step.path, name))
    .filter((path) => !planned.has(path))
    .map((path) => ({ path, reason: "it has been added since, to a folder that the call made" }));
}
