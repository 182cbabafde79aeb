import { existsSync, statSync } from "node:fs";
import { errorInfo, type ErrorInfo, UserError } from "../common/errors.ts";
import { shellWord } from "../common/shell.ts";
import { compactEntry } from "../config/compact.ts";
import { mapFields } from "../config/fields.ts";
import { maskEntry, replaceSecrets, secretsIn } from "../config/secrecy.ts";
import { parseTemplate } from "../config/variables.ts";
import { Writer } from "../config/writer.ts";
import type { Params, Result } from "../ipc/methods/index.ts";
import type { Entry, Problem } from "../ipc/shapes/entry.ts";
import { HOST_IDS } from "../ipc/shapes/hosts.ts";
import { clientsHint, hostNamed } from "./hosts.ts";
import { callersPath, findSources, type Source, sourceAt, type Whereabouts } from "./locations.ts";
import type { Deps } from "./model.ts";
import { openReceipts, planImport, type Planned, sourceKey } from "./plan.ts";
import { readSources } from "./read.ts";
import { firstFree, scopeOf, secretName } from "./secret-names.ts";

type Report = Result<"config.import">;
type Imported = Report["servers"][number];

export async function importServers(
  deps: Deps,
  caller: Whereabouts,
  { from, dialect, dryRun }: Params<"config.import">,
): Promise<Report> {
  const { candidates, ...findings } = readSources(sourcesOf(from, caller), caller, dialect);
  const report: Report = { servers: [], projectServers: [], ...findings };
  const plan = planImport(deps, candidates, report.problems);
  for (const planned of plan) {
    const [{ id, origin }] = planned.members;
    const failure = dryRun || planned.existing ? undefined : await save(deps, planned, report);
    if (failure) {
      const message = `It was not imported. ${failure.message}`;
      report.problems.push({ file: origin.file, server: id, message });
    } else {
      report.problems.push(...unfinished(deps, planned));
    }
    const isClaudes = planned.members.every((one) => one.origin.project && !one.origin.shared);
    report[isClaudes ? "projectServers" : "servers"].push(described(planned, failure));
  }
  return report;
}

/** What stands between an imported entry and working as it did. */
export function unfinished({ secrets }: Deps, { members: [first] }: Planned): Problem[] {
  const stored = new Set(first.inputs.size > 0 ? secrets.list().map(({ name }) => name) : []);
  const prompts = [...first.inputs]
    .filter(([, secret]) => !stored.has(secret))
    .map(
      ([input, secret]) =>
        `Its editor asked you for ${input}. Store that with \`mcpkeep secret set ${shellWord(secret)}\`.`,
    );
  const message = [...first.lacks, ...prompts].join(" ");
  return message ? [{ file: first.origin.file, server: first.id, message }] : [];
}

function sourcesOf(from: string | undefined, caller: Whereabouts): Source[] {
  if (from === undefined) return findSources(HOST_IDS, caller);
  const host = hostNamed(from);
  if (host) return findSources([host], caller);
  const file = callersPath(from, caller);
  if (!existsSync(file)) {
    throw new UserError("file_not_found", `There is no file ${file}, and no such client.`, {
      hint: clientsHint(from),
    });
  }
  if (!statSync(file).isDirectory()) return [sourceAt(file, caller)];
  throw new UserError("invalid_params", `${file} is a folder.`, {
    hint: "For a project's servers, run `mcpkeep import` there. For an export, follow its SETUP.txt.",
  });
}

/** Secrets go first and the entry last, so that whatever fails, a repeat finishes the job. */
async function save(deps: Deps, planned: Planned, report: Report): Promise<ErrorInfo | undefined> {
  const { id, workspace, fingerprint, members } = planned;
  try {
    const entry = await withSecretsStored(deps, planned, report);
    const writer = new Writer(deps.config, workspace);
    const place = writer.placeFor("server", id, workspace === undefined ? "user" : "workspace");
    if (place.exists) {
      throw new UserError("already_exists", `${place.file} appeared meanwhile.`, { hint: "" });
    }
    openReceipts(deps.config).update((receipts) => [
      ...receipts.filter((old) => old.id !== id || old.workspace !== workspace),
      { workspace, id, fingerprint, sources: members.map(sourceKey) },
    ]);
    writer.write(place, isPersonsOwn(planned) ? entry : undefined, () => compactEntry(entry));
    return undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return errorInfo(error);
  }
}

/** A stored secret is never replaced: its name is reused only for the very same value. */
async function withSecretsStored(
  { secrets }: Deps,
  { id, workspace, entry }: Planned,
  report: Report,
): Promise<Entry> {
  const names = new Map<string, string>();
  for (const secret of secretsIn(entry)) {
    if (names.has(secret.value)) continue;
    // A keychain that hangs is waited for once.
    if (report.error) throw new UserError(report.error.code, report.error.message, report.error);
    try {
      const stem = secretName(scopeOf(workspace), id, secret);
      const stored = new Map<string, string | undefined>();
      for (const { name } of secrets.list()) {
        if (name.startsWith(stem)) stored.set(name, await secrets.get(name).catch(() => undefined));
      }
      const name = firstFree(stem, (at) => !stored.has(at) || stored.get(at) === secret.value);
      if (!stored.has(name)) await secrets.set(name, secret.value);
      names.set(secret.value, name);
    } catch (error) {
      if (error instanceof UserError && error.code !== "invalid_secret") {
        report.error = errorInfo(error);
      }
      throw error;
    }
  }
  return replaceSecrets(entry, ({ value }) => `\${secret:${names.get(value)}}`);
}

const isPersonsOwn = ({ members }: Planned): boolean =>
  members.some(({ origin }) => !origin.shared);

function described(planned: Planned, failure: ErrorInfo | undefined): Imported {
  const { id, workspace, members, existing, notes } = planned;
  const saved = maskEntry(planned.entry);
  const [{ spellings }] = members;
  const asInHost = (text: string): string =>
    parseTemplate(text)
      .map((part) => {
        const ours = text.slice(part.start, part.end);
        return part.kind === "text" ? part.text : (spellings.get(ours) ?? ours);
      })
      .join("");
  const transport = mapFields(saved.transport, (text, { group }) =>
    ["command", "args", "url"].includes(group) ? asInHost(text) : text,
  );
  return {
    id,
    definition: { ...saved, transport },
    saved,
    status: existing ? "present" : failure ? "held" : "added",
    workspace,
    needsTrust: existing ? !existing.trusted : !failure && !isPersonsOwn(planned),
    sources: members.map(({ id, origin: { host, file } }) => ({ host, file, id })),
    notes: existing
      ? differences(planned.entry, existing.value)
      : [...new Set([...notes, ...members.flatMap((one) => one.notes)])],
  };
}

/** What its host gave it unasked, and the entry that we already have does not. */
function differences({ transport: theirs }: Entry, ours: Entry | undefined): string[] {
  const own = ours?.transport;
  if (theirs.type !== "stdio" || own?.type !== "stdio") return [];
  return (["cwd", "inheritEnv"] as const)
    .filter((name) => theirs[name] !== undefined && own[name] === undefined)
    .map(
      (name) => `To run as it did there, ours needs "${name}": ${JSON.stringify(theirs[name])}.`,
    );
}
