import { messageOf, UserError } from "../common/errors.ts";
import type { Redactor } from "../common/redactor.ts";
import { shellWord } from "../common/shell.ts";
import type { UndoPreview } from "../ipc/methods/undo.ts";
import type { FileReport } from "../ipc/shapes/call.ts";
import { summaryOf } from "./entries.ts";
import { type Plan, planUndo, presentAt, type Subject } from "./plan.ts";
import { describeSteps } from "./preview.ts";
import type { ClosedRecord } from "./records.ts";
import { restore } from "./restore.ts";
import { fingerprintOf } from "./scanner.ts";
import type { Snapshots } from "./snapshots.ts";

const NAMED_CONFLICTS = 10;

export async function previewUndo(
  snapshots: Snapshots,
  subject: Subject,
  redactor: Redactor,
): Promise<UndoPreview> {
  const plan = await planUndo(snapshots, await recordOf(snapshots, subject), subject);
  const steps = await describeSteps(plan.steps, snapshots.blobs, redactor);
  return { ...plan, target: subject.callId, steps };
}

/** Saves what it replaces under `ownCallId`, so that it can be undone in turn. */
export async function performUndo(
  snapshots: Snapshots,
  subject: Subject,
  ownCallId: string,
): Promise<FileReport> {
  const { blobs, records } = snapshots;
  const startedAt = Date.now();
  const record = await recordOf(snapshots, subject);
  return blobs.saving(async (saver) => {
    for (const { before } of record.changes) if (before?.kind === "file") saver.hold(before.hash);
    const { steps, conflicts, skipped } = await planUndo(snapshots, record, subject, saver);
    refuse(subject, conflicts);
    const changes = steps.map(({ path, before, after }) => ({ path, before, after }));
    const covered = changes.map(({ path }) => path);
    if (steps.length === 0) return { covered, skipped, changed: [] };

    // Recorded first: what a crash leaves half done can then be finished, or taken back.
    const times = { startedAt, endedAt: Date.now(), closedAt: Date.now(), acrossRestart: false };
    await saver.sync();
    await records.close({ callId: ownCallId, ...times, covered, skipped: [], changes });
    const found = await presentAt(covered);
    const raced = steps.filter((step) => step.fingerprint !== fingerprintOf(found.get(step.path)));
    refuse(
      subject,
      raced.map(({ path }) => ({ path, reason: "it is being changed" })),
    );
    await restore(steps, blobs).catch((cause: unknown) => {
      throw new UserError("undo_incomplete", `The undo stopped part way: ${messageOf(cause)}.`, {
        hint: `Once that is put right, run it again. \`mcpkeep undo ${shellWord(ownCallId)}\` takes back what it did.`,
        cause,
      });
    });
    snapshots.pruneIfDue();
    return { covered, skipped, changed: summaryOf(changes) };
  });
}

async function recordOf(snapshots: Snapshots, { callId }: Subject): Promise<ClosedRecord> {
  const record = await snapshots.records.findClosed(callId);
  if (record && record.startedAt >= (await snapshots.records.horizon())) return record;
  throw new UserError("snapshot_gone", `No snapshot of call ${callId} is kept.`, {
    hint: "Old ones make room for new ones. MCPKEEP_UNDO_MAX_DAYS and MCPKEEP_UNDO_MAX_MB set the limits.",
  });
}

function refuse({ callId }: Subject, conflicts: Plan["conflicts"]): void {
  if (conflicts.length === 0) return;
  const lines = conflicts.slice(0, NAMED_CONFLICTS).map(({ path, reason }) => `${path}: ${reason}`);
  if (conflicts.length > lines.length) lines.push(`and ${conflicts.length - lines.length} more`);
  const message = [`Call ${callId} cannot be undone safely, so nothing was touched.`, ...lines];
  throw new UserError("undo_conflict", message.join("\n  "), {
    hint: `Undo later calls first. \`mcpkeep undo --dry-run ${shellWord(callId)}\` shows what the files held.`,
  });
}
