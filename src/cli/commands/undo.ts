import type { Command } from "commander";
import type { UndoPreview } from "../../ipc/methods/undo.ts";
import type { Call, FileReport } from "../../ipc/shapes/call.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-status.ts";
import { shortPath } from "../terminal/format.ts";
import { type Lines, note, print } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { bold, cyan, dim, green, oneLine, red, yellow } from "../terminal/text.ts";
import { commandFor, reportCall } from "../views/outcome.ts";

const DONE = { created: "brought back", modified: "restored", deleted: "removed" };
const DIFF_STYLES: Record<string, (text: string) => string> = { "+": green, "-": red, "@": cyan };

export function register(program: Command, context: Context): void {
  program
    .command("undo")
    .description("put back the files that a call changed")
    .argument("<call>")
    .option("--dry-run", "show the diffs and conflicts, and change nothing")
    .action(async (target: string, { dryRun }: { dryRun?: boolean }) => {
      if (dryRun) {
        const preview = await context.client.request("calls.previewUndo", { target });
        if (preview.conflicts.length > 0) process.exitCode = EXIT.failed;
        return context.show(preview, previewLines);
      }
      const call = await withProgress("Putting files back", () =>
        context.client.request("calls.undo", { target }),
      );
      reportCall(context, call);
      if (!context.json) reportFiles(call);
    });
}

const pathText = (path: string): string => oneLine(shortPath(path));

function reportFiles({ callId, files }: Call): void {
  const { changed = [], skipped = [] } = files ?? {};
  print(changed.map(({ path, change }) => `  ${DONE[change]} ${pathText(path)}`));
  note([
    skippedLines(skipped),
    changed.length > 0 && dim(`To take this back: ${commandFor("undo", callId)}`),
  ]);
}

function previewLines({ steps, conflicts, skipped }: UndoPreview): Lines {
  const verdict =
    conflicts.length > 0 ? "The undo would be refused." : "Nothing was changed: this is a dry run.";
  return [
    steps.map(({ path, action, kind, diff, note: detail }) => [
      `${bold(`${action} ${kind}`)} ${pathText(path)}${detail ? dim(` (${oneLine(detail)})`) : ""}`,
      diff && [diffLines(diff), ""],
    ]),
    skippedLines(skipped),
    conflicts.map(({ path, reason }) => `${red("conflict:")} ${pathText(path)}: ${reason}`),
    steps.length === 0 ? "There is nothing to put back." : verdict,
  ];
}

function diffLines(diff: string): Lines {
  const hunks = diff.slice(diff.indexOf("\n@@ ") + 1, -1);
  return hunks.split(/\r?\n/).map((line) => DIFF_STYLES[line.charAt(0)]?.(line) ?? line);
}

function skippedLines(skipped: FileReport["skipped"]): Lines {
  return skipped.map(
    ({ path, reason }) => `${yellow("not covered:")} ${path ? `${pathText(path)}: ` : ""}${reason}`,
  );
}
