import type { Context } from "./context.ts";

/** Runs a person's work that connects to a server, which may first need them to log in. */
export function withLogin<T>(
  _context: Context,
  _serverId: string,
  work: () => Promise<T>,
): Promise<T> {
  return work();
}
