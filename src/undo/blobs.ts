import { subtle } from "node:crypto";
import { rmSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { syncFolder, writeDurably } from "../common/files.ts";

const HASH = /^[\da-f]{64}$/;
const ABANDONED_MS = 3_600_000;

/** Off the event loop, however large the content. */
export async function hashOf(content: Buffer): Promise<string> {
  return Buffer.from(await subtle.digest("SHA-256", content)).toString("hex");
}

/** Stores contents for one snapshot, and keeps them from being swept until that is recorded. */
export interface Saver {
  hold(hash: string): void;
  /** False if no such content is stored. */
  reuse(hash: string): Promise<boolean>;
  save(hash: string, content: Buffer): Promise<void>;
  sync(): Promise<void>;
}

/** The contents of saved files, each once, under its hash. */
export class Blobs {
  /** Since the last sweep. */
  addedBytes = 0;

  readonly #dir: string;
  readonly #holds = new Set<Set<string>>();
  /** Every hold that there has been since a sweep began. */
  #holdsInSweep: Set<string>[] | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  async saving<Result>(work: (saver: Saver) => Promise<Result>): Promise<Result> {
    const held = new Set<string>();
    const hold = (hash: string): void => void held.add(hash);
    const reuse = async (hash: string): Promise<boolean> => {
      hold(hash);
      return (await stat(join(this.#dir, hash)).catch(() => undefined)) !== undefined;
    };
    const save = async (hash: string, content: Buffer): Promise<void> => {
      if (await reuse(hash)) return;
      await writeDurably(join(this.#dir, hash), content);
      this.addedBytes += content.length;
    };
    const sync = async (): Promise<void> => (held.size > 0 ? syncFolder(this.#dir) : undefined);
    this.#holds.add(held);
    this.#holdsInSweep?.push(held);
    return work({ hold, reuse, save, sync }).finally(() => this.#holds.delete(held));
  }

  /** Undefined if it is missing or damaged. */
  async read(hash: string): Promise<Buffer | undefined> {
    const content = await readFile(join(this.#dir, hash)).catch(() => undefined);
    return content && (await hashOf(content)) === hash ? content : undefined;
  }

  /** Removes every content that `findNeeded` doesn't name, and that no snapshot is using. */
  async sweep(findNeeded: () => Promise<Set<string>>): Promise<void> {
    const holds = (this.#holdsInSweep = [...this.#holds]);
    this.addedBytes = 0;
    try {
      const needed = await findNeeded();
      for (const name of await readdir(this.#dir)) {
        if (needed.has(name)) continue;
        const stats = await stat(join(this.#dir, name)).catch(() => undefined);
        const inUse = HASH.test(name)
          ? holds.some((held) => held.has(name))
          : !stats || Date.now() - stats.mtimeMs < ABANDONED_MS;
        // In the same turn as the check, so that no snapshot comes to rely on it in between.
        if (!inUse) rmSync(join(this.#dir, name), { force: true });
      }
    } finally {
      this.#holdsInSweep = undefined;
    }
  }
}
