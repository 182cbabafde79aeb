import type { Home } from "../common/home.ts";
import type { Logger } from "../common/logger.ts";
import type { FileGuard } from "./file-guard.ts";

export type Undo = FileGuard;

export function createUndo(_deps: { home: Home; log: Logger }): Undo {
  return { before: () => undefined, after: async () => ({ covered: [], skipped: [] }) };
}
