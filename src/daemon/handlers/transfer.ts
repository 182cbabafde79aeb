import type { transferMethods } from "../../ipc/methods/transfer.ts";
import type { HandlersOf, Services } from "../services.ts";

export function transferHandlers(_services: Services): HandlersOf<typeof transferMethods> {
  return {};
}
