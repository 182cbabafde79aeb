import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Home } from "../common/home.ts";
import { setValues } from "../config/jsonc-edit.ts";
import { requireRole } from "../config/lookup.ts";
import { editText, readText } from "../config/text-file.ts";
import type { Params, Result } from "../ipc/methods/index.ts";
import type { Role } from "../ipc/shapes/entry.ts";
import type { HostId } from "../ipc/shapes/hosts.ts";
import {
  MAX_HOST_FILE_BYTES,
  objectAt,
  parseDocument,
  parseToml,
  valueAt,
  withValue,
} from "./documents.ts";
import { addGateway, type Edit, switchOff, type SwitchOff } from "./host-edits.ts";
import { HOSTS, requireHost } from "./hosts.ts";
import { unfinished } from "./import.ts";
import { writeLauncher } from "./launcher.ts";
import { findSources, homeOf, sourceAt, userFiles, type Whereabouts } from "./locations.ts";
import type { Deps } from "./model.ts";
import { planImport } from "./plan.ts";
import { readSources } from "./read.ts";
import { firstFree } from "./secret-names.ts";
import { setTomlValue } from "./toml-edit.ts";

type Report = Result<"config.connect">;

export function connect(
  deps: Deps,
  caller: Whereabouts,
  request: Params<"config.connect">,
): Report {
  const { config } = deps;
  const host = requireHost(request.client);
  config.refresh(caller.workspace);
  const role =
    request.role === undefined
      ? undefined
      : requireRole(config.view(caller.workspace), request.role);
  const isDefault = config.home.dir === join(homeOf(caller), ".mcpkeep");
  const gateway = addGateway(host, {
    command: writeLauncher(config.home),
    role: request.role,
    home: isDefault && !caller.env.MCPKEEP_HOME ? undefined : config.home.dir,
  });
  const targets = targetsOf(host, caller);
  const [file = ""] = targets;
  const snippet = edited("", file, [gateway]);
  const report = { client: host, name: HOSTS[host].name, file, snippet };
  if (request.print) return { ...report, changed: [], duplicates: [], switchedOff: false };

  const duplicates = duplicatesIn(deps, host, caller, role);
  const edits = new Map(targets.map((target) => [target, [gateway]]));
  for (const { file, edit } of request.switchOff ? duplicates : []) {
    edits.set(file, [...(edits.get(file) ?? []), edit]);
  }
  // A file that can't take its edits stops this before any is written.
  const ready = [...edits].map(([file, own]) => ({ file, edit: prepared(file, own) }));
  return {
    ...report,
    changed: ready.flatMap(({ file, edit }) => write(file, edit, config.home, caller)),
    duplicates: duplicates.map(({ id, file, means }) => ({ id, file, means })),
    switchedOff: request.switchOff === true,
  };
}

/** Cline has a file for its extension and one for its command, so each that exists is a target. */
function targetsOf(host: HostId, caller: Whereabouts): string[] {
  const files = userFiles(host, caller).slice(0, host === "vscode" ? 1 : undefined);
  const existing = files.filter((file) => existsSync(file));
  return existing.length > 0 ? existing : files.slice(0, 1);
}

/** The host's running entries that its agents will get from the gateway, in working order. */
function duplicatesIn(
  deps: Deps,
  host: HostId,
  caller: Whereabouts,
  role: Role | undefined,
): (SwitchOff & { id: string })[] {
  const { candidates } = readSources(findSources([host], caller), caller);
  return planImport(deps, candidates, []).flatMap((planned) => {
    const { id, existing, members } = planned;
    const inRole = !role || role.servers === "all" || role.servers.includes(id);
    const works = existing?.trusted && existing.value?.enabled;
    if (!works || !inRole || unfinished(deps, planned).length > 0) return [];
    return members
      .filter(({ entry, origin }) => entry.enabled && origin.file !== existing.file)
      .map((member) => ({ id: member.id, ...switchOff(host, member) }));
  });
}

function edited(text: string, file: string, edits: Edit[]): string {
  const { data: before, json } = parseDocument(text, file);
  let data = before;
  const paths = new Map<string, string[]>();
  for (const edit of edits) {
    for (const [path, value] of edit(data)) {
      if (isDeepStrictEqual(valueAt(data, path), value)) continue;
      data = objectAt(withValue(data, path, value));
      // Each change parses the file again, so a new object goes in whole.
      const isNew = (_key: string, at: number): boolean =>
        valueAt(before, path.slice(0, at + 1)) === undefined;
      const changed = json ? path.slice(0, path.findIndex(isNew) + 1 || undefined) : path;
      paths.set(JSON.stringify(changed), changed);
    }
  }
  const changes = [...paths.values()].map((path): [string[], unknown] => [
    path,
    valueAt(data, path),
  ]);
  if (json) return setValues(text, changes);
  const after = changes.reduce((now, [path, value]) => setTomlValue(now, path, value), text);
  parseToml(after, file);
  return after;
}

/** What a file's text becomes. It is worked out now, and again only if the file changes meanwhile. */
function prepared(file: string, edits: Edit[]): (text: string) => string {
  const seen = readText(file, MAX_HOST_FILE_BYTES) ?? "";
  const result = edited(seen, file, edits);
  return (text) => (text === seen ? result : edited(text, file, edits));
}

function write(
  file: string,
  edit: (text: string) => string,
  home: Home,
  caller: Whereabouts,
): Report["changed"] {
  // A project's file may be kept out of its repository, and a copy beside it would not be.
  const dir = sourceAt(file, caller).project ? join(home.dir, "backups") : dirname(file);
  const spare = firstFree(join(dir, `${basename(file)}.mcpkeep-backup`), (at) => !existsSync(at));
  let changed: Report["changed"] = [];
  const change = (before: string | undefined): string => {
    const after = edit(before ?? "");
    if (after === before) return after;
    if (before !== undefined) editText(spare, () => before, MAX_HOST_FILE_BYTES);
    changed = [{ file, backup: before === undefined ? undefined : spare }];
    return after;
  };
  editText(file, change, MAX_HOST_FILE_BYTES);
  return changed;
}
