import { chmod, mkdir, rename, rmdir, symlink, unlink } from "node:fs/promises";
import type { Blobs } from "./blobs.ts";
import { replace, writeDurably } from "../common/files.ts";
import type { Step } from "./plan.ts";

/** Carries out a plan without conflicts. Nothing is removed recursively, and no link is followed. */
export async function restore(steps: Step[], blobs: Blobs): Promise<void> {
  for (const step of steps) await openFolder(step);
  for (const { path, movedFrom } of steps) if (movedFrom) await rename(movedFrom, path);
  for (const step of steps.toReversed()) await finish(step, blobs);
}

/** Every folder that is or will be there can be written until the last pass gives it its mode. */
async function openFolder({ path, before, after }: Step): Promise<void> {
  if (before?.kind === "folder") {
    if ((before.mode & 0o700) !== 0o700) await chmod(path, before.mode | 0o700);
  } else if (after?.kind === "folder") {
    if (before) await unlink(path);
    await mkdir(path, 0o700);
    await chmod(path, after.mode | 0o700);
  }
}

async function finish(step: Step, blobs: Blobs): Promise<void> {
  const { path, before, after, movedFrom, movedTo } = step;
  if (movedFrom) return;
  if (after?.kind === "folder") return chmod(path, after.mode);
  if (before?.kind === "folder") await rmdir(path);
  else if (!after && !movedTo) await unlink(path);

  if (after?.kind === "link") await replace(path, (temp) => symlink(after.target, temp));
  if (after?.kind !== "file") return;
  if (before?.kind === "file" && before.hash === after.hash && !movedTo)
    return chmod(path, after.mode);
  const content = await blobs.read(after.hash);
  if (!content) throw new Error(`the saved copy of ${path} is gone`);
  await writeDurably(path, content, after.mode);
}
