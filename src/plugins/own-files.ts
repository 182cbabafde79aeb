// Many servers keep their data beside their code. An update must not lose it.
import { lstatSync } from "node:fs";
import { link, lstat, lutimes, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { isMissing } from "../config/text-file.ts";

/** The time that every unpacked file and link is given. One with any other was written by the plugin. */
const SHIPPED = new Date("2000-01-01T00:00:00Z");
/** What runtimes build for one version's code. */
const CACHES = new Set([".venv", "__pycache__", "node_modules"]);

export const markShipped = (file: string): Promise<void> => lutimes(file, SHIPPED, SHIPPED);

/**
 * As hard links, so that what a call still writes to them on the old version is kept too. Where the
 * new version has something of the same name, that wins, and the old one gets a number.
 */
export async function carryOwnFiles(from: string, to: string): Promise<void> {
  for (const found of (await readdir(from, { withFileTypes: true }).catch(passOver)) ?? []) {
    const source = join(from, found.name);
    const isTaken = (path: string): boolean => {
      const there = lstatSync(path, { throwIfNoEntry: false });
      return there !== undefined && !(there.isDirectory() && found.isDirectory());
    };
    let target = join(to, found.name);
    for (let number = 1; isTaken(target); number++)
      target = join(to, `${found.name}.old-${number}`);
    const carry = async (): Promise<void> => {
      if ((await lstat(source)).mtime.getTime() === SHIPPED.getTime()) return;
      await mkdir(to, { recursive: true, mode: 0o700 });
      await (found.isFile() ? link(source, target) : symlink(await readlink(source), target));
    };
    if (found.isFile() || found.isSymbolicLink()) await carry().catch(passOver);
    else if (found.isDirectory() && !CACHES.has(found.name)) await carryOwnFiles(source, target);
  }
}

/** A file may have gone meanwhile. */
function passOver(error: unknown): undefined {
  if (isMissing(error)) return undefined;
  throw error;
}
