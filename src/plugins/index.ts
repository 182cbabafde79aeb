import type { Auth } from "../auth/index.ts";
import type { Home } from "../common/home.ts";
import type { Logger } from "../common/logger.ts";
import type { ReadOnlySpace } from "../config/model.ts";
import { Builtin } from "./builtin.ts";
import { Installed } from "./installed.ts";
import { Installer } from "./installer.ts";

export interface Plugins {
  /** The built-in space and the plugins' space. */
  spaces: ReadOnlySpace[];
  builtin: Builtin;
  installed: Installed;
  installer: Installer;
}

export function createPlugins({
  home,
  log,
  auth,
}: {
  home: Home;
  log: Logger;
  auth: Auth;
}): Plugins {
  const builtin = new Builtin(home);
  const installed = new Installed(home);
  const installer = new Installer({
    installed,
    secrets: auth.secrets,
    scratchDir: home.stateDir,
    log,
  });
  return { spaces: [builtin, installed], builtin, installed, installer };
}
