import type { configMethods } from "../../ipc/methods/config.ts";
import type { HandlersOf, Services } from "../services.ts";

export function configHandlers(_services: Services): HandlersOf<typeof configMethods> {
  return {};
}
