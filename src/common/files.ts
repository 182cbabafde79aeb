import { open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "./errors.ts";
import { newId } from "./ids.ts";

/** Puts something made by `make` in the place of `path`, whole or not at all. It follows no link. */
export async function replace(path: string, make: (temp: string) => Promise<void>): Promise<void> {
  const temp = join(dirname(path), newId(".mcpkeep"));
  try {
    await make(temp);
    await rename(temp, path);
  } catch (error) {
    await rm(temp, { force: true });
    throw error;
  }
}

export function writeDurably(path: string, content: string | Buffer, mode = 0o600): Promise<void> {
  return replace(path, async (temp) => {
    const file = await open(temp, "wx", 0o600);
    try {
      await file.writeFile(content);
      if (mode !== 0o600) await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
  });
}

/** Makes the names in a folder outlive a power cut. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** For `.catch`: a file that is not there gives undefined, and any other failure stands. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
  return undefined;
}
