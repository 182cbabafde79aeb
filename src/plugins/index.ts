import type { Auth } from "../auth/index.ts";
import type { Home } from "../common/home.ts";
import type { Logger } from "../common/logger.ts";
import type { ReadOnlySpace } from "../config/model.ts";

export interface Plugins {
  /** The built-in space and the plugins' space. */
  spaces: ReadOnlySpace[];
}

export function createPlugins(_deps: { home: Home; log: Logger; auth: Auth }): Plugins {
  return { spaces: [] };
}
