import type { authMethods } from "../../ipc/methods/auth.ts";
import type { HandlersOf, Services } from "../services.ts";

export function authHandlers(_services: Services): HandlersOf<typeof authMethods> {
  return {};
}
