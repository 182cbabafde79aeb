// From the paths that a call names to the places on disk that have to be watched.
import { lstat, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { fromTilde } from "../common/tilde.ts";
import type { ResolvedServer } from "../config/model.ts";
import { argumentValues, type NamedPath } from "./named-paths.ts";
import { ancestorsOf } from "./paths.ts";

const MAX_LINK_HOPS = 40;

interface Place {
  /** No link leads to it. Where the path does not exist, this is its first missing part. */
  path: string;
  missingParts: number;
  /** The links that the path itself is, on the way there. */
  links: string[];
}

/** None lies within another. A relative path is looked for in every folder that the server has. */
export async function rootsOf(named: NamedPath[], server: ResolvedServer): Promise<string[]> {
  const roots = new Set<string>();
  let folders: string[] | undefined;
  for (const { text, guessed } of named) {
    const path = expand(text);
    if (path === undefined) continue;
    const bases = isAbsolute(path) ? ["/"] : (folders ??= await foldersOf(server));
    for (const base of bases) {
      const place = await locate(resolve(base, path));
      const couldBeNew = base === "/" && place.missingParts === 1 && dirname(place.path) !== "/";
      if (guessed && place.missingParts > 0 && !couldBeNew) continue;
      for (const root of [...place.links, place.path]) roots.add(root);
    }
  }
  return [...roots].filter((root) => !ancestorsOf(root).some((folder) => roots.has(folder)));
}

function expand(text: string): string | undefined {
  if (!text.startsWith("file:")) return fromTilde(text);
  try {
    return fileURLToPath(text);
  } catch {
    return undefined; // It is on another host.
  }
}

async function foldersOf({ launch, root }: ResolvedServer): Promise<string[]> {
  if (launch.type !== "stdio") return [];
  const folders = new Set(root === undefined ? [] : [root]);
  for (const word of argumentValues(launch)) {
    const path = resolve(launch.cwd, expand(word) ?? word);
    if ((await stat(path).catch(() => undefined))?.isDirectory()) folders.add(path);
  }
  return [...folders.add(launch.cwd)];
}

async function locate(path: string, hops = MAX_LINK_HOPS): Promise<Place> {
  const real = await realpath(path).catch(() => undefined);
  if (real === path) return { path, missingParts: 0, links: [] };
  const parent = await locate(dirname(path), hops);
  if (parent.missingParts > 0) return { ...parent, missingParts: parent.missingParts + 1 };

  // Servers and file systems take the two Unicode spellings of a name for the same.
  const name = basename(path);
  for (const spelling of new Set([name, name.normalize("NFC"), name.normalize("NFD")])) {
    const found = join(parent.path, spelling);
    const stats = await lstat(found).catch(() => undefined);
    if (!stats) continue;
    // Where case doesn't count, `real` has the name as it is on disk.
    if (!stats.isSymbolicLink() || hops === 0)
      return { path: real ?? found, missingParts: 0, links: [] };
    const target = await locate(resolve(parent.path, await readlink(found)), hops - 1);
    return { ...target, links: [found, ...target.links] };
  }
  return { path: join(parent.path, name), missingParts: 1, links: [] };
}
