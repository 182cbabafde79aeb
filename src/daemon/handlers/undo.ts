import type { undoMethods } from "../../ipc/methods/undo.ts";
import type { HandlersOf, Services } from "../services.ts";

export function undoHandlers(_services: Services): HandlersOf<typeof undoMethods> {
  return {};
}
