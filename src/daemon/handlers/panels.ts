import type { panelMethods } from "../../ipc/methods/panels.ts";
import type { HandlersOf, Services } from "../services.ts";

export function panelHandlers(_services: Services): HandlersOf<typeof panelMethods> {
  return {};
}
