import { homedir } from "node:os";

/** A path as a person types it, with its leading `~` filled in. */
export const fromTilde = (path: string, home = homedir()): string =>
  path.replace(/^~(?=\/|$)/, () => home);

/** The way back: a path in the home directory starts with `~`. */
export function withTilde(path: string): string {
  const home = homedir();
  return `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}
