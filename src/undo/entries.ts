import type { FileReport } from "../ipc/shapes/call.ts";
import { ancestorsOf } from "./paths.ts";

/** What is at a path. Where nothing is, there is no entry. */
export type Entry =
  | { kind: "file"; mode: number; hash: string; size: number; inode: string }
  | { kind: "folder"; mode: number }
  | { kind: "link"; target: string }
  /** It can be recognised and moved back, but not made again. A folder's `stamp` is empty. */
  | { kind: "unsaved"; reason: string; inode: string; stamp: string };

export type Tree = Map<string, Entry>;

export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
  /** It was last changed after the call had ended, so not by the call alone. */
  late?: true;
}

export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  return essenceOf(a) === essenceOf(b);
}

function essenceOf(entry: Entry | undefined): string {
  switch (entry?.kind) {
    case undefined:
      return "";
    case "file":
      return `file ${entry.mode} ${entry.hash}`;
    case "folder":
      return `folder ${entry.mode}`;
    case "link":
      return `link ${entry.target}`;
    case "unsaved":
      return `unsaved ${entry.inode} ${entry.stamp}`;
  }
}

/** Folders come before what they hold. Nothing is known of the inside of an unsaved one. */
export function changesBetween(before: Tree, after: Tree): Change[] {
  const isUnsaved = (path: string): boolean =>
    [before.get(path), after.get(path)].some((entry) => entry?.kind === "unsaved" && !entry.stamp);
  return [...new Set([...before.keys(), ...after.keys()])]
    .sort()
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .filter((change) => !isSame(change.before, change.after))
    .filter(({ path }) => !ancestorsOf(path).some(isUnsaved));
}

export function summaryOf(changes: Change[]): NonNullable<FileReport["changed"]> {
  return changes.map(({ path, before, after }) => ({
    path,
    change: before ? (after ? "modified" : "deleted") : "created",
  }));
}

export function unsavedIn(tree: Tree): FileReport["skipped"] {
  return [...tree].flatMap(([path, entry]) =>
    entry.kind === "unsaved" ? [{ path, reason: entry.reason }] : [],
  );
}
