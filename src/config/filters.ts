import picomatch from "picomatch";
import type { Role } from "../ipc/shapes/entry.ts";
import type { ConfiguredServer } from "./model.ts";

type Filter = (toolName: string) => boolean;

const NO_ROLE = {};
const filters = new WeakMap<ConfiguredServer, WeakMap<object, Filter>>();

/** Which of a server's tools a caller gets. Whether its role has the server at all is not asked here. */
export function toolFilter(server: ConfiguredServer, role: Role | undefined): Filter {
  let byRole = filters.get(server);
  if (!byRole) filters.set(server, (byRole = new WeakMap()));
  let filter = byRole.get(role ?? NO_ROLE);
  if (!filter) byRole.set(role ?? NO_ROLE, (filter = compile(server, role)));
  return filter;
}

function compile({ id, entry }: ConfiguredServer, role: Role | undefined): Filter {
  if (!entry.capabilities.tools) return () => false;
  const allowed = anyOf(entry.allowTools);
  const denied = anyOf(entry.denyTools);
  // An id may hold dots or glob characters itself, so it is also tried as plain text.
  const roleGlobs = role?.denyTools ?? [];
  const own = roleGlobs.filter((glob) => glob.startsWith(`${id}.`));
  const deniedByName = anyOf(own.map((glob) => glob.slice(id.length + 1)));
  const deniedByGlob = anyOf(roleGlobs);
  return (name) =>
    allowed(name) && !denied(name) && !deniedByName(name) && !deniedByGlob(`${id}.${name}`);
}

function anyOf(globs: string[]): Filter {
  if (globs.includes("*")) return () => true;
  const options = { bash: true, dot: true, nonegate: true, noextglob: true };
  const matchers = globs.filter(Boolean).map((glob) => picomatch(flat(glob), options));
  return (name) => matchers.some((matches) => matches(flat(name)));
}

// Names are no paths: to a glob, "/" must be a character like any other.
const flat = (name: string): string => name.replaceAll("/", "\u2215");
