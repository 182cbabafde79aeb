import type { diagnosisMethods } from "../../ipc/methods/diagnosis.ts";
import type { HandlersOf, Services } from "../services.ts";

export function diagnosisHandlers(_services: Services): HandlersOf<typeof diagnosisMethods> {
  return {};
}
