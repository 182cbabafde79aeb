import type { VNode } from "preact";
import { UserError } from "../../../common/errors.ts";
import { count } from "../../../common/format.ts";
import type { UndoPreview } from "../../../ipc/methods/undo.ts";
import type { Call } from "../../../ipc/shapes/call.ts";
import { request } from "../data/api.ts";
import { useQuery } from "../data/query.ts";
import { Badge } from "../ui/badge.tsx";
import { Code } from "../ui/code.tsx";
import { DialogForm, openDialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/notice.tsx";
import { Loaded } from "../ui/page.tsx";
import { toast } from "../ui/toasts.tsx";

const ACTION_TONES = { create: "good", restore: "info", remove: "bad" } as const;

export function showUndo({ callId, server, tool }: Call): void {
  openDialog(`Undo ${server}.${tool}`, <Undo target={callId} />);
}

async function undo(target: string): Promise<void> {
  const { error, files } = await request("calls.undo", { target });
  if (error) throw UserError.from(error);
  toast(`Put back ${count(files?.changed?.length ?? 0, "path")}.`);
}

function Undo({ target }: { target: string }): VNode {
  const query = useQuery("calls.previewUndo", { target });
  return (
    <Loaded query={query}>
      {(preview) =>
        preview.steps.length > 0 && preview.conflicts.length === 0 ? (
          <DialogForm action="Undo these changes" onSubmit={() => undo(target)}>
            <Preview {...preview} />
          </DialogForm>
        ) : (
          <Preview {...preview} />
        )
      }
    </Loaded>
  );
}

function Preview({ steps, conflicts, skipped }: UndoPreview): VNode {
  return (
    <>
      {conflicts.length > 0 && (
        <Notice tone="bad" title="This would destroy later work, so it cannot be undone.">
          <Reasons of={conflicts} />
        </Notice>
      )}
      {steps.length + conflicts.length === 0 && (
        <Notice tone="plain" title="There is nothing to put back." />
      )}
      {steps.map(({ path, action, diff, note }) => (
        <div class="stack tight">
          <p>
            <Badge tone={ACTION_TONES[action]}>{action}</Badge> <code>{path}</code>{" "}
            <span class="muted">{note}</span>
          </p>
          {diff && <Code text={diff} as="diff" />}
        </div>
      ))}
      {skipped.length > 0 && (
        <Notice tone="warn" title="Undo does not cover everything.">
          <Reasons of={skipped} />
        </Notice>
      )}
    </>
  );
}

function Reasons({ of }: { of: UndoPreview["skipped"] }): VNode[] {
  return of.map(({ path, reason }) => (
    <p>
      {path && <code>{path}</code>} {reason}
    </p>
  ));
}
