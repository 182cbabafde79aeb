import type { pluginMethods } from "../../ipc/methods/plugins.ts";
import type { HandlersOf, Services } from "../services.ts";

export function pluginHandlers(_services: Services): HandlersOf<typeof pluginMethods> {
  return {};
}
