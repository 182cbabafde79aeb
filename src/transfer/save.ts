// Carries out an import. Secrets go first and entries last, so that a repeat finishes what failed.
import { setImmediate as otherWork } from "node:timers/promises";
import type { Secrets } from "../auth/secrets.ts";
import { UserError } from "../common/errors.ts";
import { compactEntry } from "../config/compact.ts";
import type { Config } from "../config/config.ts";
import { replaceSecrets, secretsIn } from "../config/secrecy.ts";
import { Writer } from "../config/writer.ts";
import type { Entry } from "../ipc/shapes/entry.ts";
import type { Deps } from "./model.ts";
import { isPersonsOwn, openReceipts, type Planned, sourceKey } from "./plan.ts";
import { firstFree, scopeOf, secretName } from "./secret-names.ts";

interface Outcome {
  failures: Map<Planned, UserError>;
  /** Why the secret store could not be used. */
  storeFailure: UserError | undefined;
}

export async function save({ config, secrets }: Deps, plan: Planned[]): Promise<Outcome> {
  const failures = new Map<Planned, UserError>();
  const attempt = async (planned: Planned, step: () => unknown): Promise<void> => {
    await otherWork();
    try {
      await step();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      failures.set(planned, error);
    }
  };

  const ready = new Map<Planned, Entry>();
  let storeFailure: UserError | undefined;
  for (const planned of plan) {
    await attempt(planned, async () => {
      // A keychain that hangs is waited for once.
      if (storeFailure && secretsIn(planned.entry).length > 0) throw storeFailure;
      ready.set(planned, await withSecretsStored(secrets, planned));
    });
    if (failures.get(planned)?.code !== "invalid_secret") storeFailure ??= failures.get(planned);
  }

  replaceReceipts(config, [...ready.keys()], [...ready.keys()]);
  for (const [planned, entry] of ready) await attempt(planned, () => write(config, planned, entry));
  replaceReceipts(
    config,
    [...ready.keys()].filter((planned) => failures.has(planned)),
    [],
  );
  return { failures, storeFailure };
}

/** A stored secret is never replaced: its name is reused only for the very same value. */
async function withSecretsStored(
  secrets: Secrets,
  { id, workspace, entry }: Planned,
): Promise<Entry> {
  const names = new Map<string, string>();
  for (const secret of secretsIn(entry)) {
    if (names.has(secret.value)) continue;
    const stem = secretName(scopeOf(workspace), id, secret);
    const stored = new Map<string, string | undefined>();
    for (const { name } of secrets.list()) {
      if (name.startsWith(stem)) stored.set(name, await secrets.get(name).catch(() => undefined));
    }
    const name = firstFree(stem, (at) => !stored.has(at) || stored.get(at) === secret.value);
    if (!stored.has(name)) await secrets.set(name, secret.value);
    names.set(secret.value, name);
  }
  return replaceSecrets(entry, ({ value }) => `\${secret:${names.get(value)}}`);
}

function replaceReceipts(config: Config, old: Planned[], fresh: Planned[]): void {
  if (old.length === 0) return;
  openReceipts(config).update((receipts) => [
    ...receipts.filter(
      (at) => !old.some(({ id, workspace }) => at.id === id && at.workspace === workspace),
    ),
    ...fresh.map(({ workspace, id, fingerprint, members }) => ({
      workspace,
      id,
      fingerprint,
      sources: members.map(sourceKey),
    })),
  ]);
}

function write(config: Config, planned: Planned, entry: Entry): void {
  const { id, workspace } = planned;
  const writer = new Writer(config, workspace);
  const place = writer.placeFor("server", id, workspace === undefined ? "user" : "workspace");
  if (place.exists) {
    throw new UserError("already_exists", `${place.file} appeared meanwhile.`, {
      hint: "Import again.",
    });
  }
  writer.write(place, isPersonsOwn(planned) ? entry : undefined, () => compactEntry(entry));
}
