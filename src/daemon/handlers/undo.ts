import { UserError } from "../../common/errors.ts";
import { RawJson } from "../../common/raw-json.ts";
import type { undoMethods } from "../../ipc/methods/undo.ts";
import { callAction, reachableCall } from "../calling.ts";
import type { HandlersOf, Services } from "../services.ts";

const UNDO = "undo";

export function undoHandlers(services: Services): HandlersOf<typeof undoMethods> {
  services.calls.engine.effects.actions.set(UNDO, () => {
    throw new UserError("nothing_to_undo", "No files were saved for that call.", {
      hint: "Run `mcpkeep calls` to see which calls changed files.",
    });
  });
  return {
    "calls.undo": ({ target, callId }, session) => {
      reachableCall(services, session, target);
      return callAction(services, session, { name: UNDO, args: RawJson.of({ target }), callId });
    },
    "calls.previewUndo": ({ target }, session) => {
      const { files } = reachableCall(services, session, target);
      return { target, steps: [], conflicts: [], skipped: files?.skipped ?? [] };
    },
  };
}
