// A person's copy of a plugin's entry names that version's folder and secrets.
import type { Config } from "../config/config.ts";
import { FileSpace } from "../config/file-space.ts";
import { readText } from "../config/text-file.ts";

/**
 * Whether a file of the user's space, or of a workspace with a trusted entry, holds this name.
 * The text is searched, so that a copy also counts while it is covered or has a mistake in it.
 */
export function isNamedByCopy(config: Config, name: string): boolean {
  const spaces = [new FileSpace("user", config.home.dir), ...config.trustedSpaces()];
  return spaces.some(({ files }) => files.some(({ path }) => holds(path, name)));
}

function holds(file: string, name: string): boolean {
  try {
    return readText(file)?.includes(name) ?? false;
  } catch {
    return false;
  }
}
