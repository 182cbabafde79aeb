import { existsSync } from "node:fs";
import { join } from "node:path";
import { requireRole } from "../config/lookup.ts";
import type { Params, Result } from "../ipc/methods/index.ts";
import type { Role } from "../ipc/shapes/entry.ts";
import type { HostId } from "../ipc/shapes/hosts.ts";
import { apart } from "./apart.ts";
import { addGateway, switchOff } from "./host-edits.ts";
import { edited } from "./host-files.ts";
import { HOSTS, requireHost } from "./hosts.ts";
import { unfinished } from "./import.ts";
import { writeLauncher } from "./launcher.ts";
import { findSources, homeOf, userFiles, type Whereabouts } from "./locations.ts";
import type { Candidate, Deps } from "./model.ts";
import { planImport } from "./plan.ts";

export async function connect(
  deps: Deps,
  caller: Whereabouts,
  request: Params<"config.connect">,
): Promise<Result<"config.connect">> {
  const { config } = deps;
  const host = requireHost(request.client);
  config.refresh(caller.workspace);
  const role =
    request.role === undefined
      ? undefined
      : requireRole(config.view(caller.workspace), request.role);
  const isDefault = config.home.dir === join(homeOf(caller), ".mcpkeep");
  const gateway = {
    command: writeLauncher(config.home),
    role: request.role,
    home: isDefault && !caller.env.MCPKEEP_HOME ? undefined : config.home.dir,
  };
  const targets = targetsOf(host, caller);
  const [file = ""] = targets;
  const snippet = edited("", file, [addGateway(host, gateway)]);
  const report = { client: host, name: HOSTS[host].name, file, snippet };
  if (request.print) return { ...report, changed: [], duplicates: [], switchedOff: false };

  const duplicates = await duplicatesIn(deps, host, caller, role);
  const changed = await apart("editHostFiles", {
    host,
    caller,
    gateway,
    targets,
    toSwitchOff: request.switchOff ? duplicates : [],
    backupDir: join(config.home.dir, "backups"),
  });
  return {
    ...report,
    changed,
    duplicates: duplicates.map((candidate) => {
      const { file, means } = switchOff(host, candidate);
      return { id: candidate.id, file, means };
    }),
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
async function duplicatesIn(
  deps: Deps,
  host: HostId,
  caller: Whereabouts,
  role: Role | undefined,
): Promise<Candidate[]> {
  const { candidates } = await apart("readSources", findSources([host], caller), caller);
  return planImport(deps, candidates, []).flatMap((planned) => {
    const { id, existing, members } = planned;
    const inRole = !role || role.servers === "all" || role.servers.includes(id);
    const works = existing?.trusted && existing.value?.enabled;
    if (!works || !inRole || unfinished(deps, planned).length > 0) return [];
    return members.filter(({ entry, origin }) => entry.enabled && origin.file !== existing.file);
  });
}
